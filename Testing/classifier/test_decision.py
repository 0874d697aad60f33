import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from contour_classifier.anatomy.organs import ORGAN_TABLE, OTHER
from contour_classifier.classifier.decision import assign_organs
from contour_classifier.classifier.evidence import NetworkOutputs
from contour_classifier.classifier.metadata import Calibration, OrganCalibration
from contour_classifier.classifier.shape import compute_shape_features
from contour_classifier.geometry import create_stack_from_contours
from support.dicom_files import create_cylinder

CLASSES = (*ORGAN_TABLE, OTHER)
SPINAL_ORGANS = {"SpinalCord", "SpinalCanal"}


def create_shape(x_mm=0, diameter_mm=20):
    return compute_shape_features(create_stack_from_contours(create_cylinder(diameter_mm / 2, (x_mm, 0))))


def create_probabilities(**probabilities):
    row = np.array([probabilities.get(name, 1e-6) for name in CLASSES])
    return row / row.sum()


def predict(shapes, probabilities, votes=None, *, organs=None, has_orientation=True):
    outputs = NetworkOutputs(CLASSES, np.log(probabilities), votes or [np.tile(row, (4, 1)) for row in probabilities])
    return assign_organs(shapes, outputs, Calibration(organs=organs or {}), has_orientation=has_orientation)


def test_equal_candidates_for_one_organ_are_plausible_but_not_confident():
    predictions = predict([create_shape(0), create_shape(50)], [create_probabilities(Parotid_L=0.99, Other=0.01)] * 2)
    assert {prediction.organ for prediction in predictions} == {"Parotid_L", None}
    assert not any(prediction.is_confident for prediction in predictions)
    assert all(prediction.plausible_organs == {"Parotid_L"} for prediction in predictions)
    assert "another structure fits" in predictions[1].note


def test_the_weaker_candidate_gets_its_second_class():
    probabilities = [create_probabilities(Eye_L=0.999, Other=0.001), create_probabilities(Eye_L=0.6, Eye_R=0.4)]
    assert [p.organ for p in predict([create_shape(0), create_shape(50)], probabilities)] == ["Eye_L", "Eye_R"]


def test_duplicates_get_the_same_organ():
    predictions = predict([create_shape(0), create_shape(0.5)], [create_probabilities(Brainstem=1)] * 2)
    assert [(prediction.organ, prediction.is_confident) for prediction in predictions] == [("Brainstem", True)] * 2
    assert "same contour" in predictions[0].note


def test_a_structure_above_the_volume_limit_cannot_be_the_organ():
    organs = {"Lens_L": OrganCalibration(max_volume_cc=2)}
    (prediction,) = predict([create_shape()], [create_probabilities(Lens_L=1)], organs=organs)
    assert (prediction.organ, prediction.confidence) == (None, pytest.approx(1, abs=1e-3))
    assert "Lens_L" in prediction.excluded_organs


@pytest.mark.parametrize(("top_radius_mm", "is_confident"), [(10, True), (60, False)])
def test_a_lung_without_its_apex_may_be_a_lobe(top_radius_mm, is_confident):
    contours = create_cylinder(60, heights=range(0, 60, 3)) + create_cylinder(top_radius_mm, heights=[60])
    shape = compute_shape_features(create_stack_from_contours(contours))
    (prediction,) = predict([shape], [create_probabilities(Lung_L=1)])
    assert (prediction.organ, prediction.plausible_organs) == ("Lung_L", {"Lung_L"})
    assert (prediction.is_confident, "lobe" not in prediction.note) == (is_confident, is_confident)


@pytest.mark.parametrize(
    ("head_organ_count", "z_mm", "expected"), [(3, -120, None), (3, -400, "Pancreas"), (1, -120, "Pancreas")]
)
def test_no_abdominal_organ_lies_in_the_neck(head_organ_count, z_mm, expected):
    organs = ["Parotid_L", "Parotid_R", "Bone_Mandible"][:head_organ_count]
    shapes = [create_shape(50 * index) for index in range(head_organ_count)]
    shapes.append(
        compute_shape_features(create_stack_from_contours(create_cylinder(heights=range(z_mm, z_mm + 30, 3))))
    )
    predictions = predict(shapes, [create_probabilities(**{name: 1}) for name in (*organs, "Pancreas")])
    assert [prediction.organ for prediction in predictions] == [*organs, expected]


def test_each_organ_has_its_own_rename_threshold():
    probabilities = [create_probabilities(Liver=0.97, Other=0.03), create_probabilities(Brain=0.97, Other=0.03)]
    organs = {"Liver": OrganCalibration(rename_threshold=0.99)}
    predictions = predict([create_shape(0), create_shape(50)], probabilities, organs=organs)
    assert [(p.organ, p.is_confident) for p in predictions] == [("Liver", False), ("Brain", True)]


def test_an_organ_is_plausible_undecided_or_excluded():
    (prediction,) = predict([create_shape()], [create_probabilities(Other=0.8, Kidney_L=0.19, Spleen=0.01)])
    assert (prediction.organ, prediction.plausible_organs) == (None, {"Kidney_L"})
    assert prediction.excluded_organs == ORGAN_TABLE.keys() - {"Kidney_L", "Spleen"}


def test_an_organ_without_training_examples_is_not_excluded():
    organs = {"Liver": OrganCalibration(max_volume_cc=0)}
    (prediction,) = predict([create_shape()], [create_probabilities(Other=1)], organs=organs)
    assert "Liver" not in prediction.excluded_organs | prediction.plausible_organs


@pytest.mark.parametrize(
    ("diameter_mm", "organ", "is_confident"),
    [(9, "SpinalCord", True), (14, "SpinalCord", False), (18, "SpinalCanal", False), (23, "SpinalCanal", True)],
)
@pytest.mark.parametrize("network_class", sorted(SPINAL_ORGANS))
def test_the_diameter_decides_a_single_spinal_contour(diameter_mm, organ, is_confident, network_class):
    (prediction,) = predict([create_shape(0, diameter_mm)], [create_probabilities(**{network_class: 1})])
    assert (prediction.organ, prediction.is_confident) == (organ, is_confident)
    assert prediction.plausible_organs == SPINAL_ORGANS


@pytest.mark.parametrize(
    ("inner_mm", "outer_x_mm", "expected"),
    [
        (14, 0, [("SpinalCord", True), ("SpinalCanal", True)]),
        (14, 40, [("SpinalCord", False), (None, False)]),
        (18, 0, [("SpinalCanal", False), (None, False)]),
    ],
    ids=["nested", "disjoint", "a canal and its margin"],
)
def test_a_canal_encloses_a_narrow_cord(inner_mm, outer_x_mm, expected):
    probabilities = [create_probabilities(SpinalCord=1), create_probabilities(SpinalCanal=1)]
    predictions = predict([create_shape(0, inner_mm), create_shape(outer_x_mm, 24)], probabilities)
    assert [(prediction.organ, prediction.is_confident) for prediction in predictions] == expected


def test_nested_spinal_contours_exclude_each_others_name():
    probabilities = [create_probabilities(SpinalCord=1), create_probabilities(SpinalCanal=1)]
    cord, canal = predict([create_shape(0, 9), create_shape(0, 18)], probabilities)
    assert "SpinalCanal" in cord.excluded_organs
    assert "SpinalCord" in canal.excluded_organs


def test_no_organ_has_a_side_without_orientation():
    probabilities = [create_probabilities(Kidney_L=1), create_probabilities(Bladder=1)]
    kidney, bladder = predict([create_shape(0), create_shape(50)], probabilities, has_orientation=False)
    assert (kidney.organ, kidney.is_confident, kidney.plausible_organs) == (None, False, {"Kidney_L", "Kidney_R"})
    assert kidney.probabilities["Kidney_L"] == kidney.probabilities["Kidney_R"]
    assert "Kidney_R" not in kidney.excluded_organs
    assert (bladder.organ, bladder.is_confident) == ("Bladder", True)


def test_the_note_reports_tied_and_overruled_votes():
    tied = np.array([create_probabilities(Larynx=1), create_probabilities(Esophagus=1)])
    opposed = np.array([create_probabilities(Other=1)] * 2)
    probabilities = [create_probabilities(Larynx=1), create_probabilities(Brain=1)]
    predictions = predict([create_shape(0), create_shape(50)], probabilities, [tied, opposed])
    assert "tied between Larynx and Esophagus" in predictions[0].note
    assert "voted for no organ" in predictions[1].note
    assert predictions[0].votes == {"Larynx": 1, "Esophagus": 1}


@given(st.integers(0, 2**31), st.integers(1, 8), st.booleans())
def test_decisions_are_consistent(seed, count, has_orientation):
    concentrations = np.where(
        np.isin(CLASSES, ["SpinalCord", "SpinalCanal", "Eye_L", "Eye_R", "Liver", OTHER]), 0.3, 0.01
    )
    probabilities = np.random.default_rng(seed).dirichlet(concentrations, count) + 1e-12
    shapes = [create_shape(30 * index, 8 + 2 * index) for index in range(count)]
    predictions = predict(shapes, probabilities, has_orientation=has_orientation)
    organs = [prediction.organ for prediction in predictions if prediction.organ]
    assert len(organs) == len(set(organs))
    for prediction in predictions:
        assert sum(prediction.probabilities.values()) == pytest.approx(1)
        assert not prediction.plausible_organs & prediction.excluded_organs
        assert not prediction.is_confident or prediction.organ in prediction.plausible_organs
