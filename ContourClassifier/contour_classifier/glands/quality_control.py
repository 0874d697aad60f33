"""Whether a prediction is a gland, and whether its contour needs review."""

from typing import Literal, NamedTuple

import numpy as np

from .config import ModelConfig, Thresholds
from .gland_types import GLANDS, GlandType
from .measurements import Measurements

MIN_VOLUME_FRACTION = 0.5  # of the smallest typical gland
MIN_REMNANT_CC = 0.25
MAX_FAT_HU, MAX_FATTY_GLAND_HU = -85, -50
MAX_SIDE_DIFFERENCE_HU = 30  # the two sides of one patient seldom differ by 20
MAX_SPACING_MM = 5.5
MAX_TRUNCATION = 0.75

Status = Literal["found", "review", "not found"]


class Assessment(NamedTuple):
    status: Status
    reason: str
    predicted_dice: float | None = None


def assess_prediction(name: str, own: Measurements, opposite: Measurements | None, config: ModelConfig) -> Assessment:
    """Assess the gland `name` from its `own` measurements and those of the `opposite` side, if that was located.

    The networks rely heavily on position, and may outline fat in the position of a gland; the HU reveal that.
    """
    gland_type, gland_config = GLANDS[name], config.get_gland_config(GLANDS[name])
    thresholds = gland_config.refined_thresholds if own.is_refined else gland_config.coarse_thresholds
    own_hu = own.median_hu
    opposite_hu = opposite.median_hu if opposite and _is_detected(opposite, gland_type, thresholds) else own_hu
    # Fatty atrophy affects both sides alike, whereas surgery mostly removes one gland.
    is_unilateral_fat = own_hu < min(MAX_FATTY_GLAND_HU, opposite_hu - MAX_SIDE_DIFFERENCE_HU)
    is_detected = _is_detected(own, gland_type, thresholds)
    if not is_detected or is_unilateral_fat or max(own_hu, opposite_hu) < MAX_FAT_HU:
        if own.is_near_scan_end or own.truncation > MAX_TRUNCATION:
            return Assessment("not found", "The scan shows too little of its region.")
        finding = "Its region holds only fat" if is_detected else "No gland is visible in its region"
        return Assessment("not found", f"{finding}; it may have been removed.")

    predicted_dice = predict_dice(own, thresholds)
    is_uncertain = predicted_dice is not None and predicted_dice < thresholds.min_predicted_dice
    has_tissue_classifier = bool(config.tissue.get_coefficients(own.is_refined))
    min_volume_cc, max_volume_cc = gland_type.typical_volume_cc
    review_flags = {
        "the scan cuts it off": own.truncation > MAX_TRUNCATION,
        "it resembles muscle, scar, fat or a flap": own.replacement_probability
        > thresholds.max_replacement_probability,
        "its predicted Dice is low": is_uncertain,
        "the networks disagree on its outline": own.agreement < thresholds.min_agreement,
        "it is unusually small, and may be a remnant or other tissue": own.volume_cc < min_volume_cc,
        "it is unusually large, and may include a tumour or a node": own.volume_cc > max_volume_cc,
        "its density differs from the other side's, as after surgery": abs(own_hu - opposite_hu)
        > MAX_SIDE_DIFFERENCE_HU,
        "it is very fatty, and may be fat alone": own_hu < MAX_FATTY_GLAND_HU and not has_tissue_classifier,
        "the scan's voxels are too coarse for it": own.max_spacing_mm > MAX_SPACING_MM,
    }
    if reasons := [reason for reason, applies in review_flags.items() if applies]:
        return Assessment("review", f"Check this contour: {'; '.join(reasons)}.", predicted_dice)
    note = " The scan ends at its edge." if own.truncation else ""
    return Assessment("found", f"The networks agree.{note}", predicted_dice)


def predict_dice(measurements: Measurements, thresholds: Thresholds) -> float | None:
    """The expected Dice against an observer's contour, or None if the model has no calibration for it."""
    if thresholds.dice_coefficients is None:
        return None
    return float(np.clip(np.dot(thresholds.dice_coefficients, measurements.dice_features), 0, 1))


def _is_detected(measurements: Measurements, gland_type: GlandType, thresholds: Thresholds) -> bool:
    # The refiners draw nothing where a gland was removed, so what they draw is at least a remnant, and gets a review.
    min_volume_cc = MIN_REMNANT_CC if measurements.is_refined else MIN_VOLUME_FRACTION * gland_type.typical_volume_cc[0]
    is_large_enough = measurements.volume_cc >= min_volume_cc
    return is_large_enough and measurements.peak_probability >= thresholds.min_peak_probability
