"""The coarse members' training crops, with the augmentations of van Rooij et al. and ours."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk
import torch
from scipy.spatial.transform import Rotation

from ...glands import grids
from ...glands.config import GlandConfig, ModelConfig
from ...glands.crop import create_member_grid
from ...glands.gland_types import GlandType, Window, is_right
from .losses import LOSSES
from .stages import Pair, TrainingTask, create_coarse_task
from .warp import (
    FAT_HU,
    ImageSampler,
    collapse_ellipsoid,
    create_lattice_mm,
    generate_smooth_noise,
    sample_pose_matrix,
    to_tensor,
    truncate_scan,
)

CENTER_JITTER_MM = 3.5
REMOVAL_PROBABILITY, TRUNCATION_PROBABILITY = 0.04, 0.08
INTERPOLATION_PROBABILITY = 0.15  # other crops take the nearest voxel, and stay as sharp as the scan


@dataclass(frozen=True)
class Example:
    """One gland of one scan, as one observer or a model drew it."""

    patient: str
    name: str
    ct: ImageSampler
    label: ImageSampler | None
    """None if the gland has been removed."""
    center_lps_mm: np.ndarray
    weight: float = 1.0


def create_label_sampler(mask: sitk.Image, ct: sitk.Image, resolution_mm: grids.Vector) -> ImageSampler:
    """The fraction of each voxel of `ct` that `mask` fills."""
    blur_mm = np.maximum(resolution_mm, grids.FWHM_PER_VOXEL * grids.get_patient_spacing_mm(ct))
    padded = sitk.ConstantPad(mask, [4] * 3, [4] * 3)
    return ImageSampler(sitk.Resample(grids.blur_image(padded, blur_mm), grids.crop_to_grid(ct, padded)))


@dataclass(frozen=True)
class CropGenerator:
    """Turns examples of one gland type into network inputs and targets."""

    gland_type: GlandType
    config: ModelConfig
    augmentation: str = "full"
    loss: str = "sdc"

    @property
    def gland_config(self) -> GlandConfig:
        return self.config.get_gland_config(self.gland_type)

    def create_task(self, training: Sequence[Example], validation: Sequence[Example]) -> TrainingTask:
        """Each gland is sampled by its weight, however many observers contoured it."""
        observer_counts = Counter((example.patient, example.name) for example in training)
        weights = np.array([each.weight / observer_counts[each.patient, each.name] for each in training])
        return create_coarse_task(
            lambda rng: self.create_augmented_crop(training[rng.choice(len(training), p=weights / weights.sum())], rng),
            [self.create_validation_crop(example) for example in validation],
            LOSSES[self.loss],
            dilation=max(round(3.5 / self.config.spacing_mm[0]), 1),
        )

    def create_grid(self, example: Example) -> sitk.Image:
        return create_member_grid(example.ct.corner, example.name, example.center_lps_mm, self.config)

    def create_validation_crop(self, example: Example) -> Pair:
        hu, label = _sample_example(*self._align_to_grid(example))
        return _normalize_hu(hu, self.gland_config.base_window), label

    def create_augmented_crop(self, example: Example, rng: np.random.Generator) -> Pair:
        shifted = replace(example, center_lps_mm=example.center_lps_mm + rng.normal(0, CENTER_JITTER_MM, 3))
        example, offsets_mm = self._align_to_grid(shifted)
        if self.augmentation == "full":
            return self._augment_fully(example, offsets_mm, rng)
        augmentation = self.augmentation if rng.random() < 0.5 else "none"  # the paper keeps the original cases too
        if augmentation == "traditional":
            rotation = Rotation.from_quat(rng.normal(size=4)).as_matrix() * rng.choice([-1, 1], 3)
            offsets_mm = offsets_mm @ to_tensor(rotation)
        elif augmentation == "domain":
            offsets_mm = _deform_elastically(offsets_mm @ to_tensor(sample_pose_matrix(rng, 4, 0.04)), 3.0)
        hu, label = _sample_example(example, offsets_mm)
        if augmentation == "traditional":
            hu += 15 * torch.randn_like(hu)
        elif augmentation == "domain":
            hu += rng.normal(0, 100) * (hu > -500) + rng.normal(0, 30) * label
        return _normalize_hu(hu, self.gland_config.base_window), label

    def _augment_fully(self, example: Example, offsets_mm: torch.Tensor, rng: np.random.Generator) -> Pair:
        offsets_mm = _deform_elastically(offsets_mm @ to_tensor(sample_pose_matrix(rng, 10, 0.1)), rng.uniform(0, 5))
        is_removed = rng.random() < REMOVAL_PROBABILITY
        if is_removed:
            offsets_mm = collapse_ellipsoid(offsets_mm, np.mean(self.gland_config.crop_mm) * rng.uniform(0.16, 0.24))
        hu, label = _sample_example(example, offsets_mm, nearest=rng.random() > INTERPOLATION_PROBABILITY)
        if is_removed:
            hu = torch.lerp(hu, FAT_HU + 25 * generate_smooth_noise(hu.shape[1:], 8), (2 * label).clamp(max=1))
            label = torch.zeros_like(label)
        elif rng.random() < 0.5:
            hu += rng.normal(0, 15) * label  # more fat, or more contrast uptake
        hu += rng.uniform(0, 14) * torch.randn_like(hu)
        hu += rng.uniform(0, 12) * generate_smooth_noise(hu.shape[1:], 6)  # uneven contrast and shading
        if rng.random() < TRUNCATION_PROBABILITY:
            truncate_scan(hu, label, rng)
        base = self.gland_config.base_window
        window = Window(base.center_hu + rng.normal(0, 25), base.width_hu * np.exp(rng.normal(0, 0.2)))
        return _normalize_hu(hu, window), label

    def _align_to_grid(self, example: Example) -> tuple[Example, torch.Tensor]:
        """`example` with the center of its grid, and the offsets of the grid's voxels from that center."""
        grid = self.create_grid(example)
        center = grids.compute_corners_lps_mm(grid).mean(axis=0)
        return replace(example, center_lps_mm=center), create_lattice_mm(grid.GetSize(), grid.GetSpacing())


def _sample_example(example: Example, offsets_mm: torch.Tensor, nearest: bool = False) -> Pair:
    mirror = (-1 if is_right(example.name) else 1, 1, 1)
    points = offsets_mm * to_tensor(mirror) + to_tensor(example.center_lps_mm)
    hu = example.ct.sample_points(points, nearest)
    return hu, example.label.sample_points(points, nearest) if example.label else torch.zeros_like(hu)


def _normalize_hu(hu: torch.Tensor, window: Window) -> torch.Tensor:
    return torch.from_numpy(window.normalize_hu(hu.numpy()))


def _deform_elastically(offsets_mm: torch.Tensor, amplitude_mm: float) -> torch.Tensor:
    return offsets_mm + amplitude_mm * generate_smooth_noise(offsets_mm.shape[:3], 5, 3).permute(1, 2, 3, 0)
