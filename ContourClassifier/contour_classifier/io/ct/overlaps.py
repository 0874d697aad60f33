"""Choosing one slice for each position, where a series has repeated slices or overlapping acquisitions."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ..dicom.elements import get_numbers, get_unsigned
from ..dicom.frames import SAME_POSITION_MM, Frame, group_heights
from .stored_values import iterate_stored_values

MAX_IMAGES_PER_POSITION = 1.9
"""A series with more images per position on average, not all identical, is several phases and not an overlap."""
EVEN_GAP_TOLERANCE_MM = 0.1


class Slice(NamedTuple):
    file: Path
    frame: Frame
    height_mm: float


def select_slices(slices: Sequence[Slice]) -> list[int]:
    """Return the indices of the `slices` to use, in ascending order of height."""
    heights = np.array([item.height_mm for item in slices])
    distinct_heights, position_indices = group_heights(heights)
    is_even = np.ptp(np.diff(distinct_heights)) <= EVEN_GAP_TOLERANCE_MM
    if is_even and len(distinct_heights) == len(slices):
        return heights.argsort().tolist()
    _check_single_phase(slices, position_indices)

    acquisitions = defaultdict(list)
    for index in sorted(range(len(slices)), key=lambda index: _get_instance_number(slices[index].frame)):
        acquisitions[_get_acquisition_number(slices[index].frame)].append(index)
    selected: dict[int, int] = {}
    is_covered = np.zeros(len(slices), bool)
    # Acquisitions that overlap off each other's grid would interleave, so the longer one covers the overlap.
    for members in sorted(acquisitions.values(), key=len, reverse=True):
        for index in members:
            if is_even or not is_covered[index]:
                selected.setdefault(position_indices[index], index)
        is_covered |= _find_covered_heights(heights, heights[members])
    return [index for _, index in sorted(selected.items())]


def _find_covered_heights(heights: np.ndarray, acquired_heights: np.ndarray) -> np.ndarray:
    """Return which `heights` lie between two consecutive slices of an acquisition, other than in a long gap."""
    acquired, _ = group_heights(acquired_heights)
    if len(acquired) < 2:
        return np.zeros(len(heights), bool)
    gaps = np.diff(acquired)
    is_short = np.concatenate([[False], gaps <= gaps.min() + EVEN_GAP_TOLERANCE_MM + SAME_POSITION_MM, [False]])
    return is_short[np.searchsorted(acquired, heights)]


def _check_single_phase(slices: Sequence[Slice], position_indices: np.ndarray) -> None:
    counts = np.bincount(position_indices)
    if counts.mean() <= MAX_IMAGES_PER_POSITION:
        return
    repeated = np.flatnonzero(counts[position_indices] > 1).tolist()
    checksums = defaultdict(set)
    for index, pixels in iterate_stored_values({index: slices[index][:2] for index in repeated}):
        checksums[position_indices[index]].add(hashlib.sha256(pixels.tobytes()).digest())
    if any(len(values) > 1 for values in checksums.values()):
        raise InputError("The CT series has several slices at one position, as a 4D scan does; export one phase.")


def _get_instance_number(frame: Frame) -> float:
    return get_numbers(frame.dataset, "InstanceNumber", 1, [0])[0]


def _get_acquisition_number(frame: Frame) -> float:
    frame_number = get_unsigned(frame.get_group("FrameContentSequence"), "FrameAcquisitionNumber", 0)
    return frame_number or get_numbers(frame.dataset, "AcquisitionNumber", 1, [0])[0]
