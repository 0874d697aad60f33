"""The locator's training data: large, coarse patches of a scan, with a heatmap for each gland."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from ...anatomy.organs import swap_side
from ...glands import grids
from ...glands.config import LocatorConfig
from ...glands.gland_types import GLANDS
from ...glands.locate import normalize_locator_input
from .dataset import Scan
from .losses import compute_heatmap_loss
from .stages import Pair, TrainingTask, create_coarse_task
from .warp import ImageSampler, create_lattice_mm, generate_smooth_noise, sample_pose_matrix, to_tensor, truncate_scan

PATCH_SIZE = (24, 24, 24)
BATCH_SIZE = 8  # many patches hold no gland
HEATMAP_SIGMA_MM = 10.0
UNKNOWN_RADIUS_MM = 110.0  # a gland without a contour may lie within this distance of the contoured ones
NEGATIVE_PROBABILITY, UNIFORM_POSITION_PROBABILITY = 0.12, 0.25
CLUTTER_PROBABILITY, TRUNCATION_PROBABILITY = 0.3, 0.25


def create_locator_task(training: Sequence[Scan], validation: Sequence[Scan], config: LocatorConfig) -> TrainingTask:
    samplers = [ImageSampler(scan.downsampled_ct, grids.AIR_HU) for scan in training]
    lattice_mm = create_lattice_mm(PATCH_SIZE, (config.spacing_mm,) * 3)

    def create_pair(hu: torch.Tensor, heatmaps: torch.Tensor) -> Pair:
        return torch.from_numpy(normalize_locator_input(hu.numpy(), config)), heatmaps

    def sample_pair(rng: np.random.Generator) -> Pair:
        index = int(rng.integers(len(training)))
        return create_pair(*_sample_augmented_patch(training[index], samplers[index], lattice_mm, rng))

    validation_pairs = []
    for scan in validation:
        points = lattice_mm + to_tensor(_compute_neck_center(scan))
        hu = ImageSampler(scan.downsampled_ct, grids.AIR_HU).sample_points(points)
        validation_pairs.append(create_pair(hu, _create_heatmaps(scan, points, list(GLANDS))))
    return create_coarse_task(
        sample_pair, validation_pairs, compute_heatmap_loss, output_count=len(GLANDS), batch_size=BATCH_SIZE
    )


def _sample_augmented_patch(
    scan: Scan, sampler: ImageSampler, lattice_mm: torch.Tensor, rng: np.random.Generator
) -> Pair:
    is_mirrored, is_negative = rng.random() < 0.5, rng.random() < NEGATIVE_PROBABILITY
    matrix = sample_pose_matrix(rng, 9, 0.08) * (-1 if is_mirrored else 1, 1, 1)
    if is_negative:  # real anatomy in an impossible pose substitutes for the rest of the body
        axis = rng.normal(size=3)
        matrix = matrix @ Rotation.from_rotvec(axis / np.linalg.norm(axis) * rng.uniform(1.6, np.pi)).as_matrix()
    if rng.random() < UNIFORM_POSITION_PROBABILITY:
        extent_mm = np.ptp(grids.compute_corners_lps_mm(scan.downsampled_ct), axis=0)
        center = sampler.center_lps_mm + rng.uniform(-0.5, 0.5, 3) * extent_mm
    else:
        center = _compute_neck_center(scan) + rng.normal(0, 28, 3)
    points = lattice_mm @ to_tensor(matrix) + to_tensor(center)
    hu = sampler.sample_points(points)
    heatmaps = _create_heatmaps(scan, points, [swap_side(name) if is_mirrored else name for name in GLANDS])
    if rng.random() < CLUTTER_PROBABILITY:  # a couch, a head rest, an arm or a bolus instead of air
        is_couch = (torch.arange(PATCH_SIZE[1]) > 20)[:, None]
        is_clutter = (generate_smooth_noise(hu.shape[1:], int(rng.integers(3, 9))) > 0.5) | is_couch
        hu = torch.where(is_clutter & (hu < -700), rng.uniform(-400, 300), hu)
    if rng.random() < TRUNCATION_PROBABILITY:
        truncate_scan(hu, heatmaps, rng)
    hu = hu * rng.uniform(0.85, 1.15) + rng.normal(0, 20) + rng.uniform(0, 15) * torch.randn_like(hu)
    return hu, heatmaps * (not is_negative)


def _create_heatmaps(scan: Scan, points: torch.Tensor, names: Sequence[str]) -> torch.Tensor:
    def compute_distances_mm(center: np.ndarray) -> torch.Tensor:
        return (points - to_tensor(center)).norm(dim=-1)

    return torch.stack(
        [
            torch.exp(-0.5 * (compute_distances_mm(scan.centers_lps_mm[name]) / HEATMAP_SIGMA_MM).clamp(max=8) ** 2)
            if name in scan.centers_lps_mm
            else -(compute_distances_mm(_compute_neck_center(scan)) < UNKNOWN_RADIUS_MM).float()
            for name in names
        ]
    )


def _compute_neck_center(scan: Scan) -> np.ndarray:
    return np.mean(list(scan.centers_lps_mm.values()), axis=0)
