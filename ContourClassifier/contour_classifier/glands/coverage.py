"""Whether the scan covers a whole gland. A scan may be padded or masked beyond its true end, so tissue decides."""

import numpy as np
import SimpleITK as sitk

from .grids import find_block_slices

MIN_TISSUE_HU = -500
MIN_TISSUE_FRACTION = 0.5  # of the adjacent slice's tissue; no neck narrows that fast
END_DEPTH_MM = 3.0


def is_near_scan_end(hu: np.ndarray) -> bool:
    """Whether the scan ends within the middle third of the slices of a crop (z, y, x)."""
    is_central = np.abs(np.linspace(-1, 1, len(hu))) < 1 / 3
    return bool((_find_ends((hu > MIN_TISSUE_HU).sum(axis=(1, 2))) & (is_central[:-1] | is_central[1:])).any())


def measure_truncation(mask: sitk.Image, ct: sitk.Image) -> float:
    """The largest cross-section of `mask` at an end of `ct`, as a fraction of its largest parallel cross-section.

    `mask` lies on a block of the grid of `ct`. For an ellipsoid, 0.75 means that 15% of the volume is missing.
    """
    box, voxels = find_block_slices(mask, ct), sitk.GetArrayViewFromImage(mask)
    is_tissue = sitk.GetArrayViewFromImage(ct)[box] > MIN_TISSUE_HU
    truncation = 0.0
    for axis, (size, spacing_mm) in enumerate(zip(ct.GetSize()[::-1], ct.GetSpacing()[::-1], strict=True)):
        other_axes = tuple({0, 1, 2} - {axis})
        areas, tissue = voxels.sum(axis=other_axes), np.pad(is_tissue.sum(axis=other_axes), 1, "edge")
        tissue[[0, -1]] *= [box[axis].start > 0, box[axis].stop < size]  # no tissue beyond a face of the CT
        depth = max(round(END_DEPTH_MM / spacing_mm), 1)
        for end in np.flatnonzero(_find_ends(tissue)):
            truncation = max(truncation, areas[max(end - depth, 0) : end + depth].max() / max(areas.max(), 1))
    return float(truncation)


def _find_ends(tissue_areas: np.ndarray) -> np.ndarray:
    """For each pair of adjacent slices, whether the scan ends between them."""
    pairs = np.stack([tissue_areas[:-1], tissue_areas[1:]])
    return pairs.min(axis=0) < MIN_TISSUE_FRACTION * pairs.max(axis=0)
