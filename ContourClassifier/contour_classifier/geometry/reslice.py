"""Axial slices of a shape that was drawn in other planes."""

from collections.abc import Callable
from itertools import product

import numpy as np

from .stack import MAX_PIXELS, SliceStack, create_trimmed_stack

MIN_PIXEL_MM = 0.4
MAX_SLICES = 200


def get_box_corners(bounds: np.ndarray) -> np.ndarray:
    """Return the eight corners of the box between the two rows of `bounds`."""
    return np.array(list(product(*bounds.T)))


def create_lattice(hull_lps_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the outer corner, spacing and size along x, y and z of a grid that covers `hull_lps_mm`."""
    low, high = hull_lps_mm.min(axis=0), hull_lps_mm.max(axis=0)
    extent = high - low
    gap = max(np.clip(extent[2] / 12, 0.5, 2.5), extent[2] / MAX_SLICES)
    step = np.append(np.maximum(extent[:2] / MAX_PIXELS, MIN_PIXEL_MM), gap)
    counts = np.maximum(np.round(extent / step), 1).astype(int)
    return (low + high - counts * step) / 2, step, counts


def reslice_axially(sample_occupancy: Callable[[np.ndarray], np.ndarray], hull_lps_mm: np.ndarray) -> SliceStack | None:
    """Evaluate `sample_occupancy` (LPS points → occupancy) on axial planes through the box around `hull_lps_mm`."""
    start, step, counts = create_lattice(hull_lps_mm)
    x, y, z = (start[axis] + (np.arange(counts[axis]) + 0.5) * step[axis] for axis in range(3))
    points = np.stack(np.meshgrid(z, y, x, indexing="ij")[::-1], axis=-1)
    return create_trimmed_stack(sample_occupancy(points).astype(np.uint8), z, start[:2], step[:2])
