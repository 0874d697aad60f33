"""Overlap and surface distances between two masks."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ..geometry.stack import find_bounding_box
from . import grids

SURFACE_TOLERANCE_MM = 3.0


@dataclass(frozen=True)
class Overlap:
    dice: float
    hausdorff_mm: float
    hd95_mm: float
    """The larger of the two directions' 95th percentiles, by area."""
    surface_dice: float
    """The fraction of both surfaces that lies within `SURFACE_TOLERANCE_MM` of the other."""


def measure_overlap(mask: sitk.Image, reference: sitk.Image) -> Overlap | None:
    """Dice on the grid of `reference`, and distances between the voxel faces of each. None if either is empty."""
    from scipy.spatial import KDTree

    first, second = trim_mask(mask), trim_mask(reference)
    if first is None or second is None:
        return None
    (first_points, first_areas), (second_points, second_areas) = _extract_surface(first), _extract_surface(second)
    forward, backward = KDTree(second_points).query(first_points)[0], KDTree(first_points).query(second_points)[0]
    distances, areas = np.append(forward, backward), np.append(first_areas, second_areas)
    return Overlap(
        compute_dice(first, second),
        float(distances.max()),
        max(_compute_95th_percentile(forward, first_areas), _compute_95th_percentile(backward, second_areas)),
        float(np.average(distances <= SURFACE_TOLERANCE_MM, weights=areas)),
    )


def compute_array_dice(first: np.ndarray, second: np.ndarray) -> float:
    """The Dice of two boolean arrays of one shape; 0 if both are empty."""
    return 2 * int(np.count_nonzero(first & second)) / max(int(np.count_nonzero(first) + np.count_nonzero(second)), 1)


def compute_dice(mask: sitk.Image, reference: sitk.Image) -> float:
    """Dice on the grid of `reference`, extended as far as `mask` reaches."""
    first, second = trim_mask(mask), trim_mask(reference)
    if first is None or second is None:
        return 0.0
    low, high = grids.compute_index_range(second, first)
    if (high < 0).any() or (low >= second.GetSize()).any():  # disjoint, possibly far apart
        return 0.0
    padding = np.maximum([-low, high + 1 - second.GetSize()], 0)
    second = sitk.ConstantPad(second, *padding.tolist())
    first = grids.resample_labels(first, second)
    return compute_array_dice(sitk.GetArrayViewFromImage(first) != 0, sitk.GetArrayViewFromImage(second) != 0)


def trim_mask(mask: sitk.Image) -> sitk.Image | None:
    """The bounding box of `mask`, with the values 0 and 1; None if it is empty."""
    box = find_bounding_box(sitk.GetArrayViewFromImage(mask))
    return mask[box[::-1]] != 0 if box else None


def _extract_surface(mask: sitk.Image) -> tuple[np.ndarray, np.ndarray]:
    """The center in LPS mm and the area of each voxel face between inside and outside."""
    voxels = np.pad(sitk.GetArrayViewFromImage(mask), 1)
    faces = [np.argwhere(np.diff(voxels, axis=axis)) - 1 + np.eye(3)[axis] / 2 for axis in range(3)]
    areas = np.prod(mask.GetSpacing()) / np.array(mask.GetSpacing()[::-1])
    centers = grids.transform_indices_to_lps_mm(mask, np.concatenate(faces))
    return centers, np.repeat(areas, [len(each) for each in faces])


def _compute_95th_percentile(distances: np.ndarray, areas: np.ndarray) -> float:
    order = distances.argsort()
    return float(distances[order][np.searchsorted(areas[order].cumsum(), 0.95 * areas.sum())])
