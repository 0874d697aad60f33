"""Random subsets of a sample's structures, as different clinics would contour them."""

import numpy as np

from ...anatomy.organs import CLASSES, OTHER
from ...classifier.spine import SPINAL_ORGANS

PADDING = -1
REPLACEMENT_PROBABILITY = 0.25
BOTH_SIDES_PROBABILITY = 0.6
WITH_PARENT_PROBABILITY = 0.9

_OTHER, _CORD, _CANAL = (CLASSES.index(name) for name in (OTHER, *SPINAL_ORGANS))
_LEFT_SIDES = np.array([CLASSES.index(name.removesuffix("_R") + "_L" * name.endswith("_R")) for name in CLASSES])


def sample_subsets(
    labels: np.ndarray, parents: np.ndarray, replaces: np.ndarray, sizes: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return a mask of at most `sizes[row]` structures in each row, with organs and others in any proportion.

    `labels`, `parents` and `replaces` have a row for each sample, filled up with `PADDING`. A subset never contains
    both an organ and a structure that replaces it.
    """
    rows = np.arange(len(labels))[:, None]
    ranks = rng.random(labels.shape)
    pair_ranks = rng.random((len(labels), len(CLASSES)))[rows, _LEFT_SIDES[labels]] + 0.1 * ranks
    organ_ranks = np.where(rng.random(rows.shape) < BOTH_SIDES_PROBABILITY, pair_ranks, ranks)
    ranks = np.where(labels == _OTHER, ranks * rng.lognormal(0.3, 1.1, rows.shape), organ_ranks)
    ranks[labels == _CANAL] *= 1.5

    is_replacement = (replaces >= 0) & (rng.random(labels.shape) < REPLACEMENT_PROBABILITY)
    is_replaced = np.zeros(labels.shape, bool)
    is_replaced[np.nonzero(is_replacement)[0], replaces[is_replacement]] = True
    ranks = np.where(is_replacement, ranks[rows, replaces], ranks)

    # A derived structure seldom exists without its organ, and a cord's margin alone looks like a wide cord.
    needs_parent = (rng.random(labels.shape) < WITH_PARENT_PROBABILITY) | np.isin(
        labels[rows, parents], (_CORD, _CANAL)
    )
    ranks = np.where((parents >= 0) & needs_parent, np.maximum(ranks, ranks[rows, parents] + 1e-6), ranks)

    is_removed = (labels == PADDING) | is_replaced | ((replaces >= 0) & ~is_replacement)
    is_removed |= (parents >= 0) & is_replaced[rows, parents]
    positions = np.argsort(np.argsort(np.where(is_removed, np.inf, ranks), axis=1), axis=1)
    return (positions < sizes[:, None]) & ~is_removed


def merge_single_spinal_labels(labels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Label the canal as the cord in each subset without one: there the diameter decides, not the network."""
    has_cord = ((labels == _CORD) & mask).any(axis=1, keepdims=True)
    return np.where((labels == _CANAL) & ~has_cord, _CORD, labels)
