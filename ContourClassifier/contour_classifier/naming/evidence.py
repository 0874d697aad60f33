"""The measurements of a contour that a name is checked against, and their stored form."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .extents import Interval


@dataclass(frozen=True)
class ContourEvidence:
    """Everything that `find_conflict` needs, so that a name can be checked without the contour itself."""

    volume_cc: float
    organ: str | None = None
    is_confident: bool = False
    is_name_exchanged: bool = False
    """Whether the name of `organ` is on another contour of the set, for which that organ is not plausible."""
    plausible_organs: frozenset[str] = frozenset()
    undecided_organs: frozenset[str] = frozenset()
    """The model's classes that are neither plausible nor excluded."""
    unmodeled_organs: frozenset[str] = frozenset()
    """The organs that the model has no class for. An organ in none of the three sets is excluded."""
    side: str = ""
    """"L", "R", `BOTH`, or "" if the contour is on the midline or the set does not show its side."""
    lateral_mm: Interval | None = None
    height_mm: Interval | None = None
    """Bounds on the coordinates of `extents.csv`; None if the set has no landmark."""
    length_mm: float = 0.0
    is_hollow: bool = False
    is_outline: bool = False
    """Whether it is a solid volume around the rest of the set."""

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form that `from_dict` reads."""
        return {
            "volume_cc": self.volume_cc,
            "organ": self.organ,
            "confident": self.is_confident,
            "exchanged": self.is_name_exchanged,
            "plausible": sorted(self.plausible_organs),
            "undecided": sorted(self.undecided_organs),
            "unmodeled": sorted(self.unmodeled_organs),
            "side": self.side,
            "lateral_mm": self.lateral_mm and list(self.lateral_mm),
            "height_mm": self.height_mm and list(self.height_mm),
            "length_mm": self.length_mm,
            "hollow": self.is_hollow,
            "outline": self.is_outline,
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "ContourEvidence":
        """Restore the result of `to_dict`."""
        return cls(
            volume_cc=stored["volume_cc"],
            organ=stored["organ"],
            is_confident=stored["confident"],
            is_name_exchanged=stored["exchanged"],
            plausible_organs=frozenset(stored["plausible"]),
            undecided_organs=frozenset(stored["undecided"]),
            unmodeled_organs=frozenset(stored["unmodeled"]),
            side=stored["side"],
            lateral_mm=stored["lateral_mm"] and tuple(stored["lateral_mm"]),
            height_mm=stored["height_mm"] and tuple(stored["height_mm"]),
            length_mm=stored["length_mm"],
            is_hollow=stored["hollow"],
            is_outline=stored["outline"],
        )
