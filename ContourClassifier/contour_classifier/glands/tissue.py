"""Whether the tissue inside a drawn contour looks like a gland, from its density, texture and surroundings.

The networks rely heavily on position, and outline muscle or scar in a gland's position as confidently as a gland.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.special import expit

from ..geometry.stack import find_bounding_box

MARGIN_VOXELS = (1, 6, 6)
STRUCTURE_SIGMA_VOXELS = (0, 1.5, 1.5)
CORE_SIZE_VOXELS, RIM_SIZE_VOXELS = (3, 7, 7), (1, 9, 9)
MIN_CORE_VOXEL_COUNT = 100


def predict_replacement_probability(
    hu: np.ndarray, probability: np.ndarray, is_parotid: bool, coefficients: Sequence[float] | None
) -> float:
    """The probability that the outline holds other tissue than a gland; 0 for a model without `coefficients`."""
    if coefficients is None:
        return 0.0
    return float(expit(compute_tissue_terms(hu, probability, is_parotid) @ coefficients))


def compute_tissue_terms(hu: np.ndarray, probability: np.ndarray, is_parotid: bool) -> np.ndarray:
    """The terms of a quadratic polynomial in the features and the gland type, since a gland lies between extremes."""
    features = np.concatenate([[1, 1 if is_parotid else -1], _compute_features(hu, probability)])
    return np.outer(features, features)[np.triu_indices(len(features))]


def _compute_features(hu: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """Features of about unit scale, for arrays (z, y, x) on a refiner's grid.

    They describe the median density; the variation within the core, at the scale of voxels and of vessels; how
    much of it continues from slice to slice, as vessels do and noise does not; and the contrast with the rim.
    """
    mask = probability >= probability.max() / 2
    box = tuple(
        slice(max(side.start - margin, 0), side.stop + margin)
        for side, margin in zip(find_bounding_box(mask) or (), MARGIN_VOXELS, strict=True)
    )
    hu, mask = hu[box].clip(-200, 250), mask[box]
    depth = ndimage.uniform_filter(mask.astype(np.float32), CORE_SIZE_VOXELS, mode="constant")
    core_count = min(max(MIN_CORE_VOXEL_COUNT, int(0.35 * mask.sum())), depth.size)
    core = depth >= np.partition(depth, -core_count, axis=None)[-core_count]
    rim = (ndimage.maximum_filter(mask, RIM_SIZE_VOXELS) & ~mask) | mask.all()
    median_hu = np.median(hu[core])
    deviations = hu - median_hu
    # Only the core is averaged, so that the outline adds no variation.
    weights = ndimage.gaussian_filter(core.astype(np.float32), STRUCTURE_SIGMA_VOXELS) + 1e-6
    structure = ndimage.gaussian_filter(deviations * core, STRUCTURE_SIGMA_VOXELS) / weights
    noise = deviations - structure
    spreads = [
        np.ptp(np.quantile(values[core], limits))
        for values in (noise, structure)
        for limits in ((0.25, 0.75), (0.03, 0.97))
    ]
    return np.array(
        [
            median_hu / 40,
            *(np.log(np.add(spreads, 1)) - (2.5, 3.5, 2.5, 3.5)),
            *(3 * _compute_correlation(noise, core, axis) for axis in (0, 1)),
            *np.arcsinh(np.quantile(deviations[rim], (0.1, 0.5, 0.9)) / 30),
        ]
    )


def _compute_correlation(values: np.ndarray, region: np.ndarray, axis: int) -> float:
    """The correlation between the signs of neighboring `values` along `axis`, within `region`."""
    signs = np.moveaxis(np.sign(values) * region, axis, 0)
    products = signs[1:] * signs[:-1]
    return float(products.sum() / max(np.count_nonzero(products), 1))
