"""Thresholds and the predicted Dice, fitted to predictions for patients that the networks were not trained on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...glands.config import GlandConfig, ModelConfig, Thresholds
from ...glands.evaluation import Score
from ...glands.gland_types import GLANDS, PAROTID, SUBMANDIBULAR, GlandType
from ...glands.measurements import Measurements

MIN_GLAND_COUNT = 12  # with fewer, a stage keeps its default thresholds
LOW_DICE_FRACTION = 0.04  # of real glands, flagged for their predicted Dice
FALSE_REPLACEMENT_FRACTION = 0.04
REPLACEMENT_THRESHOLD_RANGE = (0.6, 0.75)
PEAK_MARGIN = 0.02
RIDGE_PENALTY = 1e-3

Sample = tuple[Measurements, float]
"""The measurements of a drawn gland, and its Dice."""


def calibrate_config(config: ModelConfig, scores: Sequence[Score], keep_coarse_detection: bool) -> ModelConfig:
    """`config` with thresholds fitted to `scores`.

    Args:
        config: The configuration with which `scores` were made.
        scores: Out-of-sample scores.
        keep_coarse_detection: Keep the coarse stage's `min_peak_probability`, which came with its weights.
    """

    def calibrate_gland_type(gland_type: GlandType) -> GlandConfig:
        gland_config = config.get_gland_config(gland_type)
        samples = [
            (score.gland.measurements, score.dice)
            for score in scores
            if GLANDS[score.gland.name] is gland_type and score.comparison and score.gland.measurements
        ]
        coarse = fit_thresholds(gland_config.coarse_thresholds, [s for s in samples if not s[0].is_refined])
        if keep_coarse_detection:
            coarse = replace(coarse, min_peak_probability=gland_config.coarse_thresholds.min_peak_probability)
        refined = fit_thresholds(gland_config.refined_thresholds, [s for s in samples if s[0].is_refined])
        return replace(gland_config, coarse_thresholds=coarse, refined_thresholds=refined)

    return replace(config, parotid=calibrate_gland_type(PAROTID), submandibular=calibrate_gland_type(SUBMANDIBULAR))


def fit_thresholds(defaults: Thresholds, samples: Sequence[Sample]) -> Thresholds:
    """The thresholds of one stage and gland type. A Dice of 0 marks a gland that was not found."""
    drawn = [(measurements, dice) for measurements, dice in samples if dice]
    if len(drawn) < MIN_GLAND_COUNT:
        return defaults
    features, dices = np.array([each.dice_features for each, _ in drawn]), np.array([dice for _, dice in drawn])
    penalty = RIDGE_PENALTY * np.diag(np.arange(features.shape[1]) > 0)  # not on the intercept
    coefficients = np.linalg.solve(features.T @ features + penalty, features.T @ dices).round(4)
    peak = np.quantile([each.peak_probability for each, _ in samples], 0.01) - PEAK_MARGIN
    replacement = np.quantile([each.replacement_probability for each, _ in drawn], 1 - FALSE_REPLACEMENT_FRACTION)
    return Thresholds(
        min_peak_probability=round(float(min(peak, defaults.min_peak_probability)), 3),
        dice_coefficients=tuple(coefficients.tolist()),
        min_predicted_dice=round(float(np.quantile(features @ coefficients, LOW_DICE_FRACTION)), 3),
        max_replacement_probability=round(float(np.clip(replacement, *REPLACEMENT_THRESHOLD_RANGE)), 3),
    )
