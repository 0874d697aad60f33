"""The classifier's result for one structure. It depends on geometry alone, never on a name."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..anatomy.organs import CLASSES


@dataclass(frozen=True, eq=False)
class OrganPrediction:
    """The probabilities and the decision for one structure that has a volume."""

    organ: str | None
    """One of the model's organs, or None."""
    confidence: float
    """The calibrated probability that `organ` is correct; for None, that the structure is none of the organs."""
    is_confident: bool
    """Whether geometry alone is sufficient to rename to `organ`."""
    probabilities: dict[str, float]
    """The calibrated probability of each of `classes`."""
    slice_probabilities: np.ndarray = field(repr=False)
    """A row for each slice of the stack, inferior first, and a column for each of `classes`."""
    note: str = ""
    """Sentences for the user about a tied or overruled vote, a duplicate, or an undetermined side."""
    plausible_organs: frozenset[str] = frozenset()
    """The organs that a name may confirm."""
    excluded_organs: frozenset[str] = frozenset()
    """The organs that this contour cannot be. An organ that the model was not trained on is in neither set."""
    classes: tuple[str, ...] = field(default=CLASSES, repr=False)
    """The model's organs, then `OTHER`."""

    @property
    def slice_votes(self) -> list[str]:
        """The class that each slice voted for, inferior first."""
        return [self.classes[index] for index in self.slice_probabilities.argmax(axis=1)]

    @property
    def votes(self) -> dict[str, int]:
        """The slice count of each class that has a vote, in descending order."""
        return count_votes(self.slice_probabilities, self.classes)


def count_votes(slice_probabilities: np.ndarray, classes: Sequence[str]) -> dict[str, int]:
    counts = np.bincount(slice_probabilities.argmax(axis=1))
    return {classes[index]: int(counts[index]) for index in np.argsort(-counts, kind="stable") if counts[index]}
