"""A structure and a set of them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from . import limits
from .stack import SliceStack


@dataclass(frozen=True)
class Structure:
    """One ROI, segment or mask. `stack` is None when it is empty or not a volume."""

    id: str
    name: str
    stack: SliceStack | None
    frame_of_reference: str = ""
    interpreted_type: str = ""
    """RT ROI Interpreted Type, such as "GTV" or "ORGAN"; empty if the source states none."""
    has_orientation: bool = True
    """False if the source states no patient orientation, so that the coordinates do not determine a side."""
    is_point_or_line: bool = False
    """Whether `stack` is None because the ROI holds only points or open contours, as opposed to nothing."""


@dataclass(frozen=True)
class StructureSet:
    """Every structure of one input, in the input's order."""

    structures: tuple[Structure, ...]

    def __post_init__(self) -> None:
        list(check_set_limits(self))

    def __iter__(self) -> Iterator[Structure]:
        return iter(self.structures)

    def __len__(self) -> int:
        return len(self.structures)


def check_set_limits(structures: Iterable[Structure]) -> Iterator[Structure]:
    """Yield `structures`, and raise InputError as soon as their count or slice count exceeds its limit."""
    planes = 0
    for count, structure in enumerate(structures, start=1):
        planes += len(structure.stack or ())
        limits.check_count(count, limits.MAX_STRUCTURES, "structures in the set")
        limits.check_count(planes, limits.MAX_PLANES_PER_SET, "contoured slices in the set")
        yield structure
