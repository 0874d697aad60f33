"""The result of gland segmentation, and its stored JSON keys."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import SimpleITK as sitk

from ..errors import InputError
from ..tables import format_text_table
from . import grids
from .ensemble import get_majority_count
from .gland_types import Window
from .measurements import Measurements
from .quality_control import Status

FORMAT_VERSION = 1


class GlandWarning(UserWarning):
    """A gland was not found, or its contour needs review."""


def round_optional(value: float | None, digit_count: int) -> float | None:
    return None if value is None else round(value, digit_count)


@dataclass(frozen=True)
class Gland:
    """One gland. With the status `review` it has a contour, and `reason` says why that is doubtful."""

    name: str
    status: Status
    reason: str
    predicted_dice: float | None = None
    """The expected Dice against an observer's contour. None without a contour, or if the model is not calibrated."""
    window: Window | None = None
    measurements: Measurements | None = field(default=None, repr=False)
    """None if the gland was not located."""
    votes: sitk.Image | None = field(default=None, repr=False)
    """The vote count of each voxel, on a block of the CT's grid. None exactly when the status is `not found`."""

    @property
    def agreement(self) -> float | None:
        """From 0 to 1: the expected Dice between two masks sampled from the members' mean probability."""
        return self.measurements.agreement if self.measurements else None

    @property
    def volume_cc(self) -> float | None:
        """The volume at the majority cutoff."""
        return self.measurements.volume_cc if self.measurements and self.votes is not None else None

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "status": self.status,
            "reason": self.reason,
            "predicted_dice": round_optional(self.predicted_dice, 3),
            "agreement": round_optional(self.agreement, 3),
            "window": self.window and {"centre_hu": self.window.center_hu, "width_hu": self.window.width_hu},
            "volume_cc": round_optional(self.volume_cc, 1),
        }


@dataclass(frozen=True, repr=False)
class GlandResult:
    """An entry for each of the four glands. Changing the cutoff runs no network."""

    glands: dict[str, Gland]
    members: int
    """The size of the ensemble, and so the largest vote count."""
    ct_size: tuple[int, ...]
    ct_corner: sitk.Image
    """The CT's first voxel, which carries its origin, spacing and direction."""

    def __iter__(self) -> Iterator[Gland]:
        return iter(self.glands.values())

    def __getitem__(self, name: str) -> Gland:
        return self.glands[name]

    def __repr__(self) -> str:
        return self.format_table()

    def get_cropped_masks(self, cutoff: int | None = None) -> dict[str, sitk.Image]:
        """Like `masks`, but each mask lies on a small block of the CT's grid."""
        cutoff = get_majority_count(self.members) if cutoff is None else cutoff
        if not 1 <= cutoff <= self.members:
            raise InputError(f"The cut-off must be between 1 and {self.members} votes.")
        return {gland.name: gland.votes >= cutoff for gland in self if gland.votes is not None}

    def masks(self, cutoff: int | None = None) -> dict[str, sitk.Image]:
        """TG-263 name → mask on the CT's grid, for each gland that has a contour.

        Args:
            cutoff: The votes that a voxel needs; by default a majority.
        """
        return {name: self._expand_to_ct([mask]) for name, mask in self.get_cropped_masks(cutoff).items()}

    def vote_map(self) -> sitk.Image:
        """The uncertainty map: for each voxel of the CT, the number of members that vote for a gland."""
        return self._expand_to_ct([gland.votes for gland in self if gland.votes is not None])

    def to_dict(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, "members": self.members, "glands": [g.to_dict() for g in self]}

    def format_summary(self) -> str:
        """One line: how many glands have a contour, or why none has."""
        drawn_count = sum(gland.votes is not None for gland in self)
        if not drawn_count:
            return " ".join(["No gland was found.", *dict.fromkeys(gland.reason for gland in self)])
        review_count = sum(gland.status == "review" for gland in self)
        ending = f", {review_count} to review." if review_count else "."
        return f"{drawn_count} of {len(self.glands)} glands drawn{ending}"

    def format_table(self, width: int = 120) -> str:
        rows = [["Gland", "Status", "Volume", "Predicted Dice", "Agreement", "Window", "Reason"]]
        for gland in self:
            figures = [""] * 4
            if gland.votes is not None:
                dice = "" if gland.predicted_dice is None else f"{gland.predicted_dice:.2f}"
                figures = [f"{gland.volume_cc:.1f} cc", dice, f"{gland.agreement:.2f}", str(gland.window)]
            rows.append([gland.name, gland.status, *figures, gland.reason])
        return format_text_table(rows, width)

    def _expand_to_ct(self, blocks: list[sitk.Image]) -> sitk.Image:
        voxels = np.zeros(self.ct_size[::-1], np.uint8)
        for block in blocks:
            region = voxels[grids.find_block_slices(block, self.ct_corner)]
            np.maximum(region, sitk.GetArrayViewFromImage(block), out=region)
        return grids.create_image(voxels, self.ct_corner)
