"""Size, side, position, margins and subtractions as evidence for a name."""

import json

import pytest

import contour_classifier as cc
from contour_classifier.anatomy.organs import OTHER
from contour_classifier.demo.outlines import create_ellipsoid
from contour_classifier.geometry import create_stack_from_contours
from contour_classifier.naming import ContourEvidence, find_conflict
from support.predictions import create_box, create_prediction, create_result

NO_ORGAN = create_prediction(None)
BODY = ("Body", create_prediction("Body"), create_box((340, 220, 100), (0, 0, -290)))
BRAINSTEM = ("Brainstem", create_prediction("Brainstem"))


def create_spheres(*spheres):
    """Spheres of (radius, x, z) in mm. Nested ones make a hole."""
    return create_stack_from_contours(
        [contour for radius, x, z in spheres for contour in create_ellipsoid((x, 0, z), (radius,) * 3)]
    )


def classify_first(name, stack, *others, prediction=NO_ORGAN, **attributes):
    return create_result([(name, prediction, stack), *others], **attributes).structures[0]


def get_outcome(*arguments, **attributes):
    entry = classify_first(*arguments, **attributes)
    return entry.status, entry.proposed_name, entry.conflict


def test_the_contour_finishes_a_name_without_a_side():
    left_breast = create_box(80, (95, -80, -290))
    assert get_outcome("Breast", left_breast, BODY) == ("rename", "Breast_L", False)
    assert get_outcome("Breast", left_breast) == ("keep", None, False)
    assert get_outcome("Contra Breast", left_breast, BODY) == ("review", "Breast_L", False)
    assert get_outcome("Chest wall", left_breast, BODY) == ("rename", "Chestwall", False)


@pytest.mark.parametrize("others", [(), (BRAINSTEM,)])
def test_a_contour_on_both_sides_gets_the_plural(others):
    hippocampi = create_spheres((8, -27, 15), (8, 27, 15))
    assert get_outcome("Hippocampus", hippocampi, *others) == ("rename", "Hippocampi", False)
    assert get_outcome("Hippocampus_L", hippocampi, *others) == ("review", "Hippocampi", True)


def test_a_swap_is_found_from_the_midline_or_from_the_partner():
    left, right = create_box(80, (95, -80, -290)), create_box(80, (-95, -80, -290))
    for other in (BODY, ("rt breast", NO_ORGAN, left)):
        entry = classify_first("Breast_L", right, other)
        assert (entry.status, entry.proposed_name, entry.side_swapped) == ("review", "Breast_R", True)
    assert get_outcome("Breast_L", left, BODY, ("rt breast", NO_ORGAN, right)) == ("compliant", "Breast_L", False)


def test_the_outline_of_a_limb_gives_no_side():
    thigh = ("Body", NO_ORGAN, create_box((190, 190, 140)))
    assert get_outcome("Femur_L", create_box((35, 35, 140), (-45, 0, 0)), thigh) == ("compliant", "Femur_L", False)


def test_without_orientation_no_side_is_inferred():
    right = create_box(80, (-95, -80, -290))
    assert get_outcome("Breast", right, BODY, has_orientation=False) == ("keep", None, False)
    assert get_outcome("Lt Breast", right, BODY, has_orientation=False) == ("rename", "Breast_L", False)


@pytest.mark.parametrize(
    ("stack", "expected_text"),
    [
        (create_box(100, (0, -70, -50)), "too large"),
        (create_box(10, (0, -70, -50)), "too small"),
        (create_box(40, (0, -70, -300)), "too far inferior"),
        (create_box(40, (90, -70, -50)), "too far from the midline"),
    ],
)
def test_an_exact_name_on_a_contour_that_does_not_fit_is_a_conflict(stack, expected_text):
    entry = classify_first("Cavity_Oral", stack, BRAINSTEM)
    assert (entry.status, entry.conflict, entry.is_compliant) == ("review", True, False)
    assert expected_text in entry.reason


def test_the_position_decides_between_the_levels_of_the_neck_and_the_axilla():
    neck, axilla = create_box(30, (45, 0, -70)), create_box(30, (110, 0, -220))
    assert get_outcome("Level II L", neck, BRAINSTEM) == ("rename", "LN_Neck_II_L", False)
    assert get_outcome("Level II L", axilla, ("Heart", create_prediction("Heart"))) == ("review", "LN_Ax_L2_L", False)
    assert get_outcome("Level II L", axilla)[0] == "review"


@pytest.mark.parametrize("prediction", [create_prediction("Body"), create_prediction(None, classes=("Brain", OTHER))])
def test_a_solid_skin_is_the_body(prediction):
    solid = create_spheres((90, 0, 0))
    assert get_outcome("SKIN", solid, prediction=prediction) == ("review", "Body", False)
    assert get_outcome("Skin", solid, prediction=prediction) == ("review", "Body", True)


def test_a_rind_is_the_skin_and_not_the_body():
    rind = create_spheres((90, 0, 0), (85, 0, 0))
    assert get_outcome("SKIN", rind) == ("rename", "Skin", False)
    assert get_outcome("Body", rind) == ("review", "Body", True)


@pytest.mark.parametrize(
    ("name", "margin_mm", "expected"),
    [
        ("BS prv", 2, ("review", "Brainstem_PRV02", False)),
        ("BS prv", 7, ("review", "Brainstem_PRV07", False)),
        ("BS+3mm", 3, ("rename", "Brainstem_PRV03", False)),
        ("BS+3mm", 6, ("review", "Brainstem_PRV06", False)),
        ("BrainStem_03", 3, ("rename", "Brainstem_PRV03", False)),
        ("BrainStem_1", 1, ("review", "Brainstem^2", True)),
        ("Brainstem_PRV03", 3, ("keep", None, False)),
        ("Brainstem_PRV03", 6, ("review", "Brainstem_PRV06", True)),
        ("Brainstem_PRV", 3, ("keep", None, False)),
    ],
)
@pytest.mark.parametrize("organ_name", ["ROI_1", "BRAINSTEM2"])
def test_margins_are_measured(name, margin_mm, expected, organ_name):
    organ = (organ_name, create_prediction("Brainstem"), create_spheres((12, 0, 0)))
    assert get_outcome(name, create_spheres((12 + margin_mm, 0, 0)), organ) == expected


def test_a_margin_takes_the_side_of_the_organ_inside_it():
    eyes = [(name, create_prediction(name), create_spheres((12, x, 0))) for name, x in (("Eye_L", 32), ("Eye_R", -32))]
    entry = classify_first("lt eye prv", create_spheres((15, -32, 0)), *eyes)
    assert (entry.proposed_name, entry.side_swapped) == ("Eye_PRV03_R", True)


@pytest.mark.parametrize("has_lungs", [False, True])
def test_a_subtraction_is_checked(has_lungs):
    lungs, tumor = [(60, -75, 0), (60, 75, 0)], (15, 75, 0)
    others = [("ITV", NO_ORGAN, create_spheres(tumor)), *[("Lungs", NO_ORGAN, create_spheres(*lungs))] * has_lungs]
    assert get_outcome("LUNGS-ITV's", create_spheres(*lungs, tumor), *others) == ("rename", "Lungs-ITV", False)
    assert get_outcome("Lungs-ITV", create_spheres(*lungs), *others) == ("review", "Lungs-ITV", True)
    assert get_outcome("LUNGS-ITV's", create_spheres(*lungs, tumor)) == ("review", "Lungs-ITV", False)


def test_a_typed_name_is_checked_against_the_stored_evidence():
    entry = create_result([("ROI_1", create_prediction("Lung_L")), BRAINSTEM]).structures[0]
    contour = ContourEvidence.from_dict(json.loads(json.dumps(entry.contour.to_dict())))
    assert contour == entry.contour
    names = ["Lung_L", "Lung_LUL", "Lung~_L", "PTV_7000", "zHelp", "Lung_R", "Parotid_R", "Lips", "Lungs"]
    assert [name for name in names if find_conflict(name, contour)] == names[5:]


def test_the_exported_sets_get_their_names_and_no_wrong_one(real_data):
    proposals = []
    for path in sorted(real_data.glob("**/rtstruct/*/expected.json")):
        labels = json.loads(path.read_bytes())
        expected_names = labels["organs"] | labels.get("additional_organs", {})
        for entry in cc.classify(path.with_name("RS.dcm")):
            if expected := expected_names.get(entry.name):
                assert entry.status != "rename" or entry.proposed_name == expected
                proposals += [entry.proposed_name == expected] * (entry.name != expected)
            elif entry.name not in labels["unscored"]:
                assert entry.status != "rename" or entry.proposed_name not in cc.ORGANS
    assert sum(proposals) >= 0.95 * len(proposals) > 0
