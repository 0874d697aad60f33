"""Selecting a reference frame, and the identified organs that position it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from ..geometry import SliceStack
from ..geometry.frames import FrameTransform, ReferenceFrame

FEATURES_PER_FRAME = 5


@dataclass(frozen=True)
class Anchor:
    """The structures that positioned the reference frame of one set."""

    kind: str
    """One of "brain", "eyes and brainstem", "other organs", "trunk organs" and "none"."""
    structure_ids: tuple[str, ...] = ()
    frame: str | None = None
    """The name of the frame, "head" or "trunk"; None if no organ positioned one."""


@dataclass(frozen=True, eq=False)
class AnchoredFrame:
    """A reference frame as `organs` position it in one patient."""

    name: str
    anchor_kind: str
    organs: tuple[str, ...]
    transform: FrameTransform


def select_frame(organs: Mapping[str, SliceStack], frames: Iterable[ReferenceFrame]) -> AnchoredFrame | None:
    """Position the first of `frames` that applies to `organs`, by the best anchor among them."""
    frame = next((frame for frame in frames if not frame.selecting_organs.isdisjoint(organs)), None)
    if frame is None:
        return None
    kind, names = next(
        (anchor for anchor in frame.preferred_anchors.items() if organs.keys() >= set(anchor[1])),
        (frame.default_anchor_kind, tuple(name for name in organs if name in frame.landmarks)),
    )
    return AnchoredFrame(frame.name, kind, names, frame.estimate_transform({name: organs[name] for name in names}))


def compute_position_features(coordinates: np.ndarray, is_in_frame: np.ndarray, lengths_mm: np.ndarray) -> np.ndarray:
    """Return the features that join each slice's image features.

    They are x, y, z, |x| and 1 for the slice's frame, zeros for each other frame, and the length of its structure.
    `coordinates` is (slices, 3) and `is_in_frame` is (slices, frames), with at most one True in a row.
    """
    position = np.column_stack([coordinates, np.abs(coordinates[:, 0]), np.ones(len(coordinates))])
    by_frame = (is_in_frame[:, :, None] * position[:, None]).reshape(len(position), -1)
    return np.column_stack([by_frame, np.log(lengths_mm / 30) / 2]).astype(np.float32)
