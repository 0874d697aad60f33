"""Assigning each organ to at most one structure. In every array, the last column is the class "no organ"."""

from collections.abc import Sequence

import numpy as np

from .relations import is_duplicate
from .shape import ShapeFeatures

_ITERATION_COUNT = 20
_EPSILON = 1e-9


def find_originals(shapes: Sequence[ShapeFeatures], probabilities: np.ndarray) -> np.ndarray:
    """Return for each structure the index of its most probable duplicate, which is usually its own index."""
    best = probabilities.argmax(axis=1)
    originals = np.arange(len(shapes))
    for organ in np.unique(best[best != probabilities.shape[1] - 1]):
        first, *rest = sorted(np.flatnonzero(best == organ).tolist(), key=lambda index: -probabilities[index, organ])
        originals[[index for index in rest if is_duplicate(shapes[index], shapes[first])]] = first
    return originals


def compute_assignment_marginals(probabilities: np.ndarray) -> np.ndarray:
    """Return the probabilities under the constraint that an organ has at most one structure, by belief propagation.

    Two structures with equal odds for one organ get about half each, so neither is confident.
    """
    odds = probabilities[:, :-1] / (probabilities[:, -1:] + _EPSILON)
    availability = np.ones_like(odds)
    for _ in range(_ITERATION_COUNT):
        weighted_odds = odds * availability
        messages = odds / (1 + np.maximum(weighted_odds.sum(axis=1, keepdims=True) - weighted_odds, 0))
        availability = 1 / (1 + np.maximum(messages.sum(axis=0) - messages, 0))
    marginals = np.column_stack([odds * availability, np.ones(len(odds))])
    return marginals / marginals.sum(axis=1, keepdims=True)


def select_classes(marginals: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Return each structure's most probable class that no structure of higher probability has taken."""
    other = marginals.shape[1] - 1
    scores = np.column_stack([marginals[:, :-1], np.minimum(marginals[:, -1], probabilities[:, -1])])
    selected = np.full(len(marginals), other)
    is_available = np.ones(other + 1)
    for row in np.argsort(-scores.max(axis=1), kind="stable"):
        selected[row] = ((scores if is_available[scores[row].argmax()] else marginals)[row] * is_available).argmax()
        is_available[selected[row]] = selected[row] == other
    return selected
