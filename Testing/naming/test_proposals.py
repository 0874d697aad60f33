"""Names against the predictions of geometry, and the invariants of a set."""

import pytest
from hypothesis import given, note, settings
from hypothesis import strategies as st

from contour_classifier.anatomy.organs import ORGAN_TABLE, OTHER, swap_side
from contour_classifier.naming import find_broken_rule
from support.predictions import create_box, create_prediction, create_result


def get_outcomes(*rows, **attributes):
    return [(entry.status, entry.proposed_name) for entry in create_result(rows, **attributes)]


@pytest.mark.parametrize(
    ("name", "organ", "is_confident", "status", "proposed"),
    [
        ("lt par", "Parotid_L", False, "rename", "Parotid_L"),
        ("Parotid_L", "Parotid_L", False, "compliant", "Parotid_L"),
        ("Parotid_L^AI", "Parotid_L", True, "compliant", "Parotid_L^AI"),
        ("parotid", "Parotid_L", True, "rename", "Parotid_L"),
        ("parotid", "Parotid_L", False, "review", "Parotid_L"),
        ("Cochlea", "Cochlea_L", True, "rename", "Cochlea_L"),
        ("Cochlea", "Cochlea_L", False, "compliant", "Cochlea"),
        ("Orbit - left", "Eye_L", True, "rename", "Eye_L"),
        ("Orbit - left", "Eye_L", False, "review", "Eye_L"),
        ("Orbit - left", None, True, "rename", "Orbit_L"),
        ("ROI_7", "Brain", True, "rename", "Brain"),
        ("ROI_7", "Brain", False, "review", "Brain"),
        ("ROI_7", None, True, "keep", None),
        ("Xylofon", "Brain", True, "review", "Brain"),
        ("Xylofon", "Brain", False, "keep", None),
        ("cord old", "SpinalCord", True, "review", "SpinalCord^old"),
        ("SPINAL CORD2", "SpinalCord", True, "review", "SpinalCord"),
        ("Eye muscle L", None, True, "keep", None),
        ("lung left partial", "Lung_L", True, "review", "Lung~_L"),
        ("oral cavity", None, True, "rename", "Cavity_Oral"),
        ("CRIBRIFORM", None, False, "rename", "CribriformPlate"),
        ("Chestwall", None, True, "compliant", "Chestwall"),
        ("Glottis", "Larynx", True, "compliant", "Glottis"),
        ("Patient", "Body", True, "rename", "Body"),
        ("External", "Body", True, "compliant", "External"),
        ("Lt Femur", "Femur_Head_L", True, "review", "Femur_Head_L"),
        ("PTV70", "Parotid_L", True, "rename", "PTV_7000"),
        ("GTV-1", None, True, "rename", "GTV1"),
        ("ITV 4D", None, True, "review", "ITV^4D"),
        ("PTV_7000", None, True, "keep", None),
        ("Parotid_L-PTV", "Parotid_L", True, "keep", None),
        ("cord+5", "SpinalCanal", True, "review", "SpinalCord_PRV05"),
        ("cord extend", None, True, "review", "zCord_extend"),
        ("95%", "Brain", True, "review", "z95pct"),
        ("Couch", None, True, "keep", None),
    ],
)
def test_name_against_geometry(name, organ, is_confident, status, proposed):
    (entry,) = create_result([(name, create_prediction(organ, is_confident))])
    assert (entry.status, entry.proposed_name, entry.conflict, entry.organ) == (status, proposed, False, organ)


@pytest.mark.parametrize(
    "name", ["IIa", "2R", "N1", "T2", "L", "Rt", "70", "54Gy", "LN", "III", "L2", "IB", "7", "M01", "2a2b", "T2N1M0"]
)
def test_a_short_name_is_not_overwritten_by_default(name):
    (entry,) = create_result([(name, create_prediction("Glnd_Submand_L"))])
    assert entry.status != "rename"


@pytest.mark.parametrize(
    ("name", "organ", "is_confident", "proposed"),
    [
        ("Brainstem", "Larynx", True, "Larynx"),
        ("brain stem", "Larynx", False, "Brainstem"),
        ("Parotid_L", None, True, "Parotid_L"),
        ("Parotids", "Parotid_L", True, "Parotid_L"),
        ("Spleen", "Liver", True, "Liver"),
        ("oral cavity", "Larynx", True, "Larynx"),
        ("Lips", "Brain", False, "Lips"),
    ],
)
def test_conflicts_go_to_review(name, organ, is_confident, proposed):
    (entry,) = create_result([(name, create_prediction(organ, is_confident))])
    assert (entry.status, entry.proposed_name, entry.conflict, entry.is_compliant) == ("review", proposed, True, False)
    assert entry.broken_rule == entry.reason


@pytest.mark.parametrize(
    ("evidence", "expected"),
    [
        ({"plausible": ["Kidney_L"]}, ("rename", False)),
        ({"undecided": ["Kidney_L"]}, ("review", False)),
        ({}, ("review", True)),
        ({"classes": ("Brain", OTHER)}, ("rename", False)),
    ],
)
def test_a_name_needs_a_plausible_contour_if_the_model_has_its_class(evidence, expected):
    (entry,) = create_result([("Lt Kidney", create_prediction(None, **evidence))])
    assert ((entry.status, entry.conflict), entry.proposed_name, entry.organ) == (expected, "Kidney_L", None)


def test_an_exchange_with_anatomy_outside_the_classes_is_a_conflict_on_both_contours():
    spleen = ("Small bowel", create_prediction("Spleen", False))
    assert get_outcomes(spleen) == [("rename", "Bowel_Small")]
    result = create_result([spleen, ("Spleen", create_prediction(None))])
    assert [entry.conflict for entry in result] == [True, True]


def test_the_name_decides_between_a_lone_cord_and_canal():
    lone = create_prediction("SpinalCord", False, plausible=["SpinalCanal"])
    assert get_outcomes(("spinal canal", lone)) == [("rename", "SpinalCanal")]
    assert get_outcomes(("cord", lone)) == [("rename", "SpinalCord")]
    assert get_outcomes(("ROI_1", lone)) == [("review", "SpinalCord")]


def test_exchanged_names_of_cord_and_canal_are_conflicts():
    cord = create_prediction("SpinalCord", plausible=["SpinalCanal"])
    canal = create_prediction("SpinalCanal", plausible=["SpinalCord"])
    result = create_result([("SpinalCanal", cord), ("SpinalCord", canal)])
    assert [(entry.conflict, entry.proposed_name) for entry in result] == [(True, "SpinalCord"), (True, "SpinalCanal")]


def test_swapped_sides_come_first_with_the_corrected_names():
    organs = {"cord": "SpinalCord", "Lens_L": "Lens_R", "Lens_R": "Lens_L"}
    result = create_result([(name, create_prediction(organ)) for name, organ in organs.items()])
    assert [(e.status, e.proposed_name, e.side_swapped) for e in result.sort_by_priority()] == [
        ("review", "Lens_R", True),
        ("review", "Lens_L", True),
        ("rename", "SpinalCord", False),
    ]
    assert result.summary() == "2 sides swapped, 1 to rename"
    assert result.renames() == {"0": "SpinalCord"}
    assert result.renames({"1", "2"}) == {"1": "Lens_R", "2": "Lens_L"}
    assert result.renames({"1"}) == {"1": "Lens_R^2"}


def test_a_set_that_may_be_mirrored_gets_no_side_from_geometry_alone():
    swapped = [(swap_side(organ), create_prediction(organ)) for organ in ("Eye_L", "Eye_R", "Lens_L")]
    unnamed = [("ROI_1", create_prediction("Parotid_L")), ("ROI_2", create_prediction("Brain"))]
    assert create_result(unnamed + swapped[:2]).renames() == {"0": "Parotid_L", "1": "Brain"}
    assert create_result(unnamed + swapped).renames() == {"1": "Brain"}


@pytest.mark.parametrize(
    ("name", "interpreted_type", "organ", "expected"),
    [
        ("Cavity", "GTV", None, ("review", "GTV^Cavity")),
        ("D2CM P L", "PTV", None, ("review", "PTV^D2CM_P_L")),
        ("Nodes", "CTV", None, ("review", "CTVn")),
        ("Tumor", "GTV", None, ("review", "GTVp")),
        ("ROI_3", "GTV", "Glnd_Submand_L", ("review", "GTV")),
        ("ROI_3", "SUPPORT", "Brain", ("keep", None)),
        ("Huls", "EXTERNAL", None, ("review", "Body")),
        ("Zone 2", "CONTROL", None, ("review", "zZone_2")),
        ("prostata", "CTV", "Prostate", ("rename", "Prostate")),
        ("ROI_3", "AVOIDANCE", "Brain", ("rename", "Brain")),
    ],
)
def test_the_interpreted_type_is_evidence(name, interpreted_type, organ, expected):
    assert get_outcomes((name, create_prediction(organ)), interpreted_type=interpreted_type) == [expected]


def test_empty_structures_get_a_proposal_for_review_and_points_get_none():
    rows = ("Spinal Canal", None), ("Heart", None), ("X1", None)
    assert get_outcomes(*rows) == [("review", "SpinalCanal"), ("skipped", None), ("skipped", None)]
    assert [entry.is_compliant for entry in create_result(rows)] == [False, True, False]
    points = create_result(rows, is_point_or_line=True)
    assert {(entry.status, entry.is_compliant, entry.broken_rule) for entry in points} == {("skipped", None, None)}


def test_of_two_copies_the_one_whose_name_agrees_gets_the_name():
    prediction = create_prediction("Glnd_Lacrimal_L")
    outcomes = get_outcomes(("ROI_1", prediction), ("lacrimal L", prediction))
    assert outcomes == [("review", "Lacrimal_L^2"), ("rename", "Glnd_Lacrimal_L")]


def test_a_repeated_name_is_compliant_only_once():
    assert [entry.is_compliant for entry in create_result([("Heart", create_prediction("Heart"))] * 2)] == [True, False]


def test_an_empty_structure_keeps_its_name():
    assert get_outcomes(("Brain", None), ("hirn", create_prediction("Brain"))) == [
        ("skipped", None),
        ("review", "Brain^2"),
    ]


@pytest.mark.parametrize(
    "names",
    [["case7_1", "case7_2", "case7_10"], ["tomar", "bilen", "sorap"], ["11", "12", "5"], ["S1", "S2", "S3"]],
)
def test_names_that_only_number_the_organs_say_nothing(names):
    organs = ["Brain", "Eye_L", "Larynx"]
    rows = list(zip(names, map(create_prediction, organs), strict=True))
    assert get_outcomes(*rows) == [("rename", organ) for organ in organs]
    assert get_outcomes(rows[0]) == [("review", "Brain")]


AFFIX_ORGANS = {"Heart": "Heart", "Lung_L": "Lung_L", "Esophagus": "Esophagus", "Chestwall": None, "PTV70": None}


@pytest.mark.parametrize(
    "template", ["mask_{}", "case_01_OAR_{}", "{}_P", "{}_S", "AI {} v2", "pat17{}", "{} (1)", "{}_old"]
)
def test_an_affix_that_most_of_a_set_shares_is_ignored(template):
    rows = [(template.format(name), create_prediction(organ)) for name, organ in AFFIX_ORGANS.items()]
    assert list(create_result(rows).renames().values()) == ["Heart", "Lung_L", "Esophagus", "Chestwall", "PTV_7000"]


@pytest.mark.parametrize("template", ["z_{}", "{}_PRV", "opt {}", "{}-PTV", "{} wall", "{} 5mm"])
def test_a_shared_affix_with_a_meaning_is_not_ignored(template):
    rows = [(template.format(name), create_prediction(organ)) for name, organ in AFFIX_ORGANS.items()]
    assert not set(create_result(rows).renames().values()) & {"Heart", "Lung_L", "Esophagus"}


def test_an_affix_of_one_name_is_not_ignored():
    rows = [(name, create_prediction(organ)) for name, organ in AFFIX_ORGANS.items()]
    assert get_outcomes(("Liver_P", create_prediction("Liver")), *rows)[0] == ("review", "Liver")


@pytest.mark.parametrize("organ", ORGAN_TABLE)
def test_no_name_is_renamed_to_an_organ_that_it_does_not_state(organ):
    names = ["BODY", "rectum", "Femoral Head Lt", "penile bulb", "SV", "Prostata", "bowel bag"]
    stated = ["Body", "Rectum", "Femur_Head_L", "PenileBulb", "SeminalVes", "Prostate", "Bag_Bowel"]
    renames = create_result([(name, create_prediction(organ)) for name in names]).renames()
    assert all(name == stated[int(id_)] for id_, name in renames.items())


RIVALS = (
    "Lens_L|Lens_R|lens_l|lt lens|lens|Lens|Lens_L^2|Lens_R^2|Lens_L old|lens+2|Lens_PRV02_L|cord|SpinalCord|"
    "canal|SpinalCanal|ROI_1||PTV70|ptv 70|PTV_7000|PTV_LN|PTVn|ring|zring|heart|Heart|Xylofon|lung L partial|Lung~_L|"
    "Breast|lt breast|Breast_R|lips|Lips_P|heart_P|cord_P|Orbit L|lens-ptv|SKIN|Patient|s1|s2|s3|SPINALCORD"
)
PREDICTIONS = st.builds(
    create_prediction,
    st.sampled_from([None, None, "Lens_L", "Lens_R", "Eye_L", "SpinalCord", "SpinalCanal", "Heart", "Body"]),
    st.booleans(),
)
BOXES = st.builds(
    create_box, st.sampled_from([6, 30, 80]), st.tuples(st.sampled_from([-90, 0, 32]), st.just(0), st.just(0))
)
NAMES = st.sampled_from(RIVALS.split("|"))
SETS = st.lists(
    st.tuples(NAMES | NAMES | st.text(max_size=8), PREDICTIONS | PREDICTIONS | st.none(), st.lists(BOXES, max_size=1)),
    max_size=8,
).map(lambda rows: [(name, prediction, *boxes) for name, prediction, boxes in rows])


def apply_renames(result, renames):
    return [(renames.get(entry.id, entry.name), entry.prediction, entry.structure.stack) for entry in result]


@settings(max_examples=250)
@given(SETS, st.sets(st.sampled_from("01234567")))
def test_no_accepted_subset_creates_a_collision(rows, accepted):
    result = create_result(rows)
    renames = result.renames(accepted)
    names = [name.strip().casefold() for name, *_ in apply_renames(result, renames)]
    assert set(renames) <= accepted
    assert all(names.count(name.casefold()) == 1 for name in renames.values())


@settings(max_examples=300)
@given(SETS)
def test_a_second_run_changes_nothing(rows):
    first = create_result(rows)
    note(first.table(200))
    for entry in first:
        assert entry.reason
        assert (entry.proposed_name is None) == (entry.status in ("keep", "skipped"))
        assert entry.status != "rename" or (first.renames()[entry.id], None) == (
            entry.proposed_name,
            find_broken_rule(entry.proposed_name),
        )
    second = create_result(apply_renames(first, first.renames()))
    assert second.renames() == {}
    assert [(e.name, e.broken_rule) for e in second if e.id in first.renames() and not e.is_compliant] == []
