"""The common representation of every input: axial slices, cropped to the structure."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

MAX_PIXELS = 64
"""Slices are at most this many pixels a side, so a body costs no more per slice than a parotid."""

MAX_OCCUPANCY = 255
SINGLE_SLICE_THICKNESS_MM = 2.5
MAX_END_SLICE_MM = 3.0
MAX_BRIDGED_GAP_MM = 7.0
SUPPORT_DIRECTION_COUNT = 24


@dataclass(frozen=True, eq=False)
class SliceStack:
    """The non-empty axial slices of a structure, inferior first, in LPS millimetres.

    `occupancy[k, row, column]` is the fraction of a pixel inside the structure, 0 to `MAX_OCCUPANCY`. Columns run to
    the patient's left and rows to the back. `corner_mm` is the (x, y) of the outer corner of pixel (0, 0).
    """

    occupancy: np.ndarray
    z_mm: np.ndarray
    corner_mm: np.ndarray
    pixel_mm: np.ndarray

    def __len__(self) -> int:
        return len(self.z_mm)

    def get_pixel_centers_mm(self, axis: int) -> np.ndarray:
        """Return the x (axis 0) of each column, or the y (axis 1) of each row."""
        return self.corner_mm[axis] + (np.arange(self.occupancy.shape[2 - axis]) + 0.5) * self.pixel_mm[axis]

    @cached_property
    def slabs_mm(self) -> np.ndarray:
        """The lower and upper z that each slice represents.

        Neighbors meet halfway, across missing slices too; only a long gap splits the structure. Thickness
        comes from the positions alone, so a mask and its contours give the same slabs.
        """
        gaps = np.diff(self.z_mm)
        typical_gap = float(np.sort(gaps)[(len(gaps) - 1) // 2]) if len(gaps) else SINGLE_SLICE_THICKNESS_MM
        end = min(typical_gap, MAX_END_SLICE_MM) / 2
        half_gaps = np.where(gaps <= max(MAX_BRIDGED_GAP_MM, 2.2 * min(typical_gap, 5.0)), gaps / 2, end)
        return np.column_stack([self.z_mm - np.append(end, half_gaps), self.z_mm + np.append(half_gaps, end)])

    @cached_property
    def marginals_mm2(self) -> tuple[np.ndarray, np.ndarray]:
        """The area per slice and column, and per slice and row."""
        # These sums are exact in float32, where a matrix product is several times faster than `sum`.
        values, scale = self.occupancy.astype(np.float32), self.pixel_mm.prod() / MAX_OCCUPANCY
        row_ones, column_ones = (np.ones(count, np.float32) for count in values.shape[1:])
        return (row_ones @ values).astype(float) * scale, (values @ column_ones).astype(float) * scale

    @cached_property
    def areas_mm2(self) -> np.ndarray:
        return self.marginals_mm2[0].sum(axis=1)

    @cached_property
    def volumes_mm3(self) -> np.ndarray:
        return self.areas_mm2 * (self.slabs_mm[:, 1] - self.slabs_mm[:, 0])

    @cached_property
    def slice_centers_lps_mm(self) -> np.ndarray:
        """Each slice's center of mass."""
        x, y = (self.marginals_mm2[axis] @ self.get_pixel_centers_mm(axis) / self.areas_mm2 for axis in (0, 1))
        return np.column_stack([x, y, self.z_mm])

    @cached_property
    def center_lps_mm(self) -> np.ndarray:
        return self.volumes_mm3 @ self.slice_centers_lps_mm / self.volumes_mm3.sum()

    @cached_property
    def bounds_lps_mm(self) -> np.ndarray:
        """The lowest (row 0) and highest (row 1) x, y and z."""
        far = self.corner_mm + self.pixel_mm * self.occupancy.shape[:0:-1]
        return np.array([[*self.corner_mm, self.slabs_mm[0, 0]], [*far, self.slabs_mm[-1, 1]]])

    @cached_property
    def support_mm(self) -> np.ndarray:
        """How far each slice extends in evenly spaced axial directions; NaN if it has no pixel over half full."""
        angles = np.linspace(0, 2 * np.pi, SUPPORT_DIRECTION_COUNT, endpoint=False)
        is_inside, x_mm = self.occupancy > MAX_OCCUPANCY // 2, self.get_pixel_centers_mm(0)
        # Only the first and the last pixel of a row can be extreme.
        ends_mm = np.stack([x_mm[is_inside.argmax(axis=2)], x_mm[::-1][is_inside[..., ::-1].argmax(axis=2)]], axis=-1)
        ends_mm[~is_inside.any(axis=2)] = np.nan
        extents_mm = ends_mm[..., (np.cos(angles) > 0).astype(int)] * np.cos(angles)
        extents_mm += np.outer(self.get_pixel_centers_mm(1), np.sin(angles))
        return np.fmax.reduce(extents_mm, axis=1) + self.pixel_mm.mean() / 4

    @property
    def volume_cc(self) -> float:
        return float(self.volumes_mm3.sum() / 1000)

    @property
    def length_mm(self) -> float:
        return float(self.slabs_mm[-1, 1] - self.slabs_mm[0, 0])

    def find_slice_index(self, z_mm: np.ndarray) -> np.ndarray:
        """Return the index of the slice at each height, or -1 where there is none."""
        index = np.minimum(np.searchsorted(self.slabs_mm[:, 1], z_mm), len(self) - 1)
        return np.where((z_mm >= self.slabs_mm[index, 0]) & (z_mm <= self.slabs_mm[index, 1]), index, -1)

    def sample_occupancy(self, points_lps_mm: np.ndarray) -> np.ndarray:
        """Return the occupancy at each point of an array whose last axis is (x, y, z); 0 outside."""
        plane = self.find_slice_index(points_lps_mm[..., 2])
        column, row = (
            np.floor((points_lps_mm[..., axis] - self.corner_mm[axis]) / self.pixel_mm[axis]).astype(np.intp)
            for axis in (0, 1)
        )
        _, rows, columns = self.occupancy.shape
        inside = (plane >= 0) & (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
        return self.occupancy[plane * inside, row * inside, column * inside] * inside


def find_bounding_box(array: np.ndarray) -> tuple[slice, slice, slice] | None:
    """Return the smallest box around the non-zero elements of a 3D array, or None if there are none."""
    planes = np.flatnonzero(array.any(axis=(1, 2)))
    if not len(planes):
        return None
    depth = slice(planes[0], planes[-1] + 1)
    projection = np.asarray(array[depth].any(axis=0))
    rows, columns = np.flatnonzero(projection.any(axis=1)), np.flatnonzero(projection.any(axis=0))
    return depth, slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def create_trimmed_stack(
    occupancy: np.ndarray, z_mm: np.ndarray, corner_mm: np.ndarray, pixel_mm: np.ndarray
) -> SliceStack | None:
    """Return a stack without empty slices or margins, or None if `occupancy` is all zero."""
    box = find_bounding_box(occupancy)
    if box is None:
        return None
    depth, rows, columns = box
    filled = occupancy[box].any(axis=(1, 2))
    corner_mm = corner_mm + pixel_mm * (columns.start, rows.start)
    return SliceStack(occupancy[box][filled], z_mm[depth][filled], corner_mm, pixel_mm)
