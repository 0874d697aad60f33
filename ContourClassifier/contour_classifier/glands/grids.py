"""Resampling between a scan's grid and the networks' grids, for both training and inference."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import SimpleITK as sitk

from ..geometry.reslice import get_box_corners
from ..io.grid import Volume, get_ijk_to_lps_mm, transform_points

AIR_HU = -1000.0
FWHM_PER_VOXEL = 0.7  # the width of the Gaussian that blurs as much as averaging over a voxel does
SIGMA_PER_FWHM = 0.425
SCAN_VOXEL_RANGE = (0.85, 1.35)  # a scan's voxels are used unchanged within these multiples of a network's voxel size

Vector: TypeAlias = Sequence[float] | np.ndarray  # noqa: UP040


def get_patient_spacing_mm(image: sitk.Image) -> np.ndarray:
    """The voxel size along the patient's x, y and z."""
    return np.square(np.reshape(image.GetDirection(), (3, 3))) @ image.GetSpacing()


def transform_indices_to_lps_mm(image: sitk.Image, indices_kji: np.ndarray) -> np.ndarray:
    return transform_points(indices_kji[..., ::-1], get_ijk_to_lps_mm(image))


def compute_corners_lps_mm(image: sitk.Image) -> np.ndarray:
    return transform_indices_to_lps_mm(image, get_box_corners(np.array([(0, 0, 0), image.GetSize()[::-1]]) - 0.5))


def compute_centroid_lps_mm(mask: sitk.Image) -> np.ndarray:
    return transform_indices_to_lps_mm(mask, np.argwhere(sitk.GetArrayViewFromImage(mask) >= 0.5).mean(axis=0))


def compute_voxel_cc(image: sitk.Image) -> float:
    return abs(float(np.linalg.det(get_ijk_to_lps_mm(image)[:3, :3]))) / 1000


def compute_volume_cc(mask: sitk.Image) -> float:
    return int(np.count_nonzero(sitk.GetArrayViewFromImage(mask))) * compute_voxel_cc(mask)


def create_image(array: np.ndarray, grid: sitk.Image) -> sitk.Image:
    """`array` with the origin, spacing and direction of `grid`. A fourth axis becomes the voxels' components."""
    image = sitk.GetImageFromArray(array, isVector=array.ndim == 4)
    image.SetOrigin(grid.GetOrigin())
    image.SetSpacing(grid.GetSpacing())
    image.SetDirection(grid.GetDirection())
    return image


def compute_grid_size(extent_mm: Vector, spacing_mm: Vector, multiples: Vector = (4, 4, 4)) -> np.ndarray:
    """The voxel counts along x, y and z that cover `extent_mm`, in the `multiples` that a U-Net can downsample."""
    return (np.ceil(np.divide(extent_mm, spacing_mm) / multiples - 0.01) * multiples).astype(int)


def create_grid(center_lps_mm: Vector, extent_mm: Vector, spacing_mm: Vector, mirrored: bool = False) -> sitk.Image:
    """An empty image along the patient's axes. If `mirrored`, it shows a right gland as a left one."""
    size = compute_grid_size(extent_mm, spacing_mm)
    signs = np.array([-1.0 if mirrored else 1.0, 1.0, 1.0])
    grid = sitk.Image(size.tolist(), sitk.sitkUInt8)
    grid.SetSpacing([float(step) for step in spacing_mm])
    grid.SetDirection(np.diag(signs).ravel().tolist())
    grid.SetOrigin((center_lps_mm - signs * spacing_mm * (size - 1) / 2).tolist())
    return grid


def select_spacing_mm(scan: sitk.Image, spacing_mm: Vector) -> np.ndarray:
    """`spacing_mm`, but the scan's own along each axis on which that is within `SCAN_VOXEL_RANGE` of it.

    Interpolation between voxels as large as a thin muscle would blur the edges on which the networks rely.
    """
    scan_mm, (low, high) = get_patient_spacing_mm(scan), np.outer(SCAN_VOXEL_RANGE, spacing_mm)
    return np.where((scan_mm >= low) & (scan_mm <= high), scan_mm, spacing_mm)


def create_aligned_grid(
    scan: sitk.Image, center_lps_mm: np.ndarray, size: np.ndarray, spacing_mm: np.ndarray, mirrored: bool
) -> sitk.Image:
    """A grid of `size` voxels, shifted onto the voxels of `scan` along each axis on which it has their spacing."""
    scan_mm = get_patient_spacing_mm(scan)
    voxel_corner = scan.GetOrigin() + (np.floor((center_lps_mm - scan.GetOrigin()) / scan_mm) + 0.5) * scan_mm
    center_lps_mm = np.where(spacing_mm == scan_mm, voxel_corner, center_lps_mm)
    return create_grid(center_lps_mm, size * spacing_mm, spacing_mm, mirrored)


def compute_index_range(image: sitk.Image, grid: sitk.Image) -> np.ndarray:
    """The first and last (i, j, k) of `image` that cover `grid`. They may lie outside the image."""
    indices = np.linalg.solve(get_ijk_to_lps_mm(image)[:3, :3], (compute_corners_lps_mm(grid) - image.GetOrigin()).T).T
    return np.array([np.floor(indices.min(axis=0)), np.ceil(indices.max(axis=0))], int)


def crop_to_grid(image: sitk.Image, grid: sitk.Image) -> sitk.Image:
    """The block of `image` that covers `grid`, or its nearest voxels if they do not overlap."""
    low, high = compute_index_range(image, grid).clip(0, np.array(image.GetSize()) - 1)
    return sitk.RegionOfInterest(image, (high - low + 1).tolist(), low.tolist())


def find_block_slices(block: sitk.Image, image: sitk.Image) -> tuple[slice, ...]:
    """The index ranges along k, j and i that `block` occupies in the grid of `image`, from which it was cropped."""
    return Volume(sitk.GetArrayViewFromImage(block), get_ijk_to_lps_mm(block)).find_box(get_ijk_to_lps_mm(image))


def blur_image(image: sitk.Image, resolution_mm: Vector) -> sitk.Image:
    """`image` without detail finer than `resolution_mm`, a full width at half maximum along the patient's axes."""
    target_mm = np.square(np.reshape(image.GetDirection(), (3, 3))).T @ resolution_mm
    variance = SIGMA_PER_FWHM**2 * np.maximum(target_mm**2 - np.square(image.GetSpacing()), 0)
    image = sitk.Cast(image, sitk.sitkFloat32)
    return sitk.DiscreteGaussian(image, variance.tolist()) if variance.any() else image


def downsample_image(image: sitk.Image, spacing_mm: float) -> sitk.Image:
    """`image` averaged over blocks about `spacing_mm` wide."""
    factors = np.clip(np.round(spacing_mm / np.array(image.GetSpacing())), 1, image.GetSize())
    return sitk.Cast(sitk.BinShrink(image, factors.astype(int).tolist()), sitk.sitkFloat32)


def sample_image(image: sitk.Image, grid: sitk.Image, background: float = 0.0) -> np.ndarray:
    """`image` interpolated linearly on `grid`, with `background` outside it."""
    sampled = sitk.Resample(image, grid, sitk.Transform(), sitk.sitkLinear, background, sitk.sitkFloat32)
    return np.nan_to_num(sitk.GetArrayFromImage(sampled), copy=False, nan=background)


def sample_hu(ct: sitk.Image, grid: sitk.Image) -> np.ndarray:
    return sample_image(ct, grid, AIR_HU)


def resample_channels(channels: np.ndarray, grid: sitk.Image, target_grid: sitk.Image) -> np.ndarray:
    """An array (channels, z, y, x) on `grid`, interpolated linearly on `target_grid`, with 0 outside `grid`."""
    image = create_image(np.moveaxis(channels, 0, -1), grid)
    resampled = sitk.GetArrayFromImage(sitk.Resample(image, target_grid, sitk.Transform(), sitk.sitkLinear))
    return np.moveaxis(resampled.reshape(*target_grid.GetSize()[::-1], -1), -1, 0)


def resample_labels(labels: sitk.Image, grid: sitk.Image) -> sitk.Image:
    """A mask or vote count on `grid`, by nearest neighbor."""
    return sitk.Resample(labels, grid, sitk.Transform(), sitk.sitkNearestNeighbor)
