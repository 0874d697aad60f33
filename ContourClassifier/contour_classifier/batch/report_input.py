"""The state of a set after a run, as the report, the spellings table and the template matrix read it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

Category = Literal["swapped", "conflict", "lapsed", "review", "noncompliant", "rejected"]

CONFLICT_CATEGORIES = ("swapped", "conflict")


@dataclass(frozen=True, slots=True)
class StructureView:
    """One structure. The names are complete; the report redacts them."""

    key: str
    """Identifies the structure and its proposal in a decisions file."""
    id: str
    name: str
    output_name: str
    """The name in the copy; in a dry run, the name that it would get."""
    proposed_name: str | None
    reason: str
    status: str
    attention: str
    """A key of `result.ATTENTION`."""
    organ: str | None
    confidence: float
    votes: Mapping[str, int]
    volume_cc: float | None
    sketch: Mapping[str, Any]
    is_compliant: bool | None
    is_output_compliant: bool | None
    has_output_conflict: bool
    decision: str = ""
    """"accepted", "rejected", "lapsed", or "" if no person has decided."""

    @property
    def category(self) -> Category | None:
        """Why the report lists the structure, or None if it does not."""
        if self.decision == "rejected":
            return "rejected" if self.is_output_compliant is False else None
        if self.has_output_conflict:
            return "swapped" if self.attention == "swapped" and self.output_name == self.name else "conflict"
        if self.decision == "lapsed":
            return "lapsed"
        if self.status == "review" and not self.decision:
            return "review"
        return "noncompliant" if self.is_output_compliant is False else None

    @property
    def is_open_by_spelling(self) -> bool:
        """Whether the structure is open, and a decision on its spelling could close it."""
        return self.category in ("review", "noncompliant") and not self.decision


@dataclass(frozen=True, slots=True)
class SetView:
    """One structure set, or an input that was not processed."""

    id: str
    path: str
    structures: Sequence[StructureView] = ()
    error: str = ""
    """Free of patient identity."""
    is_failure: bool = True
    """False if `error` is only a notice, such as that the source of a copy is gone."""
    gland_rows: Sequence[Mapping[str, Any]] = ()
    """For each gland: name, flagged, reason, dice, hd95_mm, volume_cc, existing_volume_cc and picture (PNG bytes)."""
    identifiers: Collection[str] = ()
    """Words and numbers from the header that identify the patient."""
