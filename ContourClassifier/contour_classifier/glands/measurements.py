"""The numbers from which a gland's status is decided."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from . import grids
from .coverage import is_near_scan_end, measure_truncation
from .ensemble import compute_agreement, compute_median_hu
from .prediction import GlandPrediction

PEAK_VOLUME_CC = 2.0


@dataclass(frozen=True)
class Measurements:
    volume_cc: float
    median_hu: float
    agreement: float
    member_confidence: float
    """The mean of each member's agreement with itself. Unlike `agreement`, it is the same for one refiner as for all,
    so it can be calibrated with the one refiner that was trained without a patient."""
    peak_probability: float
    """The mean probability in the most probable `PEAK_VOLUME_CC`. It does not depend on the size of the gland."""
    stage_dice: float
    replacement_probability: float
    truncation: float
    is_near_scan_end: bool
    is_refined: bool
    max_spacing_mm: float

    @property
    def dice_features(self) -> tuple[float, ...]:
        return 1.0, self.member_confidence, self.stage_dice


def measure_prediction(prediction: GlandPrediction, mask: sitk.Image, ct: sitk.Image) -> Measurements:
    """Measure `prediction` and its majority `mask`, which lies on a block of the grid of `ct`."""
    mean = prediction.probabilities.mean(axis=0)
    peak_voxel_count = round(PEAK_VOLUME_CC / grids.compute_voxel_cc(prediction.grid))
    return Measurements(
        grids.compute_volume_cc(mask),
        compute_median_hu(prediction.hu, mean),
        compute_agreement(mean),
        float(np.mean([compute_agreement(probability) for probability in prediction.probabilities])),
        float(np.sort(mean, axis=None)[-peak_voxel_count:].mean()),
        prediction.stage_dice,
        prediction.replacement_probability,
        measure_truncation(mask, ct),
        is_near_scan_end(prediction.hu),
        prediction.is_refined,
        max(ct.GetSpacing()),
    )
