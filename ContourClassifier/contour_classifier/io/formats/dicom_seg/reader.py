"""Assembling the frames of a DICOM Segmentation into one mask for each segment.

Frames come in any order, empty ones are omitted, and their gaps may be uneven, so each is located by its own position.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from pydicom.dataset import Dataset

from ....errors import InputError
from ....geometry import limits
from ....geometry.stack import MAX_BRIDGED_GAP_MM, SINGLE_SLICE_THICKNESS_MM
from ...dicom.elements import get_items, get_numbers, get_text, get_unsigned
from ...dicom.frames import Frame, PlaneGeometry, group_heights, list_frames, read_plane_geometry, read_positions_lps_mm
from ...dicom.pixels import iterate_pixels
from ...grid import Volume, compute_box_matrix
from ...volumes.labels import find_label_values, split_labels
from ...volumes.volume_file import MAX_VOXEL_COUNT
from ..masks import Mask

MIN_GAP_MM = 0.1
ON_GRID_TOLERANCE = 0.1
"""In units of the gap between planes."""


@dataclass(frozen=True)
class _Patch:
    """The bounding box of a segment in one frame, which fills `planes` of the grid from `row` and `column` on."""

    planes: range
    row: int
    column: int
    inside: np.ndarray


def get_segment_items(dataset: Dataset) -> dict[str, Dataset]:
    """Return the items of Segment Sequence by Segment Number, without the background of a label map."""
    sequence = get_items(dataset, "SegmentSequence")
    limits.check_count(len(sequence) - 1, limits.MAX_STRUCTURES, "structures in the set")
    items = {str(get_unsigned(item, "SegmentNumber")): item for item in sequence}
    if not items:
        raise InputError("The segmentation has no Segment Sequence, so it lists no segments.")
    if len(items) < len(sequence):
        raise InputError("Two segments have the same Segment Number, so their frames cannot be told apart.")
    items.pop(_get_background_id(dataset), None)
    return items


def iterate_segments(dataset: Dataset) -> Iterator[Mask]:
    """Yield the mask of each segment, in the order of Segment Sequence."""
    items, frames = get_segment_items(dataset), list_frames(dataset)
    geometry, positions_lps_mm = read_plane_geometry(frames), read_positions_lps_mm(frames)
    limits.check_count(len(frames) * math.prod(geometry.shape), 10 * MAX_VOXEL_COUNT, "pixels in the segmentation")
    offsets_mm = (positions_lps_mm - positions_lps_mm[0]) @ geometry.axes.T
    gap_mm, plane_ranges = _assign_planes(offsets_mm[:, 2], frames[0])
    pixel_offsets = np.rint(offsets_mm[:, :2] / geometry.pixel_mm).astype(int).tolist()  # nonzero with a tilted gantry

    patches = defaultdict(list)
    for frame, pixels in zip(frames, iterate_pixels(dataset, range(len(frames))), strict=True):
        for number, mask in _split_frame(frame, pixels):
            if mask.voxels.size:
                column, row = (mask.ijk_to_lps_mm[:2, 3].astype(int) + pixel_offsets[frame.index]).tolist()
                patches[str(number)].append(_Patch(plane_ranges[frame.index], row, column, mask.voxels[0]))
    patches.pop(_get_background_id(dataset), None)
    if unknown_numbers := patches.keys() - items.keys():
        raise InputError(f"The frames hold segment {min(unknown_numbers)}, which Segment Sequence does not list.")

    frame_of_reference = get_text(dataset, "FrameOfReferenceUID")
    for key, item in items.items():
        volume = _merge_patches(patches.pop(key), geometry, positions_lps_mm[0], gap_mm) if key in patches else None
        yield Mask(key, get_text(item, "SegmentLabel"), volume, frame_of_reference=frame_of_reference)


def _get_background_id(dataset: Dataset) -> str:
    """Return the Segment Number of the background of a label map, or "" for another Segmentation Type."""
    is_label_map = get_text(dataset, "SegmentationType") == "LABELMAP"
    return str(get_unsigned(dataset, "PixelPaddingValue", 0)) if is_label_map else ""


def _split_frame(frame: Frame, pixels: np.ndarray) -> Iterator[tuple[int, Volume]]:
    """Yield each segment number of `frame` with its cropped mask, whose matrix is in pixels."""
    segmentation_type = get_text(frame.dataset, "SegmentationType")
    if segmentation_type == "LABELMAP":
        padding_value = get_unsigned(frame.dataset, "PixelPaddingValue", 0)
        if padding_value and not pixels.all():
            yield 0, Volume(pixels[None] == 0, np.eye(4)).trim()
        volume = Volume(pixels[None], np.eye(4)).trim()
        values = find_label_values(volume.voxels)
        yield from zip(values.tolist(), split_labels(volume, values.tolist(), values), strict=True)
        return
    if segmentation_type == "FRACTIONAL":
        inside = pixels >= max(get_unsigned(frame.dataset, "MaximumFractionalValue") / 2, 1)
    elif segmentation_type == "BINARY":
        inside = pixels != 0
    else:
        raise InputError("The Segmentation Type is not BINARY, FRACTIONAL or LABELMAP.")
    number = get_unsigned(frame.get_group("SegmentIdentificationSequence"), "ReferencedSegmentNumber")
    yield number, Volume(inside[None], np.eye(4)).trim()


def _assign_planes(heights_mm: np.ndarray, first_frame: Frame) -> tuple[float, list[range]]:
    """Return the gap of a regular grid with plane 0 at height 0, and the planes that each frame fills."""
    distinct, indices = group_heights(heights_mm)
    gaps = np.diff(distinct)
    measures = first_frame.get_group("PixelMeasuresSequence")
    stated_gap = abs(get_numbers(measures, "SpacingBetweenSlices", 1, [0])[0])
    thickness_mm = stated_gap or get_numbers(measures, "SliceThickness", 1, [0])[0] or SINGLE_SLICE_THICKNESS_MM
    smallest_gap_mm = gaps.min(initial=np.inf)
    are_isolated = smallest_gap_mm > max(MAX_BRIDGED_GAP_MM, 1.5 * thickness_mm)
    # A stated gap that no two neighboring frames have would leave empty planes inside each segment.
    is_gap_used = are_isolated or smallest_gap_mm < 1.5 * stated_gap
    if stated_gap >= MIN_GAP_MM and is_gap_used and np.ptp((distinct / stated_gap + 0.5) % 1) <= ON_GRID_TOLERANCE:
        return stated_gap, [range(plane, plane + 1) for plane in np.rint(heights_mm / stated_gap).astype(int).tolist()]
    # The source slices are unevenly spaced, or the file does not say. A frame then reaches halfway to a near neighbor.
    gap_mm = max(thickness_mm if are_isolated else float(np.mean(gaps[gaps < smallest_gap_mm * 1.02])), MIN_GAP_MM)
    reach = np.where(gaps <= MAX_BRIDGED_GAP_MM, gaps, gap_mm) / 2
    starts = np.ceil((distinct - np.append(gap_mm / 2, reach)) / gap_mm - 1e-3).astype(int)
    stops = np.ceil((distinct + np.append(reach, gap_mm / 2)) / gap_mm - 1e-3).astype(int)
    return gap_mm, [range(starts[index], max(stops[index], starts[index] + 1)) for index in indices.tolist()]


def _merge_patches(patches: list[_Patch], geometry: PlaneGeometry, origin_lps_mm: np.ndarray, gap_mm: float) -> Volume:
    starts = np.array([(patch.planes.start, patch.row, patch.column) for patch in patches])
    stops = starts + [(len(patch.planes), *patch.inside.shape) for patch in patches]
    low, high = starts.min(axis=0), stops.max(axis=0)
    limits.check_count(math.prod((high - low).tolist()), MAX_VOXEL_COUNT, "voxels in one segment")
    voxels = np.zeros(high - low, bool)
    for patch, start, stop in zip(patches, starts - low, stops - low, strict=True):
        voxels[tuple(map(slice, start, stop))] |= patch.inside
    matrix = geometry.create_matrix(origin_lps_mm, gap_mm)
    return Volume(voxels, compute_box_matrix(tuple(map(slice, low, high)), matrix))
