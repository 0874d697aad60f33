import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from contour_classifier.anatomy.organs import ORGAN_TABLE
from contour_classifier.errors import InputError
from contour_classifier.naming import (
    STANDARD_NAMES,
    Profile,
    check_typed_name,
    describe_name,
    find_broken_rule,
    find_name_by_fma_id,
    validate,
)
from contour_classifier.naming.extents import Extent, get_extent
from contour_classifier.naming.grammar import add_custom_text, format_partial_name, format_prv_name
from contour_classifier.naming.nomenclature import FMA_IDS, ROOTS, join_side, split_side
from contour_classifier.naming.targets import TARGET_TYPES, TargetName, parse_target_name
from contour_classifier.naming.vocabulary import PHRASE_TEXTS_BY_CONCEPT, get_phrases

ANATOMY_NAMES = [name for name in STANDARD_NAMES if split_side(name)[0] in ROOTS]


@pytest.fixture(scope="module")
def worksheet(real_data):
    with (real_data / "tg263.csv").open(encoding="utf-8") as file:
        return {row["primary_name"]: row["fma_id"] for row in csv.DictReader(file)}


def test_the_table_holds_every_fixed_name_with_its_code(worksheet):
    fixed = {name: code for name, code in worksheet.items() if "xx" not in name and "PRVx" not in name}
    assert fixed | {"LN_Iliac_Int_R": fixed["LN_lliac_Int_R"]} == FMA_IDS


def test_the_whole_worksheet_is_compliant(worksheet):
    names = [name.replace("xxxx", "7000").replace("xx", "03").replace("PRVx", "PRV3") for name in worksheet]
    assert [name for name in names if find_broken_rule(name)] == []


def test_the_data_files_agree():
    assert set(ORGAN_TABLE) <= set(STANDARD_NAMES)
    assert {phrase.root for concept in PHRASE_TEXTS_BY_CONCEPT for phrase in get_phrases(concept)} <= ROOTS
    assert [root for root in ROOTS if get_extent(root) == Extent()] == []
    assert [name for name in ANATOMY_NAMES if join_side(*split_side(name)) != name] == []


VALID_NAMES = """Chestwall OpticNrv_PRV03_L Lung~_L Parotid_L^AI zRing _help Brain-PTV Lungs-PTV_7000 Femur_Heads
    PTV_7000 GTVn1 PTV!_Low GTVp2 PTVp1_CT1PT1 PTV_Eval CTV_A_Aorta PTV_50.4Gy PTV_Liver_2000x3 PTV-03 PTV^Boost2
    PTV_Mid01 CTVsb GTVpar IGTV PTVp2Liver2000x3 Bolus_05mm Lacrimal_L^2"""


@pytest.mark.parametrize("name", VALID_NAMES.split())
def test_valid_names(name):
    assert (find_broken_rule(name), check_typed_name(name)) == (None, name)


@pytest.mark.parametrize(
    ("name", "expected_text"),
    [
        ("", "empty"),
        ("Glnd_Submandibular_L", "16"),
        ("Spinal Cord", "spaces"),
        ("Ösophagus", "A to Z"),
        ("parotid_L", "capital"),
        ("Parotid__L", "single"),
        ("Parotid_Left", "side"),
        ("L_Parotid", "side"),
        ("Breast", "needs its side"),
        ("OpticNrv_L_PRV03", "before the side"),
        ("CordPRV", "_PRV"),
        ("Lung_L~", "before the side"),
        ("PTV70", "PTV_7000"),
        ("PTV7000", "PTV_7000"),
        ("PTV_70", "cGy"),
        ("PTV_banana", "A target"),
        ("PTV_Banana", "A target"),
        ("PTV_7000_Liver", "A target"),
        ("HEART", "letter case"),
        ("Hart", "worksheet"),
        ("Submand_L", "worksheet"),
        ("Heart_L", "worksheet"),
        ("Banana_PRV", "worksheet"),
        ("Heart-Banana", "worksheet"),
        ("zunge", "worksheet"),
    ],
)
def test_each_broken_rule_is_named(name, expected_text):
    assert expected_text in (find_broken_rule(name) + " ".join(validate(name)))


@given(st.sampled_from(ANATOMY_NAMES), st.none() | st.integers(1, 30), st.integers(2, 99))
@settings(max_examples=400)
def test_formatted_names_are_compliant_and_keep_their_side(name, margin_mm, number):
    root, side = split_side(name)
    for formatted in (name, format_prv_name(root, side, margin_mm), format_partial_name(root, side)):
        assert find_broken_rule(formatted) is None
        numbered = add_custom_text(formatted, str(number))
        assert validate(numbered) == []
        assert numbered.partition("^")[0].endswith("_R") == (side == "R" and formatted.endswith("_R"))
    assert find_broken_rule(add_custom_text(name, str(number))) is None


@given(
    st.builds(
        TargetName,
        st.sampled_from([*TARGET_TYPES, "PTV!"]),
        st.sampled_from(["", "n", "p", "sb", "par", "v", "vas"]),
        st.sampled_from(["", "1", "12"]),
        st.sampled_from(["", "CT1", "CT1PT2"]),
        st.sampled_from(["", "Eval", "A_Aorta", "Liver"]),
        st.sampled_from(["", "High", "Mid01", "7000", "50.4Gy", "2000x3"]),
        st.sampled_from(["", "-03"]),
        st.sampled_from(["", "a"]),
    )
)
@settings(max_examples=300)
def test_a_formatted_target_parses_to_the_same_name(target):
    name = target.format_name()
    assert len(name) > 16 or parse_target_name(name).format_name() == name


@pytest.mark.parametrize(
    ("name", "nearest"),
    [("Hart", "Heart"), ("parotid left", "Parotid_L"), ("Breast", "Breast_L"), ("PTV70", "PTV_7000")],
)
def test_an_invalid_typed_name_is_refused_with_the_nearest_valid_names(name, nearest):
    with pytest.raises(InputError, match=f"Nearest valid names: {nearest}"):
        check_typed_name(name)


def test_a_typed_name_may_differ_in_case_or_come_from_the_profile():
    profile = Profile({"kaak": "Bone_Mandible", "jaw": "Bone_Mandible"}, {"Bone_Mandible": "Jaw"})
    typed = [check_typed_name(name, profile) for name in (" heart ", "ptv_7000", "Jaw", "kaak")]
    assert typed == ["Heart", "PTV_7000", "Jaw", "Jaw"]


@pytest.mark.parametrize(
    ("name", "side", "fma_id", "interpreted_type"),
    [
        ("Parotid_R", "R", "59797", "ORGAN"),
        ("Parotid_R^2", "R", "59797", "ORGAN"),
        ("Lung_LUL", "L", "7370", "ORGAN"),
        ("VB_L", "", "72065", "ORGAN"),
        ("Body", "", "256135", "EXTERNAL"),
        ("Lung~_L", "L", None, ""),
        ("OpticNrv_PRV03_L", "L", None, "AVOIDANCE"),
        ("Parotid_L-PTV", "L", None, ""),
        ("V_Iliac_Int_L", "L", None, "ORGAN"),
        ("PTV_7000", "", None, "PTV"),
        ("zRing", "", None, ""),
    ],
)
def test_codes_follow_the_name(name, side, fma_id, interpreted_type):
    description = describe_name(name)
    assert (description.side, description.fma_id, description.interpreted_type) == (side, fma_id, interpreted_type)


def test_a_code_that_both_sides_share_names_neither():
    assert [find_name_by_fma_id(code) for code in ("7310", FMA_IDS["LN_Obturator_L"], "")] == ["Lung_L", None, None]
