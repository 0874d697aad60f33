"""The probabilities that a model returns for one gland. Votes, masks and statuses are derived from them."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from . import grids
from .crop import Crop
from .ensemble import remove_islands
from .gland_types import GLANDS, PAROTID, Window
from .metrics import compute_array_dice
from .model import GlandModel
from .refinement import (
    create_refinement_grid,
    find_coarse_bounds_lps_mm,
    is_fine_scan,
    refine_probabilities,
    sample_refiner_hu,
)
from .tissue import predict_replacement_probability


@dataclass(frozen=True)
class GlandPrediction:
    grid: sitk.Image
    hu: np.ndarray
    probabilities: np.ndarray
    """(members, z, y, x), on `grid`."""
    is_refined: bool = False
    stage_dice: float = 1.0
    """The Dice between the coarse and the refined mask; 1 for a model without refiners."""
    replacement_probability: float = 0.0
    """The probability that other tissue has replaced the gland; 0 for a model without refiners."""


def predict_gland(ct: sitk.Image, crop: Crop, window: Window, model: GlandModel) -> GlandPrediction:
    """Run the coarse members on `crop`, then the refiners on `ct`.

    A scan with large pixels keeps the coarse probabilities, and takes only the two quality measures from the refiners.
    """
    config, vote_probability = model.config.refinement, model.config.vote_probability
    coarse = remove_islands(crop.predict_probabilities(model.members[GLANDS[crop.name]], window), vote_probability)
    if not model.refiners:
        return GlandPrediction(crop.grid, crop.hu, coarse)
    grid = create_refinement_grid(ct, crop.name, find_coarse_bounds_lps_mm(coarse.mean(axis=0), crop.grid), config)
    hu, upsampled = sample_refiner_hu(ct, grid, config), grids.resample_channels(coarse, crop.grid, grid)
    refined, replacement = refine_probabilities(hu, upsampled, crop.name, window, model)
    refined = remove_islands(refined, vote_probability)
    coarse_mean, refined_mean = upsampled.mean(axis=0), refined.mean(axis=0)
    stage_dice = compute_array_dice(coarse_mean >= vote_probability, refined_mean >= vote_probability)
    is_fine = is_fine_scan(ct, config)
    replacement_probability = max(
        float(np.average(replacement, weights=np.square(coarse_mean) + 1e-9)),
        predict_replacement_probability(
            hu, coarse_mean + refined_mean, GLANDS[crop.name] is PAROTID, model.config.tissue.get_coefficients(is_fine)
        ),
    )
    if is_fine:
        return GlandPrediction(grid, hu, refined, True, stage_dice, replacement_probability)
    return GlandPrediction(crop.grid, crop.hu, coarse, False, stage_dice, replacement_probability)
