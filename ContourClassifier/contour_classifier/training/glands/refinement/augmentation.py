"""Batches of augmented patches, made on the device without synchronizing the host."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ....glands.config import ModelConfig
from ....glands.gland_types import GLANDS, PAROTID, Window
from ....glands.refinement import MIN_COARSE_PROBABILITY, compute_input_channels
from ..warp import (
    FAT_HU,
    collapse_ellipsoid,
    create_lattice_mm,
    generate_smooth_noise,
    sample_pose_matrix,
    to_tensor,
    truncate_scan,
)
from .examples import RefinementExample
from .replacement import TISSUE_PROBABILITIES, simulate_replacement

ELONGATION = (1.6, 2.0, 2.0)  # of a gland with its surroundings along x, y and z, relative to a sphere

PatchSize = tuple[int, int, int]


@dataclass(frozen=True)
class AugmentationConfig:
    geometry_strength: float = 1.0
    intensity_strength: float = 1.0
    axial_probability: float = 0.35
    """Such a patch keeps the scan's own slices, as inference does."""
    replacement_probability: float = 0.13
    removal_probability: float = 0.03
    paste_probability: float = 0.1
    truncation_probability: float = 0.1
    coarse_dropout_probability: float = 0.2


@dataclass(frozen=True)
class Batch:
    """The volumes are (patches, 1, z, y, x), and the flags (patches, 1, 1, 1, 1)."""

    image: Tensor
    coarse_logit: Tensor
    label: Tensor
    has_label: Tensor
    """0 if other tissue fills the gland's outline: only the replacement output is trained on that."""
    is_replaced: Tensor
    is_clinical: Tensor


def create_validation_batch(
    examples: Sequence[RefinementExample], size: PatchSize, config: ModelConfig, window: Window | None = None
) -> Batch:
    """Patches as inference samples them, in `window` or the base windows."""
    device = examples[0].volume.device
    patches = [
        _sample_volume(each.volume.float(), each, create_lattice_mm(size, each.inference_spacing_mm, device))
        for each in examples
    ]
    windows = [window or config.get_gland_config(GLANDS[each.name]).base_window for each in examples]
    hu, label, coarse = torch.stack(patches).split(1, dim=1)
    flags = [(True, each.volume_cc == 0) for each in examples]
    return _create_batch(examples, hu, label, coarse.logit(MIN_COARSE_PROBABILITY), windows, flags)


def create_augmented_batch(
    examples: Sequence[RefinementExample],
    donors: Sequence[RefinementExample],
    size: PatchSize,
    model_config: ModelConfig,
    config: AugmentationConfig,
    rng: np.random.Generator,
) -> Batch:
    """One patch for each of `examples`. The glands of `donors` may be pasted into them."""
    device, shape = examples[0].volume.device, size[::-1]
    points_mm = _sample_points(examples, size, model_config.refinement.spacing_mm, config, rng)
    # The coarse members were trained on some of these patients, and are less accurate on others.
    coarse_points_mm = points_mm + _generate_displacements(
        rng.uniform(0, 2.5, (len(examples), 1)).repeat(3, 1), shape, 5, device
    )
    patches, flags, windows = [], [], []
    for example, points, coarse_points in zip(examples, points_mm, coarse_points_mm, strict=True):
        volume, is_removed, is_replaced = example.volume.float(), example.volume_cc == 0, False
        if example.volume_cc and rng.random() < config.removal_probability:
            volume[0] = simulate_replacement(volume[0], volume[1], example.spacing_mm, "fat", rng)
            volume[1].zero_()
            points, is_removed = collapse_ellipsoid(points, _estimate_radius_mm(example) * rng.uniform(0.9, 1.3)), True
        elif example.volume_cc and rng.random() < config.replacement_probability:
            tissue = rng.choice(list(TISSUE_PROBABILITIES), p=list(TISSUE_PROBABILITIES.values()))
            volume[0], is_replaced = simulate_replacement(volume[0], volume[1], example.spacing_mm, tissue, rng), True
        patch = _sample_patch(volume, example, points, coarse_points)
        if example.is_fine and not (is_removed or is_replaced) and rng.random() < config.paste_probability:
            candidates = [each for each in donors if GLANDS[each.name] is GLANDS[example.name]] or [example]
            donor = candidates[rng.integers(len(candidates))]
            patch = _paste_gland(patch, _sample_patch(donor.volume.float(), donor, points, coarse_points))
        if rng.random() < config.truncation_probability:
            truncate_scan(patch[:1], patch[1:], rng)
        patches.append(patch)
        flags.append((not is_replaced, is_removed or is_replaced))
        base = model_config.get_gland_config(GLANDS[example.name]).base_window
        windows.append(Window(base.center_hu + rng.normal(0, 18), base.width_hu * np.exp(rng.normal(0, 0.25))))
    hu, label, coarse = torch.stack(patches).split(1, dim=1)
    hu = _augment_intensities(hu, label, config.intensity_strength, rng)
    return _create_batch(examples, hu, label, _perturb_coarse_logit(coarse, config, rng), windows, flags)


def _create_batch(
    examples: Sequence[RefinementExample],
    hu: Tensor,
    label: Tensor,
    coarse_logit: Tensor,
    windows: Sequence[Window],
    flags: Sequence[tuple[bool, bool]],
) -> Batch:
    rows = [
        (window.center_hu, window.width_hu, GLANDS[example.name] is PAROTID, *flag, example.is_clinical)
        for example, window, flag in zip(examples, windows, flags, strict=True)
    ]
    center_hu, width_hu, is_parotid, has_label, is_replaced, is_clinical = _to_columns(np.transpose(rows), hu.device)
    image = torch.cat(compute_input_channels(hu, coarse_logit, center_hu, width_hu, is_parotid), dim=1)
    return Batch(image, coarse_logit, label, has_label, is_replaced, is_clinical)


def _to_columns(values: np.ndarray | Sequence, device: torch.device) -> Tensor:
    """Rows with one value for each patch → tensors that broadcast over a batch."""
    return to_tensor(values, device)[..., None, None, None, None]


def _sample_points(
    examples: Sequence[RefinementExample],
    size: PatchSize,
    spacing_mm: tuple[float, ...],
    config: AugmentationConfig,
    rng: np.random.Generator,
) -> Tensor:
    """The positions (patches, z, y, x, 3) in mm from each example's center, under random poses and deformations."""
    device, strength = examples[0].volume.device, config.geometry_strength
    matrices, shifts_mm, amplitudes_mm = [], [], []
    for example in examples:
        is_axial = rng.random() < config.axial_probability
        matrix = sample_pose_matrix(rng, 8 * strength * np.array([not is_axial, not is_axial, 1]), 0.09 * strength)
        # A patch that is smaller than the gland may lie anywhere within its extent.
        range_mm = np.maximum(
            _estimate_radius_mm(example) * np.array(ELONGATION) - np.multiply(size, spacing_mm) / 2, 0
        )
        shift_mm, slice_mm = rng.uniform(-range_mm, range_mm) + rng.normal(0, 4, 3), example.inference_spacing_mm[2]
        if is_axial:
            matrix[2, 2], shift_mm[2] = slice_mm / spacing_mm[2], round(shift_mm[2] / slice_mm) * slice_mm
        matrices.append(matrix.T)
        shifts_mm.append(shift_mm)
        amplitudes_mm.append(np.outer(strength * rng.uniform(0, (4, 1.5)), (1, 1, not is_axial)))
    lattice_mm = create_lattice_mm(size, spacing_mm, device)
    rows = to_tensor(matrices, device)[:, None, None, None]
    points_mm = to_tensor(shifts_mm, device)[:, None, None, None]
    for axis in range(3):  # a matrix product with three columns is slow on a GPU
        points_mm = torch.addcmul(points_mm, lattice_mm[..., axis, None], rows[..., axis, :])
    for index, knot_count in enumerate((4, 8)):
        points_mm += _generate_displacements(np.array(amplitudes_mm)[:, index], size[::-1], knot_count, device)
    return points_mm


def _estimate_radius_mm(example: RefinementExample) -> float:
    """The radius of a sphere with the gland's volume."""
    return 10 * (3 * (example.volume_cc or 0) / (4 * np.pi)) ** (1 / 3)


def _generate_displacements(
    amplitudes_mm: np.ndarray, shape: Sequence[int], knot_count: int, device: torch.device
) -> Tensor:
    """Smooth random vectors (patches, z, y, x, 3), for `amplitudes_mm` (patches, 3)."""
    noise = generate_smooth_noise(shape, knot_count, amplitudes_mm.size, device).unflatten(0, amplitudes_mm.shape)
    return noise.movedim(1, -1) * to_tensor(amplitudes_mm, device)[:, None, None, None]


def _sample_volume(volume: Tensor, example: RefinementExample, points_mm: Tensor) -> Tensor:
    half_extent_mm = np.multiply(volume.shape[:0:-1], example.spacing_mm) / 2
    grid = points_mm / to_tensor(half_extent_mm, volume.device)
    return functional.grid_sample(volume[None], grid[None], padding_mode="border", align_corners=False)[0]


def _sample_patch(volume: Tensor, example: RefinementExample, points_mm: Tensor, coarse_points_mm: Tensor) -> Tensor:
    return torch.cat(
        [_sample_volume(volume[:2], example, points_mm), _sample_volume(volume[2:], example, coarse_points_mm)]
    )


def _paste_gland(patch: Tensor, donor_patch: Tensor) -> Tensor:
    """`patch` with fat in place of its gland, and the gland of `donor_patch` over its soft tissue."""
    (hu, label, _), (donor_hu, donor_label, donor_coarse) = patch, donor_patch
    donor_label = donor_label * (hu.abs() < 250)
    hu = torch.lerp(hu, FAT_HU + 20 + 12 * torch.randn_like(hu), label)
    return torch.stack([torch.lerp(hu, donor_hu, (1.5 * donor_label).clamp(max=1)), donor_label, donor_coarse])


def _augment_intensities(hu: Tensor, label: Tensor, strength: float, rng: np.random.Generator) -> Tensor:
    count, shape = len(hu), hu.shape[2:]

    def apply_randomly(probability: float, values: np.ndarray) -> np.ndarray:
        return strength * values * (rng.random(count) < probability)

    gland_hu, enhancement, gain, offset_hu, shading_hu, noise_hu, blur, slice_blur = _to_columns(
        [
            apply_randomly(0.3, rng.normal(0, 14, count)),  # more fat, or more contrast uptake
            np.expm1(apply_randomly(0.5, rng.normal(0, 0.4, count))),  # contrast agent scales what exceeds muscle
            np.exp(apply_randomly(0.7, rng.normal(0, 0.1, count))),
            apply_randomly(0.7, rng.normal(0, 8, count)),
            apply_randomly(0.5, rng.uniform(0, 14, count)),
            apply_randomly(0.4, rng.uniform(0, 14, count)),
            apply_randomly(0.4, rng.uniform(-0.8, 0.9, count)).clip(max=1),  # negative values sharpen
            apply_randomly(0.1, rng.uniform(0.3, 1, count)).clip(max=1),  # thick slices
        ],
        hu.device,
    )
    hu = hu + gland_hu * label
    hu = hu + enhancement * (hu - 55).clamp(0, 150)
    hu = torch.lerp(hu, functional.avg_pool2d(hu[:, 0], 3, 1, 1, count_include_pad=False)[:, None], blur)
    padded = torch.cat([hu[:, :, :1], hu, hu[:, :, -1:]], dim=2)
    hu = torch.lerp(hu, (padded[:, :, :-2] + hu + padded[:, :, 2:]) / 3, slice_blur)
    shading = generate_smooth_noise(shape, 5, count, hu.device)[:, None]
    return torch.where(hu > -900, hu * gain + offset_hu + shading_hu * shading + noise_hu * torch.randn_like(hu), hu)


def _perturb_coarse_logit(coarse: Tensor, config: AugmentationConfig, rng: np.random.Generator) -> Tensor:
    """The logit of `coarse`, at times faint or absent, so that the refiner can also draw a gland from the CT alone."""
    count = len(coarse)
    faintness = np.where(rng.random(count) < config.coarse_dropout_probability, rng.uniform(-0.3, 0.7, count), 1)
    factor, exponent = _to_columns([faintness.clip(min=0), np.exp(rng.normal(0, 0.25, count))], coarse.device)
    return (factor * coarse.clamp(0, 1) ** exponent).logit(MIN_COARSE_PROBABILITY)
