"""The refinement stage: corrections to the coarse members at about the resolution of a planning CT.

A refiner receives the CT and the members' mean probability. It returns two logits for each voxel: a correction that is
added to a member's logit, and whether other tissue has replaced the gland.
"""

from typing import Any

import numpy as np
import SimpleITK as sitk
from scipy.special import expit

from . import grids
from .config import RefinementConfig
from .gland_types import GLANDS, PAROTID, Window, is_right
from .model import GlandModel

SIZE_MULTIPLES = (8, 8, 4)  # along x, y and z: the downsampling factors of a refiner
WIDE_WINDOW_UNIT_HU = 500
MIN_COARSE_PROBABILITY = 0.02  # bounds a coarse logit to about ±4, which a correction can overrule


def is_fine_scan(ct: sitk.Image, config: RefinementConfig) -> bool:
    return bool(grids.get_patient_spacing_mm(ct)[:2].max() <= config.max_pixel_mm)


def find_coarse_bounds_lps_mm(probability: np.ndarray, grid: sitk.Image) -> np.ndarray:
    """The minimum and maximum coordinates of the most probable voxels of `probability`, which lies on `grid`."""
    points = grids.transform_indices_to_lps_mm(grid, np.argwhere(probability >= probability.max() / 2))
    return np.array([points.min(axis=0), points.max(axis=0)])


def create_refinement_grid(
    ct: sitk.Image, name: str, bounds_lps_mm: np.ndarray, config: RefinementConfig
) -> sitk.Image:
    spacing_mm = grids.select_spacing_mm(ct, config.spacing_mm)
    extent_mm = np.maximum(np.ptp(bounds_lps_mm, axis=0) + 2 * config.margin_mm, config.min_crop_mm)
    size = grids.compute_grid_size(extent_mm, spacing_mm, SIZE_MULTIPLES)
    return grids.create_aligned_grid(ct, bounds_lps_mm.mean(axis=0), size, spacing_mm, is_right(name))


def sample_refiner_hu(ct: sitk.Image, grid: sitk.Image, config: RefinementConfig) -> np.ndarray:
    """The CT on `grid`, without detail that the refiners' voxels would alias."""
    resolution_mm = grids.FWHM_PER_VOXEL * np.array(config.spacing_mm)
    return grids.sample_hu(grids.blur_image(grids.crop_to_grid(ct, grid), resolution_mm), grid)


def compute_input_channels(hu: Any, coarse_logit: Any, center_hu: Any, width_hu: Any, is_parotid: Any) -> list[Any]:
    """The input of a refiner, from NumPy arrays or from torch tensors that broadcast to the shape of `hu`.

    The channels are the windowed CT, the CT from air to bone, the coarse logit and the gland type.
    """
    windowed = (4 * (hu - center_hu) / width_hu).clip(-2, 2)
    return [windowed, hu.clip(-1000, 1000) / WIDE_WINDOW_UNIT_HU, coarse_logit / 4, 0 * hu + (2 * is_parotid - 1)]


def refine_probabilities(
    hu: np.ndarray, coarse_probabilities: np.ndarray, name: str, window: Window, model: GlandModel
) -> tuple[np.ndarray, np.ndarray]:
    """The members' refined probabilities (members, z, y, x), and the probability (z, y, x) of replacement.

    Each refiner runs once, and the members take the refiners' corrections in turn.
    """
    mean_logit = _compute_logit(coarse_probabilities.mean(axis=0))
    channels = compute_input_channels(hu, mean_logit, window.center_hu, window.width_hu, GLANDS[name] is PAROTID)
    image = np.stack(channels, dtype=np.float32)
    corrections, replacement_logits = np.stack([refiner(image) for refiner in model.refiners], axis=1)
    logits = _compute_logit(coarse_probabilities) + corrections[np.arange(len(coarse_probabilities)) % len(corrections)]
    return expit(logits), expit(replacement_logits).mean(axis=0)


def _compute_logit(probability: np.ndarray) -> np.ndarray:
    probability = np.clip(probability, MIN_COARSE_PROBABILITY, 1 - MIN_COARSE_PROBABILITY, order="C")
    return np.log(probability / (1 - probability))
