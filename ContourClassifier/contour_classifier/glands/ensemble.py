"""Votes and statistics from the members' probabilities."""

import numpy as np
import SimpleITK as sitk

from . import grids


def count_votes(probabilities: np.ndarray, grid: sitk.Image, ct: sitk.Image, vote_probability: float) -> sitk.Image:
    """The number of members that vote for each voxel, on the block of `ct` that covers `grid`.

    `probabilities` (members, z, y, x) are interpolated before thresholding, so the outline is as smooth as `ct` allows.
    """
    block = grids.crop_to_grid(ct, grid)
    is_vote = grids.resample_channels(probabilities, grid, block) >= vote_probability
    return grids.create_image(is_vote.sum(axis=0, dtype=np.uint8), block)


def get_majority_count(member_count: int) -> int:
    return member_count // 2 + 1


def remove_islands(probabilities: np.ndarray, vote_probability: float) -> np.ndarray:
    """Zero all connected components of the members' union except the one with the largest total probability."""
    union = (probabilities.max(axis=0) >= vote_probability).view(np.uint8)
    labels = sitk.GetArrayFromImage(sitk.ConnectedComponent(sitk.GetImageFromArray(union)))
    totals = np.bincount(labels.ravel(), probabilities.mean(axis=0).ravel())[1:]
    if len(totals) < 2:
        return probabilities
    return probabilities * np.isin(labels, (0, int(totals.argmax()) + 1))


def compute_agreement(probability: np.ndarray) -> float:
    """The expected Dice between two masks sampled from `probability`.

    For the members' mean, it falls both where they differ and where each is uncertain.
    """
    return float(np.square(probability).sum() / max(probability.sum(), 1))


def compute_median_hu(hu: np.ndarray, probability: np.ndarray) -> float:
    """The median HU of the most probable voxels, however low their probability is."""
    return float(np.median(hu[probability >= probability.max() / 2]))
