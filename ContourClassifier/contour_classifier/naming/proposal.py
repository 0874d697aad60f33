"""The input and the output of the naming rules."""

from dataclasses import dataclass
from typing import Literal

from .derivation import Margin
from .evidence import ContourEvidence
from .fit import Fit
from .parsed_name import ParsedName
from .profile import Profile

Status = Literal["rename", "compliant", "review", "keep", "skipped"]


@dataclass(frozen=True)
class Proposal:
    """What to do with one structure. `reason` never quotes the structure's name, which may identify the patient."""

    status: Status
    name: str | None
    reason: str
    side_swapped: bool = False
    conflict: bool = False


@dataclass(frozen=True)
class NamingContext:
    """What is known about one structure that has a volume."""

    name: str
    parsed: ParsedName
    contour: ContourEvidence
    profile: Profile
    interpreted_type: str = ""
    margin: Margin | None = None
    remaining_overlap: float | None = None
    """For a subtraction, the result of `measure_remaining_overlap`."""
    may_be_mirrored: bool = False
    """Whether so many sides in the set are swapped that no side is taken from geometry by default."""

    def create_proposal(self, standard_name: str, reason: str, *, is_certain: bool) -> Proposal:
        """Propose `standard_name` by default or for review, unless the structure has that name."""
        name = self.profile.get_output_name(standard_name)
        if name == self.name:
            return Proposal("compliant", name, reason) if self.parsed.kind == "anatomy" else propose_no_change(reason)
        return Proposal("rename" if is_certain or self.parsed.is_from_profile else "review", name, reason)

    def create_conflict(self, fit: Fit) -> Proposal:
        """Propose the corrected name if there is one, and otherwise the stated one, so that the contour is reviewed."""
        name = (fit.correction and fit.correction.format_name()) or self.parsed.format_name()
        name = self.profile.get_output_name(name) if name else self.name
        return Proposal("review", name, fit.reason, side_swapped=fit.is_side_swapped, conflict=True)


def propose_no_change(reason: str) -> Proposal:
    """Return a proposal with the status `keep`."""
    return Proposal("keep", None, reason)
