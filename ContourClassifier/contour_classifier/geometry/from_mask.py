"""A voxel mask on any grid → axial slices."""

import numpy as np

from ..errors import InputError
from . import limits
from .reslice import get_box_corners, reslice_axially
from .stack import MAX_OCCUPANCY, MAX_PIXELS, SliceStack, create_trimmed_stack, find_bounding_box

ALIGNMENT_TOLERANCE_MM = 0.25


def create_stack_from_mask(mask: np.ndarray, ijk_to_lps_mm: np.ndarray) -> SliceStack | None:
    """Return the slices of a mask, or None if it is empty.

    `mask` is indexed [k, j, i], as SimpleITK and VTK arrays are, and non-zero inside. The 4 × 4 matrix maps
    the (i, j, k) of a voxel to its center.

    >>> create_stack_from_mask(np.ones((4, 10, 10)), np.diag([1, 1, 2.5, 1])).volume_cc
    1.0
    """
    box = find_bounding_box(mask)
    if box is None:
        return None
    mask = mask[box] != 0
    axes = np.asarray(ijk_to_lps_mm, float)[:3, 2::-1]  # the step along each array axis, as columns
    first = axes @ [side.start for side in box] + ijk_to_lps_mm[:3, 3]
    hull = get_box_corners(np.array([[-0.5] * 3, np.subtract(mask.shape, 0.5)])) @ axes.T + first
    limits.check_coordinates(hull)
    if abs(np.linalg.det(axes)) < 1e-9:
        raise InputError("A mask has voxels of no size.")

    along = np.abs(axes).argmax(axis=1)  # the array axis that runs along x, y and z
    drift_mm = np.abs(axes) * mask.shape
    drift_mm[range(3), along] = 0
    if len(set(along)) < 3 or drift_mm.max() > ALIGNMENT_TOLERANCE_MM:
        return _reslice_oblique_mask(mask, axes, first, hull)

    step = axes[range(3), along]
    mask = np.flip(mask.transpose(along[::-1]), tuple(np.flatnonzero(step[::-1] < 0)))
    limits.check_count(len(mask), limits.MAX_PLANES_PER_STRUCTURE, "slices in one structure")
    low, step = hull.min(axis=0), np.abs(step)
    occupancy, block = _downsample_slices(mask)
    return create_trimmed_stack(occupancy, low[2] + (np.arange(len(mask)) + 0.5) * step[2], low[:2], step[:2] * block)


def _downsample_slices(mask: np.ndarray) -> tuple[np.ndarray, tuple[int, int]]:
    """Return occupancy of at most `MAX_PIXELS` a side, and the voxel count per pixel along x and y."""
    block_height, block_width = (-(-count // MAX_PIXELS) for count in mask.shape[1:])
    block_area = block_width * block_height
    # The narrowest type that cannot overflow is several times faster than the default one.
    counts = mask.view(np.uint8).astype(np.min_scalar_type(block_area), copy=False)
    counts = _sum_blocks(_sum_blocks(counts, block_height, axis=1), block_width, axis=2)
    scaled = np.multiply(counts, MAX_OCCUPANCY, dtype=np.min_scalar_type((MAX_OCCUPANCY + 1) * block_area), order="C")
    return ((scaled + (block_area - 1)) // block_area).astype(np.uint8), (block_width, block_height)


def _sum_blocks(counts: np.ndarray, block_size: int, axis: int) -> np.ndarray:
    """Sum each run of `block_size` elements along `axis`; the last run may be shorter."""
    counts = counts.swapaxes(0, axis)
    sums = counts[::block_size].copy(order="K")
    for offset in range(1, block_size):
        part = counts[offset::block_size]
        sums[: len(part)] += part
    return sums.swapaxes(0, axis)


def _reslice_oblique_mask(mask: np.ndarray, axes: np.ndarray, first: np.ndarray, hull: np.ndarray) -> SliceStack | None:
    from scipy.ndimage import map_coordinates

    def sample_occupancy(points_lps_mm: np.ndarray) -> np.ndarray:
        index = np.moveaxis((points_lps_mm - first) @ np.linalg.inv(axes).T, -1, 0)
        fraction = map_coordinates(mask.view(np.uint8), index, np.float32, order=1, mode="grid-constant")
        return (fraction >= fraction.max() / 2) * (fraction > 0) * MAX_OCCUPANCY

    return reslice_axially(sample_occupancy, hull)
