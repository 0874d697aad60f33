"""The position and geometry of each frame of a single-frame or multi-frame image."""

from dataclasses import dataclass

import numpy as np
from pydicom.dataset import Dataset

from ...errors import InputError
from ...geometry import limits
from .elements import get_items, get_numbers, get_unsigned

SAME_POSITION_MM = 0.01
MAX_FRAME_COUNT = 100_000


@dataclass(frozen=True)
class Frame:
    """Frame `index` of `dataset`, and its functional groups from the most to the least specific."""

    dataset: Dataset
    index: int
    groups: tuple[Dataset, ...]

    def get_group(self, keyword: str) -> Dataset:
        """Return the item of the functional group `keyword`; a single-frame image has those elements at top level."""
        return next((items[0] for group in self.groups if (items := get_items(group, keyword))), self.dataset)

    def get_position_lps_mm(self) -> list[float]:
        return get_numbers(self.get_group("PlanePositionSequence"), "ImagePositionPatient", 3)


@dataclass(frozen=True, eq=False)
class PlaneGeometry:
    """What parallel frames have in common."""

    axes: np.ndarray
    """Unit vectors as rows: along a row, along a column, and the normal."""
    pixel_mm: tuple[float, float]
    """Along a row and along a column."""
    shape: tuple[int, int]
    """The numbers of rows and columns."""

    def create_matrix(self, origin_lps_mm: np.ndarray, gap_mm: float) -> np.ndarray:
        """Return the matrix of a grid whose first voxel is at `origin_lps_mm`, with planes `gap_mm` apart."""
        matrix = np.eye(4)
        matrix[:3, :3] = self.axes.T * (*self.pixel_mm, gap_mm)
        matrix[:3, 3] = origin_lps_mm
        return matrix


def count_frames(dataset: Dataset) -> int:
    """Return the Number of Frames of `dataset`, after checking it against the limit."""
    frame_count = int(get_numbers(dataset, "NumberOfFrames", 1, [1])[0])
    limits.check_count(frame_count, MAX_FRAME_COUNT, "frames in the file")
    return frame_count


def list_frames(dataset: Dataset) -> list[Frame]:
    """Return the frames of `dataset`."""
    frame_count = count_frames(dataset)
    shared = tuple(get_items(dataset, "SharedFunctionalGroupsSequence"))
    groups = [(item, *shared) for item in get_items(dataset, "PerFrameFunctionalGroupsSequence")] or [shared]
    if len(groups) != frame_count:
        raise InputError(f"The DICOM file states {frame_count} frames, but describes {len(groups)}.")
    return [Frame(dataset, index, frame_groups) for index, frame_groups in enumerate(groups)]


def read_plane_geometry(frames: list[Frame]) -> PlaneGeometry:
    """Return the geometry that all `frames` share, or raise `InputError` if they differ."""
    sources = {}  # Most frames share their groups, which are then parsed once.
    for frame in frames:
        orientation, measures = frame.get_group("PlaneOrientationSequence"), frame.get_group("PixelMeasuresSequence")
        sources[id(orientation), id(measures)] = orientation, measures, frame.dataset
    values = np.array(
        [
            get_numbers(orientation, "ImageOrientationPatient", 6)
            + get_numbers(measures, "PixelSpacing", 2)
            + [get_unsigned(dataset, "Rows"), get_unsigned(dataset, "Columns")]
            for orientation, measures, dataset in sources.values()
        ]
    ).clip(-limits.MAX_COORDINATE_MM, limits.MAX_COORDINATE_MM)
    if not np.allclose(values, values[0], atol=1e-3):
        raise InputError("The slices differ in size, pixel spacing or orientation.")
    axes = np.array([values[0, :3], values[0, 3:6], np.cross(values[0, :3], values[0, 3:6])])
    if not np.allclose(axes @ axes.T, np.eye(3), atol=1e-2):
        raise InputError("The Image Orientation (Patient) of the slices is not two perpendicular unit vectors.")
    row_gap_mm, column_gap_mm, row_count, column_count = values[0, 6:].tolist()
    if values[0, 6:].min() < 1e-4:
        raise InputError("The Pixel Spacing, Rows or Columns of the slices are not positive.")
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    return PlaneGeometry(axes, (column_gap_mm, row_gap_mm), (int(row_count), int(column_count)))


def read_positions_lps_mm(frames: list[Frame]) -> np.ndarray:
    """Return the center of the first pixel of each of `frames`."""
    positions = np.array([frame.get_position_lps_mm() for frame in frames])
    if np.abs(positions).max() > limits.MAX_COORDINATE_MM or np.ptp(positions, axis=0).max() > limits.MAX_EXTENT_MM:
        raise InputError(
            f"The slices are over {limits.MAX_EXTENT_MM / 1000:g} m apart, "
            f"or over {limits.MAX_COORDINATE_MM / 1000:g} m from the origin."
        )
    return positions


def group_heights(heights_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct `heights_mm` in ascending order, and for each height the index of its distinct height."""
    ordered = np.sort(heights_mm)
    distinct = ordered[np.diff(ordered, prepend=-np.inf) >= SAME_POSITION_MM]
    return distinct, np.searchsorted(distinct, heights_mm, "right") - 1
