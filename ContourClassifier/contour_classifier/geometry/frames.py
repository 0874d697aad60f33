"""Anatomical reference frames: coordinates that the identified organs position in the patient."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ..anatomy.organs import ORGAN_TABLE, Landmark, LandmarkPoint, Vector
from .stack import SliceStack

SCALE_RANGE = (0.7, 1.3)


@dataclass(frozen=True, eq=False)
class FrameTransform:
    """The origin and the unit lengths of a reference frame in one patient. The axes are the patient's."""

    origin_lps_mm: np.ndarray
    unit_mm: np.ndarray

    def transform_points(self, points_lps_mm: np.ndarray) -> np.ndarray:
        return (points_lps_mm - self.origin_lps_mm) / self.unit_mm


@dataclass(frozen=True, eq=False)
class ReferenceFrame:
    """The definition of a frame. `origin_lps_mm` is in the coordinates of `landmarks`."""

    name: str
    origin_lps_mm: Vector
    unit_mm: Vector
    landmarks: Mapping[str, Landmark]
    selecting_organs: frozenset[str]
    """The frame applies to a set that contains any of these organs."""
    default_anchor_kind: str
    """The anchor kind that is reported when all identified organs position the frame."""
    preferred_anchors: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Anchor kind → the organs that position the frame without the others, in order of preference."""
    scale_organ: str | None = None
    """The organ whose typical half size is `unit_mm`, and whose actual size scales the frame."""

    def estimate_transform(self, organs: Mapping[str, SliceStack]) -> FrameTransform:
        """Average the origins that the landmarks of `organs` imply, weighted by inverse variance.

        At least one of `organs` must have a landmark in this frame; the others are ignored.
        """
        pairs = [(self.landmarks[name], stack) for name, stack in organs.items() if name in self.landmarks]
        weights = 1 / np.square([landmark.spread_mm for landmark, _ in pairs], dtype=float)
        shifts = np.array([get_landmark_lps_mm(stack, mark.point) - mark.position_lps_mm for mark, stack in pairs])
        origin = self.origin_lps_mm + (weights * shifts).sum(axis=0) / weights.sum(axis=0)
        unit = np.array(self.unit_mm, float)
        if self.scale_organ and self.scale_organ in organs:
            # Scans often end below the vertex, so only width and depth measure the size.
            scale = (np.ptp(organs[self.scale_organ].bounds_lps_mm, axis=0) / 2 / unit)[:2].mean()
            unit *= np.clip(scale, *SCALE_RANGE)
        return FrameTransform(origin, unit)


def get_landmark_lps_mm(stack: SliceStack, point: LandmarkPoint) -> np.ndarray:
    """Return the center of mass of `stack`, or of its top or bottom slice."""
    return stack.center_lps_mm if point == "center" else stack.slice_centers_lps_mm[-1 if point == "top" else 0]


def _collect_landmarks(frame_name: str) -> dict[str, Landmark]:
    return {name: organ.landmarks[frame_name] for name, organ in ORGAN_TABLE.items() if frame_name in organ.landmarks}


DEFAULT_FRAMES = {
    "head": ReferenceFrame(
        name="head",
        origin_lps_mm=ORGAN_TABLE["Brain"].landmarks["head"].position_lps_mm,
        unit_mm=(67, 83, 70),
        landmarks=_collect_landmarks("head"),
        selecting_organs=frozenset(name for name, organ in ORGAN_TABLE.items() if organ.region == "head"),
        default_anchor_kind="other organs",
        preferred_anchors={"brain": ("Brain",), "eyes and brainstem": ("Eye_L", "Eye_R", "Brainstem")},
        scale_organ="Brain",
    ),
    "trunk": ReferenceFrame(
        name="trunk",
        origin_lps_mm=(0, -30, 0),
        unit_mm=(100, 100, 150),
        landmarks=_collect_landmarks("trunk"),
        selecting_organs=frozenset(_collect_landmarks("trunk")),
        default_anchor_kind="trunk organs",
    ),
}
"""The frames that training writes into a new model, in order of preference."""
