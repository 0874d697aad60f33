"""The scores of a classification."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..classifier.spine import SPINAL_ORGANS
from ..result import StructureResult


@dataclass(frozen=True)
class Outcome:
    """One structure: its true organ, the predicted organ, and the name that it would get without review."""

    true_organ: str | None
    predicted_organ: str | None
    new_name: str | None = None
    is_single_spinal: bool = False
    """Whether it is a cord or a canal in a set that lacks the other."""

    @property
    def is_correct(self) -> bool:
        return self.predicted_organ in (SPINAL_ORGANS if self.is_single_spinal else (self.true_organ,))


def create_outcomes(entries: Iterable[StructureResult], true_organs: Sequence[str | None]) -> list[Outcome]:
    """Pair the results of one set with its ground truth."""
    has_both = set(SPINAL_ORGANS) <= set(true_organs)
    return [
        Outcome(
            organ,
            entry.organ,
            entry.proposed_name if entry.status == "rename" else None,
            organ in SPINAL_ORGANS and not has_both,
        )
        for entry, organ in zip(entries, true_organs, strict=True)
    ]


@dataclass(frozen=True)
class Proportion:
    count: int
    total: int

    @classmethod
    def from_flags(cls, flags: Iterable[bool]) -> "Proportion":
        values = list(flags)
        return cls(sum(values), len(values))

    @property
    def value(self) -> float:
        return self.count / self.total if self.total else float("nan")

    def __str__(self) -> str:
        return f"{self.value:.2%} ({self.count}/{self.total})" if self.total else "-"


@dataclass(frozen=True)
class Scores:
    accuracy: Proportion
    """Organs whose predicted organ is correct. Predicting no organ is an error."""
    per_organ: dict[str, Proportion]
    false_organs: Proportion
    """Structures that are no organ but are predicted to be one."""
    wrong_renames: Proportion
    """Structures of any kind that would be renamed incorrectly."""
    coverage: Proportion
    """Organs that would be renamed correctly, without single cords and canals."""

    @property
    def mean_per_class(self) -> float:
        return sum(accuracy.value for accuracy in self.per_organ.values()) / max(len(self.per_organ), 1)


def score_outcomes(outcomes: Sequence[Outcome]) -> Scores:
    """Compute the scores of `outcomes`.

    >>> str(score_outcomes([Outcome("Liver", "Liver"), Outcome("Spleen", None)]).accuracy)
    '50.00% (1/2)'
    """
    organs = [outcome for outcome in outcomes if outcome.true_organ]
    flags_by_organ = defaultdict(list)
    for outcome in organs:
        flags_by_organ[str(outcome.true_organ)].append(outcome.is_correct)
    return Scores(
        Proportion.from_flags(outcome.is_correct for outcome in organs),
        {organ: Proportion.from_flags(flags) for organ, flags in sorted(flags_by_organ.items())},
        Proportion.from_flags(not outcome.is_correct for outcome in outcomes if not outcome.true_organ),
        Proportion.from_flags(outcome.new_name not in (None, outcome.true_organ) for outcome in outcomes),
        Proportion.from_flags(o.new_name == o.true_organ for o in organs if not o.is_single_spinal),
    )
