"""Fitting the confidence and the thresholds of both decisions on cross-validation trials."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from ...anatomy.organs import CLASSES, ORGANS, OTHER
from ...classifier.evidence import combine_outputs
from ...classifier.metadata import Calibration
from ...classifier.spine import CANAL, CORD, SPINAL_ORGANS, compute_median_diameter_mm
from .synthesis import Patient
from .validation import Trial, TrialResult, decide_trials, is_trunk_organ

RENAME_THRESHOLDS = (0.95, 0.97, 0.98, 0.99, 0.995)
SELECTION_OTHER_WEIGHTS = (1.0, 0.5, 0.25, 0.125)
MAX_REAL_WRONG_FRACTION, MAX_SYNTHETIC_WRONG_FRACTION = 0.0005, 0.001  # synthetic negatives are harder by design
PLAUSIBLE_QUANTILE, PLAUSIBLE_RANGE = 0.015, (0.1, 0.2)
EXCLUDED_QUANTILE, EXCLUDED_RANGE = 0.005, (0.005, 0.05)
CORD_DIAMETER_FACTOR, CANAL_DIAMETER_FACTOR = 0.8, 1.1


def fit_spinal_diameters(patients: Sequence[Patient], calibration: Calibration) -> Calibration:
    """Set the diameter limits a margin below the narrowest canal and above the widest cord of `patients`."""
    cords, canals = (
        [compute_median_diameter_mm(patient.organs[name]) for patient in patients if name in patient.organs]
        for name in (CORD, CANAL)
    )
    # The data may only widen the default range: a few patients do not show the extremes.
    max_cord_mm = min(CORD_DIAMETER_FACTOR * min(canals, default=np.inf), calibration.max_cord_diameter_mm)
    min_canal_mm = max(CANAL_DIAMETER_FACTOR * max(cords, default=0), calibration.min_canal_diameter_mm)
    return replace(
        calibration, max_cord_diameter_mm=round(max_cord_mm, 1), min_canal_diameter_mm=round(min_canal_mm, 1)
    )


def fit_output_weights(trials: Sequence[Trial], calibration: Calibration) -> Calibration:
    """Fit the weights of both networks, and a bias for trunk organs and one for the others, by maximum likelihood.

    Real and synthetic trials of the head and of the trunk each have a quarter of the weight.
    """
    log_probabilities = np.concatenate([trial.outputs.set_log_probabilities for trial in trials]).astype(float)
    mean_votes = np.concatenate([votes for trial in trials for votes in trial.outputs.slice_probabilities])
    labels = np.array([label for trial in trials for label in trial.labels])
    is_correct = (labels[:, None] == CLASSES) | (
        np.isin(labels, SPINAL_ORGANS)[:, None] & np.isin(CLASSES, SPINAL_ORGANS)
    )
    strata = [(trial.is_real, trial.is_trunk) for trial in trials for _ in trial.labels]
    stratum_sizes = Counter(strata)
    weights = np.array([1 / stratum_sizes[stratum] for stratum in strata])

    def apply_parameters(parameters: np.ndarray) -> Calibration:
        set_weight, vote_weight, head_bias, trunk_bias = parameters.tolist()
        organs = {
            name: replace(calibration.get_organ(name), bias=trunk_bias if is_trunk_organ(name) else head_bias)
            for name in ORGANS
        }
        return replace(calibration, set_weight=set_weight, vote_weight=vote_weight, organs=organs)

    def compute_negative_log_likelihood(parameters: np.ndarray) -> float:
        probabilities = combine_outputs(CLASSES, log_probabilities, mean_votes, apply_parameters(parameters))
        return -weights @ np.log((probabilities * is_correct).sum(axis=1))

    bounds = [(0.2, 1.5), (0.1, 1.5), (-2, 2), (-2, 2)]
    return apply_parameters(
        minimize(compute_negative_log_likelihood, [0.9, 0.2, 0, 0], bounds=bounds, tol=1e-5).x.round(3)
    )


def fit_selection_weight(trials: Sequence[Trial], calibration: Calibration) -> Calibration:
    """Set the weight of "no organ" that gives the fewest errors in whole real sets.

    Synthetic sets hold more and harder negatives than real ones, so the networks decline too readily.
    """
    real_trials = [trial for trial in trials if trial.is_real and not trial.is_subset]
    return min(
        (replace(calibration, selection_other_weight=weight) for weight in SELECTION_OTHER_WEIGHTS),
        key=lambda candidate: sum(not result.is_correct for result in decide_trials(real_trials, candidate)),
    )


def fit_thresholds(results: Sequence[TrialResult], calibration: Calibration) -> Calibration:
    """Set the thresholds for renaming by geometry alone, and for confirming or contradicting a name.

    Each must hold for the trunk organs and for the others separately.
    """
    organs, plausible, excluded = dict(calibration.organs), [PLAUSIBLE_RANGE[1]], [EXCLUDED_RANGE[1]]
    for is_trunk in (False, True):
        group = {name for name in ORGANS if is_trunk_organ(name) == is_trunk}
        threshold = _select_rename_threshold(results, group, is_trunk)
        organs |= {name: replace(calibration.get_organ(name), rename_threshold=threshold) for name in group}
        # Synthetic organs are deformed further than real ones, and would lower both thresholds.
        if plausibilities := [r.label_plausibility for r in results if r.label in group and r.trial.is_real]:
            plausible.append(float(np.quantile(plausibilities, PLAUSIBLE_QUANTILE)))
            excluded.append(float(np.quantile(plausibilities, EXCLUDED_QUANTILE)))
    return replace(
        calibration,
        organs=organs,
        plausible_threshold=round(max(min(plausible), PLAUSIBLE_RANGE[0]), 3),
        excluded_threshold=round(max(min(excluded), EXCLUDED_RANGE[0]), 3),
    )


def _select_rename_threshold(results: Sequence[TrialResult], group: set[str], is_trunk: bool) -> float:
    """Return the lowest threshold at which wrong renames to `group` are rare among real and among synthetic results."""
    threshold = RENAME_THRESHOLDS[0]
    for is_real, max_fraction in ((False, MAX_SYNTHETIC_WRONG_FRACTION), (True, MAX_REAL_WRONG_FRACTION)):
        stratum = [r for r in results if (r.trial.is_real, r.trial.is_trunk) == (is_real, is_trunk)]
        wrong = np.array([r.confidence for r in stratum if r.decision.selected_class in group - {r.label, OTHER}])
        sufficient = (t for t in RENAME_THRESHOLDS if np.sum(wrong >= t) <= max_fraction * len(stratum))
        threshold = max(threshold, next(sufficient, RENAME_THRESHOLDS[-1]))
    return threshold
