"""Measuring each contour of one frame of reference: its size, its side, and its position among the landmarks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..anatomy.organs import ORGAN_TABLE
from ..classifier.prediction import OrganPrediction
from ..geometry import SliceStack, Structure
from .evidence import ContourEvidence
from .extents import Interval, get_extent
from .nomenclature import BOTH, PAIRED_ROOTS, split_side
from .parsed_name import ParsedName

MIDLINE_TOLERANCE_MM = 7.0
PAIR_TOLERANCE_MM = 12.0
OUTLINE_TOLERANCE_MM = 18.0
MIDLINE_DRIFT = 0.15
"""How much the tolerance grows per mm from a landmark, since patients lie rolled and bent."""
HEIGHT_DRIFT = 0.25
"""The same for heights, since patients differ in size."""
MIN_PAIR_SEPARATION_MM = 10.0
MIN_TRUNK_WIDTH_MM = 250.0
MIN_OUTLINE_VOLUME_CC = 500.0
MIN_SIDE_FRACTION = 0.2
MAX_HOLLOW_FILL_FRACTION = 0.35

OUTLINE_ROOTS = ("Body", "External", "Skin")
NON_POSITIONAL_ROOTS = ("Atrium", "Ventricle", "A_Coronary", "V_Brachioceph")
"""Their left and right do not say on which side of the midline they lie."""
SPINAL_ORGANS = frozenset({"SpinalCord", "SpinalCanal"})

_MIDLINE_ORGANS = SPINAL_ORGANS | {
    *("Brain", "Brainstem", "OpticChiasm", "Pituitary", "Bone_Mandible", "Larynx", "Trachea", "Prostate", "Rectum")
}


@dataclass(frozen=True)
class NamedContour:
    """A structure that has a volume, with what its name states and what geometry found."""

    structure: Structure
    stack: SliceStack
    parsed: ParsedName
    prediction: OrganPrediction

    @cached_property
    def confirmed_organ(self) -> str | None:
        """The predicted organ, if the name states its root, or if geometry is confident and the name is unknown."""
        organ, parsed = self.prediction.organ, self.parsed
        if organ and parsed.kind == "anatomy" and split_side(organ)[0] in (parsed.root, *parsed.alternatives):
            return None if parsed.is_partial else organ
        return organ if self.prediction.is_confident and parsed.kind in ("placeholder", "unknown") else None

    @cached_property
    def root(self) -> str:
        """The anatomy that the contour is taken for, or ""."""
        if organ := self.confirmed_organ:
            return split_side(organ)[0]
        return self.parsed.root if self.parsed.is_plain else ""


def measure_contours(contours: Sequence[NamedContour]) -> list[ContourEvidence]:
    """Return the evidence for each of `contours`, which share a frame of reference."""
    centers_lps_mm = np.array([contour.stack.center_lps_mm for contour in contours])
    midlines = _select_best_estimates(_estimate_midlines(contours, centers_lps_mm), len(contours))
    heights = _select_best_estimates(_estimate_heights(contours, centers_lps_mm), len(contours))
    pair_sides = _find_pair_sides(contours)
    has_cord_and_canal = {c.prediction.organ for c in contours if c.parsed.kind == "anatomy"} >= SPINAL_ORGANS
    misplaced_names = {c.parsed.organ for c in contours if c.parsed.organ not in c.prediction.plausible_organs} - {None}
    evidence = []
    for index, contour in enumerate(contours):
        stack, prediction = contour.stack, contour.prediction
        side, lateral_mm, height_mm = "", None, None
        if contour.structure.has_orientation:
            side, lateral_mm = _measure_laterality(stack, *midlines[index])
            predicted_side = split_side(prediction.organ or "")[1] if prediction.is_confident else ""
            side = side if side == BOTH else predicted_side or side or pair_sides.get(index, "")
            height_mm = _create_interval(*heights[index])
        plausible_organs = prediction.plausible_organs
        if has_cord_and_canal and prediction.organ in SPINAL_ORGANS:
            plausible_organs -= SPINAL_ORGANS - {prediction.organ}
        is_hollow = _compute_fill_fraction(stack) < MAX_HOLLOW_FILL_FRACTION
        evidence.append(
            ContourEvidence(
                volume_cc=round(stack.volume_cc, 4),
                organ=prediction.organ,
                is_confident=prediction.is_confident,
                is_name_exchanged=prediction.organ in misplaced_names,
                plausible_organs=plausible_organs,
                undecided_organs=frozenset(prediction.classes[:-1]) - plausible_organs - prediction.excluded_organs,
                unmodeled_organs=frozenset(ORGAN_TABLE).difference(prediction.classes),
                side=side,
                lateral_mm=lateral_mm,
                height_mm=height_mm,
                length_mm=round(stack.length_mm, 1),
                is_hollow=is_hollow,
                is_outline=not is_hollow and _is_around_set(stack, centers_lps_mm),
            )
        )
    return evidence


_Estimate = tuple[np.ndarray, np.ndarray, Sequence[int]]
"""A value and its tolerance for each contour, and the indexes of the contours that the estimate is taken from."""


def _select_best_estimates(estimates: Iterator[_Estimate], count: int) -> np.ndarray:
    """Return a row of (value, tolerance) for each contour. No contour is located by itself."""
    best = np.tile([0.0, np.inf], (count, 1))
    for values, tolerances, source_indexes in estimates:
        is_better = tolerances < best[:, 1]
        is_better[source_indexes] = False
        best[is_better] = np.column_stack([values, tolerances])[is_better]
    return best


def _create_interval(value: float, tolerance: float) -> Interval | None:
    return (round(float(value - tolerance), 1), round(float(value + tolerance), 1)) if tolerance < np.inf else None


def _compute_middle_half(interval: Interval) -> tuple[float, float]:
    """Return the center and the radius of the middle half of an extent, in which a normal organ lies."""
    return sum(interval) / 2, (interval[1] - interval[0]) / 4


def _estimate_heights(contours: Sequence[NamedContour], centers_lps_mm: np.ndarray) -> Iterator[_Estimate]:
    for index, contour in enumerate(contours):
        if contour.confirmed_organ and np.isfinite(interval := get_extent(contour.root).height_mm).all():
            height_mm, tolerance_mm = _compute_middle_half(interval)
            offsets_mm = centers_lps_mm[:, 2] - centers_lps_mm[index, 2]
            yield height_mm + offsets_mm, tolerance_mm + HEIGHT_DRIFT * np.abs(offsets_mm), [index]


def _estimate_midlines(contours: Sequence[NamedContour], centers_lps_mm: np.ndarray) -> Iterator[_Estimate]:
    def estimate_from_points(points_lps_mm: np.ndarray, tolerance_mm: float, indexes: list[int]) -> _Estimate:
        distances_mm = np.linalg.norm((centers_lps_mm - points_lps_mm)[:, 1:], axis=1)
        x_mm = np.broadcast_to(points_lps_mm[..., 0], len(contours))
        return x_mm, tolerance_mm + MIDLINE_DRIFT * distances_mm, indexes

    indexes_by_root = defaultdict(list)
    for index, contour in enumerate(contours):
        stack, root, side = contour.stack, contour.root, split_side(contour.confirmed_organ or "")[1]
        indexes_by_root[root].append(index)
        # The outline of one limb says nothing about the midline.
        is_trunk = root in OUTLINE_ROOTS and np.ptp(stack.bounds_lps_mm[:, 0]) >= MIN_TRUNK_WIDTH_MM
        if is_trunk or contour.confirmed_organ in _MIDLINE_ORGANS:
            nearest_slices = np.minimum(np.searchsorted(stack.z_mm, centers_lps_mm[:, 2]), len(stack) - 1)
            tolerance_mm = OUTLINE_TOLERANCE_MM if is_trunk else MIDLINE_TOLERANCE_MM
            yield estimate_from_points(stack.slice_centers_lps_mm[nearest_slices], tolerance_mm, [index])
        elif side and np.isfinite(interval := get_extent(root).lateral_mm).all():
            lateral_mm, tolerance_mm = _compute_middle_half(interval)
            point_lps_mm = centers_lps_mm[index] - (lateral_mm if side == "L" else -lateral_mm, 0, 0)
            yield estimate_from_points(point_lps_mm, tolerance_mm + MIDLINE_TOLERANCE_MM, [index])
    for root, indexes in indexes_by_root.items():
        if root in PAIRED_ROOTS and len(indexes) == 2 and (min_lateral_mm := get_extent(root).lateral_mm[0]) > 0:
            separation_mm = np.ptp(centers_lps_mm[indexes], axis=0)
            if separation_mm[0] >= 2 * max(min_lateral_mm, separation_mm[2]):
                yield estimate_from_points(centers_lps_mm[indexes].mean(axis=0), PAIR_TOLERANCE_MM, indexes)


def _measure_laterality(stack: SliceStack, midline_x_mm: float, tolerance_mm: float) -> tuple[str, Interval | None]:
    """Return the side of `stack`, and bounds on its mean distance from the midline."""
    fractions = stack.occupancy.sum(axis=(0, 1), dtype=float)
    fractions /= fractions.sum()
    if tolerance_mm == np.inf:
        # Without a landmark, only a sagittal gap between two similar parts shows that both sides are contoured.
        cumulative = np.cumsum(fractions)
        is_gap = (fractions == 0) & (np.minimum(cumulative, 1 - cumulative) >= MIN_SIDE_FRACTION)
        return BOTH if is_gap.sum() * stack.pixel_mm[0] >= MIN_PAIR_SEPARATION_MM else "", None
    offsets_mm = stack.get_pixel_centers_mm(0) - midline_x_mm
    lateral_mm = _create_interval(fractions @ np.abs(offsets_mm), tolerance_mm)
    left, right = fractions[offsets_mm > tolerance_mm].sum(), fractions[offsets_mm < -tolerance_mm].sum()
    if min(left, right) >= MIN_SIDE_FRACTION:
        return BOTH, lateral_mm
    is_one_sided = max(left, right) > 0.5 and fractions[offsets_mm * (left - right) < 0].sum() < MIN_SIDE_FRACTION / 2
    return ("L" if left > right else "R") if is_one_sided else "", lateral_mm


def _find_pair_sides(contours: Sequence[NamedContour]) -> dict[int, str]:
    """Of two contours that are named alike except for the side, the left one has the greater x."""
    pairs = defaultdict(list)
    for index, contour in enumerate(contours):
        if (parsed := contour.parsed).side in ("L", "R"):
            pairs[parsed.kind, parsed.root, parsed.extra_words, parsed.custom_text].append(index)
    sides: dict[int, str] = {}
    for indexes in pairs.values():
        if sorted(contours[index].parsed.side for index in indexes) == ["L", "R"]:
            (right_x, right), (left_x, left) = sorted((contours[i].stack.center_lps_mm[0], i) for i in indexes)
            if left_x - right_x > MIN_PAIR_SEPARATION_MM:
                sides |= {left: "L", right: "R"}
    return sides


def _compute_fill_fraction(stack: SliceStack) -> float:
    """Return how much of the span of each pixel row is occupied, on the middle slice."""
    occupancy = stack.occupancy[len(stack) // 2]
    is_occupied = occupancy > 0
    spans = np.maximum.accumulate(is_occupied, axis=1) & np.maximum.accumulate(is_occupied[:, ::-1], axis=1)[:, ::-1]
    return float(occupancy.sum() / occupancy.max() / spans.sum())


def _is_around_set(stack: SliceStack, centers_lps_mm: np.ndarray) -> bool:
    if stack.volume_cc < MIN_OUTLINE_VOLUME_CC:
        return False
    low, high = stack.bounds_lps_mm
    return bool(((low <= centers_lps_mm) & (centers_lps_mm <= high)).all(axis=1).mean() > 0.5)
