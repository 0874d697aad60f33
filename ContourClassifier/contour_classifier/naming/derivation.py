"""Checking a structure that is derived from others in its set: by a margin, or by a subtraction."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..geometry import SliceStack
from ..geometry.stack import MAX_OCCUPANCY
from .contours import SPINAL_ORGANS, NamedContour
from .evidence import ContourEvidence
from .fit import get_contour_side
from .nomenclature import BOTH, split_side
from .parsed_name import ParsedName
from .targets import parse_target_name

MIN_MARGIN_MM = 0.6
MAX_PROTRUSION_MM = 1.0
MAX_SAMPLED_SLICES = 16
MIN_OVERLAP_FRACTION = 0.03


class Margin(NamedTuple):
    """A measured margin, and the side of the organ inside it."""

    margin_mm: float
    side: str


MeasuredSet = Sequence[tuple[NamedContour, ContourEvidence]]


def find_margin(outer: NamedContour, measured_set: MeasuredSet) -> Margin | None:
    """Return the margin of `outer` around the organ that its name states, or None if it encloses no such organ."""
    root = outer.parsed.root
    # Clinics call the canal "cord" too.
    roots = SPINAL_ORGANS if root in SPINAL_ORGANS else {root}
    candidates = [
        (
            (inner.root != root, bool(inner.parsed.extra_words)),
            Margin(margin_mm, get_contour_side(root, evidence) or inner.parsed.side),
        )
        for inner, evidence in measured_set
        if inner.root in roots
        and inner is not outer
        and (margin_mm := measure_margin_mm(outer.stack, inner.stack) or 0) >= MIN_MARGIN_MM
    ]
    return min(candidates)[1] if len({margin.side for _, margin in candidates}) == 1 else None


def measure_margin_mm(outer: SliceStack, inner: SliceStack) -> float | None:
    """Return the axial margin of `outer` around `inner`, or None if it does not enclose it.

    A margin of m moves the outline of a slice out by m in every direction. The result is the lower quartile over the
    slices that both have, because a cord's margin is often drawn over part of its length, or edited on some slices.
    """
    (outer_low, outer_high), (inner_low, inner_high) = outer.bounds_lps_mm, inner.bounds_lps_mm
    if ((inner_low > outer_high) | (inner_high < outer_low)).any():
        return None
    outer_indexes = outer.find_slice_index(inner.z_mm)
    inner_indexes = np.flatnonzero(outer_indexes >= 0)
    inner_indexes = inner_indexes[:: max(len(inner_indexes) // MAX_SAMPLED_SLICES, 1)]
    growths_mm = outer.support_mm[outer_indexes[inner_indexes]] - inner.support_mm[inner_indexes]
    growths_mm = growths_mm[~np.isnan(growths_mm[:, 0])]
    if not len(growths_mm) or np.median(growths_mm.min(axis=1)) < -MAX_PROTRUSION_MM:
        return None
    # A margin in three dimensions is wider in the axial plane wherever the organ tapers or runs obliquely.
    return float(np.quantile(growths_mm, 0.25))


def measure_remaining_overlap(difference: NamedContour, measured_set: MeasuredSet) -> float | None:
    """Return the fraction of the named overlap that `difference` still contains; None if the set lacks the subtrahend.

    The overlap is that of the subtrahend with the whole organ, or with `difference` filled if the set lacks the organ.
    Of several structures that the subtrahend may be, the one that was subtracted best counts.
    """
    parsed = difference.parsed
    subtrahends = [other.stack for other, _ in measured_set if _is_subtrahend(other.parsed, parsed.subtrahend)]
    organs = [
        other.stack
        for other, evidence in measured_set
        if other.root == parsed.root and parsed.side in (BOTH, "", get_contour_side(parsed.root, evidence))
    ]
    fractions = []
    for subtrahend in subtrahends:
        points_lps_mm = _sample_interior_points(subtrahend)
        remaining = _compute_mean_occupancy([difference.stack], points_lps_mm)
        max_overlap = min(difference.stack.volume_cc / subtrahend.volume_cc, 1)
        overlap = _compute_mean_occupancy([*organs, difference.stack], points_lps_mm) if organs else max_overlap
        if overlap >= MIN_OVERLAP_FRACTION * max_overlap:
            fractions.append(remaining / overlap)
    return min(fractions, default=0.0) if subtrahends else None


def _is_subtrahend(parsed: ParsedName, subtrahend: str) -> bool:
    if target := parse_target_name(subtrahend):
        return parsed.kind == "target" and (parsed.form or "").startswith(target.format_name())
    return parsed.is_plain and parsed.root == split_side(subtrahend)[0]


def _sample_interior_points(stack: SliceStack) -> np.ndarray:
    step = max(len(stack) // MAX_SAMPLED_SLICES, 1)
    occupancy = stack.occupancy[::step]
    slices, rows, columns = np.nonzero(occupancy > occupancy.max() // 2)
    x_mm, y_mm = stack.get_pixel_centers_mm(0), stack.get_pixel_centers_mm(1)
    return np.column_stack([x_mm[columns], y_mm[rows], stack.z_mm[::step][slices]])


def _compute_mean_occupancy(stacks: Sequence[SliceStack], points_lps_mm: np.ndarray) -> float:
    occupancy = np.max([stack.sample_occupancy(points_lps_mm) for stack in stacks], axis=0)
    return float(occupancy.mean() / MAX_OCCUPANCY)
