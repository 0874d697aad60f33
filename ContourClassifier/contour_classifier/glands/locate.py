"""The approximate centers of the glands in a whole scan."""

from itertools import combinations

import numpy as np
import SimpleITK as sitk

from . import grids
from .config import LocatorConfig, ModelConfig
from .gland_types import GLANDS, PAROTID, is_right
from .model import Network

IPSILATERAL_RANGE_MM, CONTRALATERAL_RANGE_MM = (15, 100), (30, 190)  # the distances between two glands of one neck


def normalize_locator_input(hu: np.ndarray, config: LocatorConfig) -> np.ndarray:
    """Scale HU to 0..1. Air becomes 0, which equals the zero padding of a convolution."""
    low, high = config.hu_range
    return (np.clip(hu, low, high) - low) / (high - low)


def is_in_hounsfield_units(downsampled_ct: sitk.Image) -> bool:
    """Whether there is air near −1000, and the rest is mostly soft tissue. An MR image or a mask has neither."""
    hu = sitk.GetArrayViewFromImage(downsampled_ct)
    body = hu[hu > -300]
    return bool((hu < -700).any() and (not body.size or -150 < np.median(body) < 200))


def locate_glands(downsampled_ct: sitk.Image, locator: Network, config: ModelConfig) -> dict[str, np.ndarray]:
    """Gland name → center in LPS mm, for a CT that was downsampled to the locator's spacing.

    The result is empty unless two confident heatmap peaks have the sides, heights and distance of glands in one neck.
    """
    corners, spacing_mm = grids.compute_corners_lps_mm(downsampled_ct), config.locator.spacing_mm
    grid = grids.create_grid(corners.mean(axis=0), np.ptp(corners, axis=0) + 4 * spacing_mm, [spacing_mm] * 3)
    image = normalize_locator_input(grids.sample_hu(downsampled_ct, grid), config.locator)
    heatmaps = dict(zip(GLANDS, locator(image), strict=True))
    centers = {
        name: grids.transform_indices_to_lps_mm(grid, _find_peak(heatmap))
        for name, heatmap in heatmaps.items()
        if heatmap.max() >= config.locator.min_peak
    }
    pairs = [pair for pair in combinations(centers, 2) if _is_plausible_pair(*pair, centers)]
    if not any(
        min(heatmaps[name].max() for name in pair) >= config.get_gland_config(GLANDS[pair[0]]).confident_locator_peak
        for pair in pairs
    ):
        return {}
    return {name: center for name, center in centers.items() if any(name in pair for pair in pairs)}


def _find_peak(heatmap: np.ndarray) -> np.ndarray:
    """The weighted mean index of the high values within two voxels of the maximum."""
    indices = np.argwhere(heatmap >= heatmap.max() / 3)
    indices = indices[np.abs(indices - np.unravel_index(heatmap.argmax(), heatmap.shape)).max(axis=1) <= 2]
    return np.average(indices, axis=0, weights=heatmap[tuple(indices.T)])


def _is_plausible_pair(first: str, second: str, centers: dict[str, np.ndarray]) -> bool:
    offset = centers[second] - centers[first]
    is_contralateral = is_right(first) != is_right(second)
    min_mm, max_mm = CONTRALATERAL_RANGE_MM if is_contralateral else IPSILATERAL_RANGE_MM
    sides_match = not is_contralateral or (offset[0] > 0) == is_right(first)
    heights_match = GLANDS[first] is GLANDS[second] or (offset[2] < 0) == (GLANDS[first] is PAROTID)
    return bool(min_mm <= np.linalg.norm(offset) <= max_mm and sides_match and heights_match)
