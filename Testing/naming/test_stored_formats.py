"""Files that release 0.1.0 wrote or shipped."""

import json
from pathlib import Path

import contour_classifier as cc
from contour_classifier.demo import phantom
from contour_classifier.naming import read_profile

FIXTURES = Path(__file__).parents[1] / "fixtures" / "naming"


def test_the_result_json_keeps_every_key_of_version_1_with_its_type():
    released = json.loads((FIXTURES / "result-v1.json").read_bytes())
    current = json.loads(json.dumps(cc.classify(phantom()).to_dict()))
    assert current["format_version"] == released["format_version"]
    assert released.keys() <= current.keys()
    assert released["anchors"][0].keys() <= current["anchors"][0].keys()
    for old, new in zip(released["structures"], current["structures"], strict=True):
        assert (old["id"], old["name"]) == (new["id"], new["name"])
        for key, value in old.items():
            assert value is None or new[key] is None or type(new[key]) is type(value)


def test_a_profile_of_version_1_opens_whole():
    profile = read_profile(FIXTURES / "profile-v1.csv")
    expected_organs = {
        "ślinianka przyuszna L": "Parotid_L",
        "R przyusznica": "Parotid_R",
        "LSMG": "Glnd_Submand_L",
        "sub L": "Glnd_Submand_L",
        "sub R": "Glnd_Submand_R",
        "rdzeń kręgowy": "SpinalCord",
        "rdzeń": "SpinalCord",
    }
    assert {name: profile.read(name).organ for name in expected_organs} == expected_organs
    assert profile.read("PTV boost").form == "PTV_High"
    assert profile.outputs == {
        "Glnd_Submand_L": "Submand_L",
        "Glnd_Submand_R": "Submand_R",
        "Bone_Mandible": "Mandible",
    }
