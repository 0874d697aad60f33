"""Whether a contour fits the anatomy that a name states."""

from dataclasses import dataclass, replace
from typing import Literal

from ..anatomy.organs import ORGAN_TABLE
from .contours import NON_POSITIONAL_ROOTS, SPINAL_ORGANS
from .evidence import ContourEvidence
from .extents import Interval, get_extent
from .nomenclature import BOTH, OPPOSITE_SIDE, PAIRED_ROOTS, join_side, split_side
from .parsed_name import ParsedName

MAX_PRV_GROWTH_CM = 4.0
"""How much a margin may add to the edge of a cube with the organ's volume."""

_SIDE_TEXTS = {"L": "left", "R": "right"}


@dataclass(frozen=True)
class Fit:
    """The result of `assess_fit`. `undecided` means that geometry neither confirms nor excludes an organ."""

    level: Literal["fits", "undecided", "conflict"]
    reason: str = ""
    correction: ParsedName | None = None
    """For a conflict, the name that the contour does fit, if that is known."""
    is_side_swapped: bool = False


def get_contour_side(root: str, contour: ContourEvidence) -> str:
    """Return the side of `contour` if it is taken for `root`, or "" if that is unknown."""
    if root not in PAIRED_ROOTS or root in NON_POSITIONAL_ROOTS:
        return ""
    predicted_root, predicted_side = split_side(contour.organ or "")
    return contour.side or (predicted_side if predicted_root == root else "")


def assess_fit(parsed: ParsedName, contour: ContourEvidence) -> Fit:
    """Check the side that `parsed` states and the shape, size and position of its anatomy."""
    side_fit = _check_side(parsed, contour)
    if parsed.kind not in ("anatomy", "prv", "subtraction"):
        return side_fit or Fit("fits")
    # A swap is reported only if the corrected name fits, since otherwise the side is not what is wrong.
    fit = _check_anatomy(side_fit.correction if side_fit and side_fit.correction else parsed, contour)
    if side_fit and fit.level != "conflict":
        return side_fit
    return replace(fit, reason=f"The name says {parsed.anatomy_name}, but {fit.reason}") if fit.reason else fit


def _check_side(parsed: ParsedName, contour: ContourEvidence) -> Fit | None:
    side = get_contour_side(parsed.root, contour)
    if not side or not parsed.side or side == parsed.side:
        return None
    correction = replace(parsed, side=side)
    if side == OPPOSITE_SIDE.get(parsed.side):
        texts = _SIDE_TEXTS[parsed.side], _SIDE_TEXTS[side]
        reason = "Side swapped: the name says {}, but it lies on the patient's {}.".format(*texts)
        return Fit("conflict", reason, correction, is_side_swapped=True)
    if parsed.kind != "anatomy" or get_extent(parsed.root).lateral_mm[0] <= 0:
        return None
    if side == BOTH:
        return Fit("conflict", f"The name says {_SIDE_TEXTS[parsed.side]}, but it covers both sides.", correction)
    return Fit("conflict", f"The name says both sides, but it lies only on the {_SIDE_TEXTS[side]}.", correction)


def _check_anatomy(parsed: ParsedName, contour: ContourEvidence) -> Fit:
    """The reason of a conflict is a clause that follows "but"."""
    root, organ = parsed.root, contour.organ
    predicted_root, predicted_side = split_side(organ or "")
    names = {parsed.anatomy_name} if parsed.side else {join_side(root, side) for side in ("", "L", "R")}
    is_plausible = bool(names & contour.plausible_organs)
    if predicted_root == root or (is_plausible and {root, organ} <= SPINAL_ORGANS):
        return Fit("fits")
    if parsed.kind != "anatomy":  # a margin or a subtraction changes the shape, so only size and position count
        return Fit("conflict", mismatch) if (mismatch := _check_extent(parsed, contour)) else Fit("fits")
    if root == "Skin" and contour.is_outline:
        return Fit("conflict", "it is a solid outline of the patient.", ParsedName("anatomy", "Body"))
    resembled_roots = get_extent(root).resembled_roots
    is_other_organ = organ and predicted_root not in resembled_roots and "*" not in resembled_roots
    if is_other_organ and (contour.is_confident or contour.is_name_exchanged):
        return Fit("conflict", f"it looks like {organ}.", ParsedName("anatomy", predicted_root, predicted_side))
    if mismatch := _check_extent(parsed, contour):
        return Fit("conflict", mismatch)
    is_modeled = any(name in ORGAN_TABLE and name not in contour.unmodeled_organs for name in names)
    if is_plausible or not is_modeled or parsed.is_partial or (root == "Body" and contour.is_outline):
        return Fit("fits")
    if is_other_organ:
        return Fit("conflict", f"it looks more like {organ}.")
    if names & contour.undecided_organs:
        return Fit("undecided")
    return Fit("conflict", "its shape or position does not fit.")


def _check_extent(parsed: ParsedName, contour: ContourEvidence) -> str | None:
    extent = get_extent(parsed.root)
    min_volume_cc, max_volume_cc = extent.volume_cc
    member_count = 2 if parsed.root in PAIRED_ROOTS and parsed.side in ("", BOTH) else 1
    volume_text = f"{contour.volume_cc:.{0 if contour.volume_cc >= 10 else 2}f} cc"
    if parsed.kind == "prv":
        max_volume_cc = (max_volume_cc ** (1 / 3) + MAX_PRV_GROWTH_CM) ** 3
    if contour.volume_cc > max_volume_cc * member_count:
        return f"{volume_text} is too large for that."
    is_whole = parsed.kind != "subtraction" and not parsed.is_partial
    if contour.volume_cc < min_volume_cc and is_whole:
        return f"{volume_text} is too small for that."
    if parsed.root in ("Body", "External") and contour.is_hollow and is_whole:
        return "it is hollow."
    if direction := _compare_intervals(contour.height_mm, extent.height_mm):
        return f"it lies too far {'superior' if direction > 0 else 'inferior'} for that."
    if direction := _compare_intervals(contour.lateral_mm, extent.lateral_mm):
        return f"it lies too {'far from' if direction > 0 else 'close to'} the midline for that."
    return None


def _compare_intervals(measured: Interval | None, allowed: Interval) -> int:
    """Return 1 if `measured` is wholly above `allowed`, -1 if it is wholly below, and 0 otherwise."""
    return 0 if measured is None else (measured[0] > allowed[1]) - (measured[1] < allowed[0])
