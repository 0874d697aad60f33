"""Distinguishing the spinal cord from the spinal canal: by nesting if a set has both, otherwise by diameter."""

import numpy as np

from ..geometry import SliceStack
from .metadata import Calibration
from .shape import ShapeFeatures, compute_inside_fraction

CORD, CANAL = SPINAL_ORGANS = ("SpinalCord", "SpinalCanal")
MIN_NESTED_FRACTION = 0.5


def compute_median_diameter_mm(stack: SliceStack) -> float:
    """Return the diameter of a disk with the median slice area."""
    return 2 * float(np.sqrt(np.median(stack.areas_mm2) / np.pi))


def estimate_canal_fraction(stack: SliceStack, calibration: Calibration) -> float:
    """Return the probability that a spinal contour is the canal: 0 or 1 where its diameter decides, else linear."""
    limits_mm = calibration.max_cord_diameter_mm, calibration.min_canal_diameter_mm
    return float(np.interp(compute_median_diameter_mm(stack), limits_mm, (0, 1)))


def is_cord_in_canal(cord: ShapeFeatures, canal: ShapeFeatures, calibration: Calibration) -> bool:
    """Return whether `canal` encloses `cord` at their common levels, and `cord` is not itself as wide as a canal."""
    points = cord.points_lps_mm[canal.stack.find_slice_index(cord.points_lps_mm[:, 2]) >= 0]
    is_nested = len(points) > 0 and compute_inside_fraction(points, canal.stack) >= MIN_NESTED_FRACTION
    return bool(is_nested) and estimate_canal_fraction(cord.stack, calibration) < 0.5
