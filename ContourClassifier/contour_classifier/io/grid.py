"""Voxel grids: their matrices, arrays on them, and the rasterization of a shape on another grid."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..geometry import SliceStack
from ..geometry.reslice import get_box_corners
from ..geometry.stack import MAX_OCCUPANCY, find_bounding_box

if TYPE_CHECKING:
    import SimpleITK as sitk

Box = tuple[slice, ...]
"""Index ranges along k, j and i."""


@dataclass(frozen=True, eq=False)
class Volume:
    """`voxels` indexed [k, j, i], and the 4 × 4 matrix from (i, j, k) to the center of a voxel."""

    voxels: np.ndarray
    ijk_to_lps_mm: np.ndarray

    @classmethod
    def from_image(cls, image: "sitk.Image") -> "Volume":
        """Return a copy of the bounding box of the nonzero voxels of `image`."""
        import SimpleITK as sitk

        return cls(sitk.GetArrayViewFromImage(image), get_ijk_to_lps_mm(image)).trim()

    @property
    def hull_lps_mm(self) -> np.ndarray:
        """The eight outer corners."""
        corners = get_box_corners(np.array([(0, 0, 0), self.voxels.shape[::-1]]) - 0.5)
        return transform_points(corners, self.ijk_to_lps_mm)

    def crop(self, box: Box | None) -> "Volume":
        """Return a view of `box`; None gives a volume without voxels."""
        box = box or (slice(0, 0),) * 3
        return Volume(self.voxels[box], compute_box_matrix(box, self.ijk_to_lps_mm))

    def trim(self) -> "Volume":
        """Return a copy of the bounding box of the nonzero voxels."""
        cropped = self.crop(find_bounding_box(self.voxels))
        return Volume(cropped.voxels.copy(), cropped.ijk_to_lps_mm)

    def find_box(self, ijk_to_lps_mm: np.ndarray) -> Box:
        """Return the box that this volume occupies in the grid `ijk_to_lps_mm`, from which it was cropped."""
        start_ijk = np.linalg.solve(ijk_to_lps_mm, self.ijk_to_lps_mm[:, 3]).round().astype(int).tolist()
        return tuple(
            slice(start, start + size) for start, size in zip(start_ijk[2::-1], self.voxels.shape, strict=True)
        )

    def to_image(self) -> "sitk.Image":
        """Return a SimpleITK copy; booleans become 0 and 1."""
        import SimpleITK as sitk

        image = sitk.GetImageFromArray(self.voxels.view(np.uint8) if self.voxels.dtype == bool else self.voxels)
        set_ijk_to_lps_mm(image, self.ijk_to_lps_mm)
        return image


def get_ijk_to_lps_mm(image: "sitk.Image") -> np.ndarray:
    """Return the 4 × 4 matrix from the index (i, j, k) of `image` to LPS millimeters."""
    matrix = np.eye(4)
    matrix[:3, :3] = (np.reshape(image.GetDirection(), (image.GetDimension(), -1)) * image.GetSpacing())[:3, :3]
    matrix[:3, 3] = image.GetOrigin()[:3]
    return matrix


def set_ijk_to_lps_mm(image: "sitk.Image", ijk_to_lps_mm: np.ndarray) -> None:
    """Set the origin, spacing and direction of `image` from the matrix `ijk_to_lps_mm`."""
    spacing = np.linalg.norm(ijk_to_lps_mm[:3, :3], axis=0)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((ijk_to_lps_mm[:3, :3] / spacing).ravel().tolist())
    image.SetOrigin(ijk_to_lps_mm[:3, 3].tolist())


def transform_points(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Apply the 4 × 4 affine `matrix` to `points`, whose last axis has three coordinates."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def compute_box_matrix(box: Box, ijk_to_lps_mm: np.ndarray) -> np.ndarray:
    """Return the matrix of the part `box` of the grid `ijk_to_lps_mm`."""
    matrix = ijk_to_lps_mm.copy()
    matrix[:, 3] = matrix @ [*(side.start for side in box[::-1]), 1]
    return matrix


def compute_voxel_box(points_lps_mm: np.ndarray, ijk_to_lps_mm: np.ndarray, shape: tuple[int, ...]) -> Box | None:
    """Return the voxels of a grid whose centers lie in the bounding box of `points_lps_mm`, or None."""
    kji = ((points_lps_mm - ijk_to_lps_mm[:3, 3]) @ np.linalg.inv(ijk_to_lps_mm[:3, :3]).T)[:, ::-1]
    starts, stops = np.ceil(kji.min(axis=0)).clip(0, shape), (np.floor(kji.max(axis=0)) + 1).clip(0, shape)
    if not (starts < stops).all():
        return None
    return tuple(slice(int(start), int(stop)) for start, stop in zip(starts, stops, strict=True))


def rasterize_geometry(
    geometry: Volume | SliceStack, ijk_to_lps_mm: np.ndarray, shape: tuple[int, ...]
) -> Volume | None:
    """Return the boolean mask of `geometry` in the box of a grid that it touches, or None if it lies outside.

    A voxel is inside if `geometry` is at least half full at its center.

    Parameters:
        geometry: A mask on any grid, nonzero inside, or a slice stack.
        ijk_to_lps_mm: The matrix of the grid.
        shape: The voxel counts of the grid along k, j and i.

    >>> cube = Volume(np.ones((2, 2, 2)), np.diag([2.0, 2, 2, 1]))
    >>> int(rasterize_geometry(cube, np.diag([2.0, 2, 2, 1]), (9, 9, 9)).voxels.sum())
    8
    """
    hull_lps_mm = geometry.hull_lps_mm if isinstance(geometry, Volume) else get_box_corners(geometry.bounds_lps_mm)
    box = compute_voxel_box(hull_lps_mm, ijk_to_lps_mm, shape)
    if box is None or (isinstance(geometry, Volume) and not geometry.voxels.size):
        return None
    matrix, box_shape = compute_box_matrix(box, ijk_to_lps_mm), tuple(side.stop - side.start for side in box)
    if isinstance(geometry, Volume):
        return Volume(_interpolate_mask(geometry, matrix, box_shape) >= 0.5, matrix)
    inside = np.empty(box_shape, bool)
    for index, k in enumerate(range(box[0].start, box[0].stop)):
        ijk = np.moveaxis(np.mgrid[k : k + 1, box[1], box[2]][::-1], 0, -1)[0]
        inside[index] = geometry.sample_occupancy(transform_points(ijk, ijk_to_lps_mm)) > MAX_OCCUPANCY / 2
    return Volume(inside, matrix)


def _interpolate_mask(mask: Volume, ijk_to_lps_mm: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    from scipy.ndimage import affine_transform

    to_mask = np.linalg.inv(mask.ijk_to_lps_mm) @ ijk_to_lps_mm
    inside = (mask.voxels != 0).view(np.uint8)
    return affine_transform(inside, to_mask[2::-1, 2::-1], to_mask[2::-1, 3], shape, np.float32, 1, "grid-constant")
