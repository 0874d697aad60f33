"""Sampling an image at translated, rotated and deformed positions."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import SimpleITK as sitk
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional

from ...glands.grids import AIR_HU
from ...io.grid import get_ijk_to_lps_mm

CPU = torch.device("cpu")
FAT_HU = -90.0


class ImageSampler:
    """An image that can be sampled at any points in the patient."""

    def __init__(self, image: sitk.Image, background: float = 0.0) -> None:
        self.background = background
        self.corner = image[:1, :1, :1]
        """The first voxel, which carries the origin, spacing and direction."""
        self.values = torch.from_numpy(sitk.GetArrayFromImage(image).astype(np.float32) - background)[None, None]
        size, axes_mm = np.array(image.GetSize()), get_ijk_to_lps_mm(image)[:3, :3]
        self.center_lps_mm = image.GetOrigin() + axes_mm @ (size - 1) / 2
        self._to_unit_cube = to_tensor(np.linalg.inv(axes_mm * size / 2).T)

    def sample_points(self, points_lps_mm: Tensor, nearest: bool = False) -> Tensor:
        """The values (1, z, y, x) at points (z, y, x, 3), by linear interpolation or from the nearest voxel."""
        grid = (points_lps_mm - to_tensor(self.center_lps_mm)) @ self._to_unit_cube
        mode = "nearest" if nearest else "bilinear"
        return functional.grid_sample(self.values, grid[None], mode, align_corners=False)[0] + self.background


def to_tensor(values: np.ndarray | Sequence, device: torch.device = CPU) -> Tensor:
    return torch.from_numpy(np.array(values, np.float32)).to(device, non_blocking=True)


@lru_cache(256)
def create_lattice_mm(size: tuple[int, ...], spacing_mm: tuple[float, ...], device: torch.device = CPU) -> Tensor:
    """The voxel centers (z, y, x, 3) of a grid around the origin."""
    x, y, z = ((torch.arange(count) - (count - 1) / 2) * step for count, step in zip(size, spacing_mm, strict=True))
    return torch.stack(torch.meshgrid(z, y, x, indexing="ij")[::-1], dim=-1).to(device)


def sample_pose_matrix(rng: np.random.Generator, degrees: float | np.ndarray, scale: float) -> np.ndarray:
    """A random rotation and scaling with these standard deviations. Heads nod more than they turn or tilt."""
    rotation = Rotation.from_rotvec(rng.normal(0, degrees, 3) * (1.3, 0.8, 0.8), degrees=True).as_matrix()
    return rotation * np.exp(rng.normal(0, scale) + rng.normal(0, scale / 1.5, 3))


def generate_smooth_noise(
    shape: Sequence[int], knot_count: int, channel_count: int = 1, device: torch.device = CPU
) -> Tensor:
    """A random field (channels, z, y, x) of about unit magnitude."""
    knots = torch.randn(1, channel_count, knot_count, knot_count, knot_count, device=device)
    if device == CPU:  # vectorized over the channels
        knots = knots.contiguous(memory_format=torch.channels_last_3d)
    return functional.interpolate(knots, tuple(shape), mode="trilinear", align_corners=True)[0]


def collapse_ellipsoid(offsets_mm: Tensor, radius_mm: float) -> Tensor:
    """Sampling positions that simulate surgery: the tissue around an ellipsoid closes in on its center."""
    x, y, z = (offsets_mm / radius_mm).unbind(dim=-1)
    squared = ((x / 0.75).square() + (y / 0.9).square() + (z / 1.2).square())[..., None]
    return offsets_mm * (1 + torch.exp(-squared / 4) / (squared + 0.05)).sqrt()


def truncate_scan(hu: Tensor, target: Tensor, rng: np.random.Generator) -> None:
    """End the scan above or below a random slice, in place."""
    slice_count = hu.shape[1]
    end = int(rng.integers(slice_count // 5, slice_count - slice_count // 5))
    outside = slice(end, None) if rng.random() < 0.5 else slice(end)
    hu[:, outside].fill_(AIR_HU)
    target[:, outside].zero_()
