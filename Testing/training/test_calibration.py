from dataclasses import replace

import numpy as np
import pytest

from contour_classifier.anatomy.organs import CLASSES
from contour_classifier.classifier.evidence import NetworkOutputs
from contour_classifier.classifier.metadata import Calibration
from contour_classifier.classifier.shape import compute_shape_features
from contour_classifier.geometry import create_stack_from_contours
from contour_classifier.training.classifier.calibrate import (
    fit_output_weights,
    fit_selection_weight,
    fit_spinal_diameters,
    fit_thresholds,
)
from contour_classifier.training.classifier.synthesis import Patient
from contour_classifier.training.classifier.validation import Trial, decide_trials
from support.dicom_files import create_cylinder

SHAPE = compute_shape_features(create_stack_from_contours(create_cylinder()))


def create_trial(label, organ, probability, is_trunk):
    """Return a real set of one structure, for which the set network gives `organ` this probability."""
    probabilities = np.full((1, len(CLASSES)), 1e-12)
    probabilities[0, [CLASSES.index(organ), -1]] = probability, 1 - probability
    outputs = NetworkOutputs(CLASSES, np.log(probabilities), [np.full_like(probabilities, 1 / len(CLASSES))])
    return Trial("case", True, is_trunk, False, [SHAPE], [label], outputs)


def test_overconfident_outputs_are_calibrated_to_their_frequency():
    trials = [create_trial(label, "Liver", 0.999, True) for label in ["Liver"] * 9 + ["Other"]]
    trials += [create_trial(label, "Liver", 0.001, True) for label in ["Liver"] + ["Other"] * 9]
    results = decide_trials(trials, fit_output_weights(trials, Calibration()))
    assert [result.confidence for result in results] == pytest.approx([0.9] * 20, abs=0.02)


@pytest.mark.parametrize(("label", "weight", "selected_class"), [("Liver", 0.25, "Liver"), ("Other", 1, "Other")])
def test_the_selection_weight_corrects_real_errors_and_changes_no_confidence(label, weight, selected_class):
    trials = [create_trial(label, "Liver", 0.3, True)]
    calibration = fit_selection_weight(trials, Calibration())
    (result,) = decide_trials(trials, calibration)
    assert (calibration.selection_other_weight, result.decision.selected_class) == (weight, selected_class)
    assert result.decision.probabilities[CLASSES.index("Liver")] == pytest.approx(0.3)


def test_wrong_renames_raise_only_their_own_groups_threshold():
    trials = [create_trial("Brain", "Brain", 0.96, False), create_trial("Other", "Liver", 0.975, True)]
    calibration = fit_thresholds(decide_trials(trials, Calibration()), Calibration())
    assert [calibration.get_organ(name).rename_threshold for name in ("Brain", "Liver", "Spleen")] == [0.95, 0.98, 0.98]


@pytest.mark.parametrize(
    ("probability", "plausible", "excluded"), [(0.9, 0.2, 0.05), (0.02, 0.169, 0.05), (1e-6, 0.1, 0.005)]
)
def test_name_thresholds_follow_the_least_plausible_real_organs(probability, plausible, excluded):
    trials = [create_trial("Brain", "Brain", 0.99, False), create_trial("Liver", "Liver", probability, True)]
    trials.append(replace(create_trial("Liver", "Liver", 1e-6, True), is_real=False))
    calibration = fit_thresholds(decide_trials(trials, Calibration()), Calibration())
    assert (calibration.plausible_threshold, calibration.excluded_threshold) == (plausible, excluded)


@pytest.mark.parametrize(("cord_mm", "canal_mm", "expected"), [(9, 18, (12, 21)), (20, 10, (8, 22))])
def test_overlapping_diameters_widen_the_undecided_range(cord_mm, canal_mm, expected):
    diameters_mm = {"SpinalCord": cord_mm, "SpinalCanal": canal_mm}
    organs = {name: create_stack_from_contours(create_cylinder(mm / 2)) for name, mm in diameters_mm.items()}
    calibration = fit_spinal_diameters([Patient(organs, {}, {})], Calibration())
    assert (calibration.max_cord_diameter_mm, calibration.min_canal_diameter_mm) == pytest.approx(expected, abs=0.25)
