"""What the formats that store voxels have in common."""

from abc import abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from ...geometry import SliceStack, Structure, create_stack_from_mask
from ...geometry.structure import check_set_limits
from ..grid import Volume
from .base import StructureSetFormat

UNKNOWN_FRAME = "unknown"
"""The frame of reference of masks without orientation, whose positions are unrelated to those of other masks."""


@dataclass(frozen=True)
class Mask:
    """One structure as voxels. `volume` is None for a file that holds no mask."""

    id: str
    name: str
    volume: Volume | None
    has_orientation: bool = True
    frame_of_reference: str = ""

    def to_structure(self) -> Structure:
        stack = create_stack_from_mask(self.volume.voxels, self.volume.ijk_to_lps_mm) if self.volume else None
        frame = self.frame_of_reference if self.has_orientation else UNKNOWN_FRAME
        return Structure(self.id, self.name, stack, frame, has_orientation=self.has_orientation)


class MaskFormat(StructureSetFormat):
    """A format whose structures are masks."""

    @abstractmethod
    def iterate_masks(self, path: Path) -> Iterator[Mask]:
        """Yield every structure, in the order of the file."""

    def read_structures(self, path: Path) -> Iterator[Structure]:
        # All at once, so that a set over a limit is refused before any structure is classified.
        return iter(list(check_set_limits(mask.to_structure() for mask in self.iterate_masks(path))))

    def read_masks(self, path: Path, ids: Collection[str]) -> dict[str, Volume | SliceStack]:
        masks = (mask for mask in self.iterate_masks(path) if mask.id in ids)
        return {mask.id: mask.volume for mask in masks if mask.volume and mask.volume.voxels.any()}
