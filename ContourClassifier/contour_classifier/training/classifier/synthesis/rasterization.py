"""Rasterizing a solid as a clinic might contour it: on the scan's grid, with uneven outlines and missing slices."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ....geometry import SliceStack
from ....geometry.stack import MAX_OCCUPANCY, MAX_PIXELS, create_trimmed_stack
from .solid import Solid

LATTICE_POINT_COUNT = 18000
"""Distances are smooth, so they are evaluated at about this many points and interpolated."""


@dataclass(frozen=True)
class Scan:
    """The grid of a synthetic CT, whose slices lie at multiples of `slice_spacing_mm`."""

    pixel_mm: float
    slice_spacing_mm: float
    low_z_mm: float
    high_z_mm: float


def rasterize_solid(
    solid: Solid, scan: Scan, rng: np.random.Generator, roughness: float = 1.0, wall_mm: float | None = None
) -> SliceStack | None:
    """Return the slices of `solid`, or None if it is outside `scan`.

    `roughness` scales the noise of the outlines. With `wall_mm`, only a wall of that thickness is kept.
    """
    padding = 1.5 + 0.02 * solid.size
    low, high = solid.bounds[0] - padding, solid.bounds[1] + padding
    skips_slices = solid.size[2] > 25 and scan.slice_spacing_mm <= 3 and rng.random() < 0.03
    spacing = scan.slice_spacing_mm * (2 if skips_slices else 1)
    first, last = np.ceil(max(low[2], scan.low_z_mm) / spacing), np.floor(min(high[2], scan.high_z_mm) / spacing)
    if last < first:
        return None
    voxel_mm = scan.pixel_mm if solid.size.min() > 3 * scan.pixel_mm else min(scan.pixel_mm, 1.0)
    step = np.array([*np.maximum((high - low)[:2] / (MAX_PIXELS - 2), voxel_mm), spacing], float)
    start = np.append(low[:2] - rng.random(2) * step[:2], first * spacing)
    counts = np.append(np.ceil((high - start)[:2] / step[:2]) + 1, last - first + 1).astype(int)

    distance = _evaluate_lattice(solid, start, (counts - 1) * step, counts)
    if distance.min() >= 0:
        return None
    noise_mm = np.float32(roughness * min(0.16 * -distance.min(), 1.1))
    noise = rng.standard_normal(rng.integers(3, 9, 3), np.float32) * rng.uniform(0, 1.5) + rng.normal(0, 0.7)
    distance = _resize_array(distance + noise_mm * _resize_array(noise, distance.shape), tuple(counts[::-1]))
    distance -= noise_mm * rng.uniform(0, 0.6) * rng.standard_normal((counts[2], 1, 1), np.float32)
    if wall_mm is not None:
        distance = np.maximum(distance, -distance - np.float32(wall_mm))

    if step[:2].min() > 1.5 * voxel_mm:  # A pixel averages several voxels, as in `create_stack_from_mask`.
        distance *= np.float32(-MAX_OCCUPANCY / step[:2].mean())
        occupancy = np.clip(distance + MAX_OCCUPANCY / 2, 0, MAX_OCCUPANCY, out=distance).astype(np.uint8)
        occupancy[occupancy.max(axis=(1, 2)) < MAX_OCCUPANCY / 2] = 0
    else:
        occupancy = (distance < 0).view(np.uint8) * np.uint8(MAX_OCCUPANCY)
    if rng.random() < 0.15 and len(filled := np.flatnonzero(occupancy.any(axis=(1, 2)))) > 1:
        occupancy[rng.choice(filled, 1 + len(filled) // 30)] = 0
    return create_trimmed_stack(occupancy, (first + np.arange(counts[2])) * spacing, (start - step / 2)[:2], step[:2])


def _evaluate_lattice(solid: Solid, start: np.ndarray, extent_mm: np.ndarray, max_counts: np.ndarray) -> np.ndarray:
    """Return distances [z, y, x] on a lattice that spans `extent_mm`, with more points along its longer axes."""
    weights = np.cbrt(extent_mm + 1)
    counts = np.minimum(max_counts, np.ceil(weights * np.cbrt(LATTICE_POINT_COUNT / weights.prod())).astype(int))
    points = np.empty((3, *counts[::-1]), np.float32)
    for axis in range(3):
        offsets = np.arange(counts[axis]) * (extent_mm[axis] / max(counts[axis] - 1, 1))
        points[axis] = (start[axis] + offsets).reshape((-1,) + (1,) * axis)
    return solid.distance(points.reshape(3, -1).T).reshape(points.shape[1:]).astype(np.float32, copy=False)


def _resize_array(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Interpolate trilinearly with aligned corners, as one matrix product per axis."""
    z, y, x = map(_create_interpolation_matrix, values.shape, shape)
    planes = y @ (values.reshape(-1, values.shape[2]) @ x.T).reshape(*values.shape[:2], -1)
    return (z @ planes.reshape(len(planes), -1)).reshape(shape)


@cache
def _create_interpolation_matrix(old_count: int, new_count: int) -> np.ndarray:
    distances = np.abs(np.linspace(0, old_count - 1, new_count)[:, None] - np.arange(old_count))
    return np.maximum(1 - distances, 0).astype(np.float32)
