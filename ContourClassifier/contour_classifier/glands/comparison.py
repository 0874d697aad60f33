"""Existing contours against the drawn glands."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import SimpleITK as sitk

from ..anatomy.organs import swap_side
from . import grids
from .gland_types import GLANDS
from .metrics import Overlap, compute_dice, measure_overlap, trim_mask
from .result import GlandResult, round_optional

if TYPE_CHECKING:
    from ..result import Result

MIN_DICE, MAX_HD95_MM = 0.65, 15.0
MIN_IDENTITY_DICE = 0.2  # a contour with this overlap outlines that gland, however poorly


@dataclass(frozen=True)
class Comparison:
    """One existing contour against one drawn gland."""

    name: str
    """The TG-263 name of the drawn gland."""
    overlap: Overlap | None
    """None if either contour is empty, which is always an outlier."""
    outlier: bool
    reason: str
    """It contains no text from the structure set."""
    is_side_swapped: bool = False
    """The existing contour is named for one side and lies on the other."""
    existing_mask: sitk.Image | None = field(default=None, repr=False)
    drawn_mask: sitk.Image | None = field(default=None, repr=False)
    structure_id: str | None = None
    structure_name: str | None = None

    @property
    def existing_volume_cc(self) -> float | None:
        return None if self.existing_mask is None else grids.compute_volume_cc(self.existing_mask)

    @property
    def drawn_volume_cc(self) -> float | None:
        return None if self.drawn_mask is None else grids.compute_volume_cc(self.drawn_mask)

    def to_dict(self) -> dict[str, Any]:
        overlap = self.overlap
        return {
            "name": self.name,
            "dice": overlap and round(overlap.dice, 3),
            "hausdorff_mm": overlap and round(overlap.hausdorff_mm, 3),
            "hd95_mm": overlap and round(overlap.hd95_mm, 3),
            "surface_dice": overlap and round(overlap.surface_dice, 3),
            "existing_volume_cc": round_optional(self.existing_volume_cc, 1),
            "drawn_volume_cc": round_optional(self.drawn_volume_cc, 1),
            "side_swapped": self.is_side_swapped,
            "outlier": self.outlier,
            "reason": self.reason,
        }


def compare(result: GlandResult, existing: Mapping[str, sitk.Image], cutoff: int | None = None) -> list[Comparison]:
    """Compare masks with the drawn glands of the same names.

    Args:
        result: The result of `find_glands`.
        existing: TG-263 name → mask, on any grid. Names of other organs are ignored.
        cutoff: The votes that a voxel of a drawn gland needs; by default a majority.

    Example:
        >>> from contour_classifier.glands import find_glands
        >>> air = sitk.Image(64, 64, 64, sitk.sitkInt16) - 1000
        >>> [(each.name, each.outlier) for each in compare(find_glands(air), {"Parotid_L": air < 0})]
        [('Parotid_L', True)]
    """
    drawn = result.get_cropped_masks(cutoff)
    return [_compare_mask(result, drawn, name, name, mask) for name, mask in existing.items() if name in GLANDS]


def check_contours(
    result: GlandResult,
    classified: "Result",
    read_masks: Callable[[Collection[str]], Mapping[str, sitk.Image]],
    cutoff: int | None = None,
) -> list[Comparison]:
    """Compare each gland contour of a structure set with the drawn gland.

    A contour counts as a gland by its geometry or else by its name, since one that is too poor to be recognized needs
    the check most.

    Args:
        result: The result of `find_glands`.
        classified: The result of `classify` for the structure set.
        read_masks: Returns structure id → mask, on any grid, for the given ids.
        cutoff: The votes that a voxel of a drawn gland needs; by default a majority.
    """
    from ..naming import read_name

    named = {entry.id: read_name(entry.name).organ for entry in classified if entry.prediction}
    entries = [entry for entry in classified if entry.organ in GLANDS or named.get(entry.id) in GLANDS]
    drawn, masks = result.get_cropped_masks(cutoff), read_masks([entry.id for entry in entries])
    comparisons = []
    for entry in entries:
        name = str(entry.organ if entry.organ in GLANDS else named[entry.id])
        name = _identify_gland(masks[entry.id], drawn) or name
        comparison = _compare_mask(result, drawn, name, named[entry.id], masks[entry.id])
        comparisons.append(replace(comparison, structure_id=entry.id, structure_name=entry.name))
    return comparisons


def select_worst_comparisons(comparisons: Sequence[Comparison]) -> dict[str, Comparison]:
    """Gland name → its comparison. Of several contours of one gland, an outlier and then the lowest Dice is chosen."""
    ranked = sorted(comparisons, key=lambda each: (each.outlier, -(each.overlap.dice if each.overlap else 0)))
    return {comparison.name: comparison for comparison in ranked}


def _identify_gland(mask: sitk.Image, drawn: Mapping[str, sitk.Image]) -> str | None:
    """The drawn gland that `mask` outlines, if any."""
    trimmed = trim_mask(mask)
    dices = {name: compute_dice(other, trimmed) for name, other in drawn.items()} if trimmed is not None else {}
    return max((name for name in dices if dices[name] >= MIN_IDENTITY_DICE), key=dices.__getitem__, default=None)


def _compare_mask(
    result: GlandResult, drawn: Mapping[str, sitk.Image], name: str, named_organ: str | None, mask: sitk.Image
) -> Comparison:
    """Compare `mask` with the drawn gland `name`. `named_organ` is the organ that the name of `mask` denotes."""
    overlap = measure_overlap(drawn[name], mask) if name in drawn else None
    outlined = _identify_gland(mask, drawn) or name
    is_swapped, is_outlier = named_organ == swap_side(outlined), True
    if is_swapped:
        reason = f"The sides are swapped: it is named as {named_organ}, but outlines {outlined}."
    elif named_organ not in (None, outlined):
        reason = f"It is named as {named_organ}, but outlines {outlined}."
    elif name not in drawn:
        reason = f"It could not be checked. {result[name].reason}"
    elif overlap is None:
        reason = "It could not be checked: one of the contours is empty on this CT."
    elif overlap.dice >= MIN_DICE and overlap.hd95_mm <= MAX_HD95_MM:
        reason, is_outlier = "The contours differ no more than usual.", False
    else:
        note = " The drawn one is in doubt too." if result[name].status == "review" else ""
        reason = f"The contours differ more than usual; look at both.{note}"
    return Comparison(name, overlap, is_outlier, reason, is_swapped, trim_mask(mask), drawn.get(name))
