"""Simulated tissue in place of a gland. It is drawn on the scan's own voxels, so it is resampled like real tissue."""

from typing import Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..warp import FAT_HU, generate_smooth_noise

Tissue = Literal["muscle", "scar", "flap", "graft", "fat", "uniform"]
TISSUE_PROBABILITIES: dict[Tissue, float] = {
    "muscle": 0.35,
    "scar": 0.15,
    "flap": 0.15,
    "graft": 0.1,
    "fat": 0.1,
    "uniform": 0.15,
}


def simulate_replacement(
    hu: Tensor, label: Tensor, spacing_mm: tuple[float, ...], tissue: Tissue, rng: np.random.Generator
) -> Tensor:
    """`hu` (z, y, x) with `tissue` in and around `label`. The tissue `uniform` erases all contrast in a wide region."""
    margin_mm = rng.uniform(4, 24) if tissue == "uniform" else rng.choice([0, 1, 1, 2, 3, 5])
    region = label
    for axis, step_mm in enumerate(spacing_mm[::-1]):
        if radius := round(margin_mm / step_mm) or int(margin_mm > 0 and rng.random() < 0.5):
            size = [2 * radius + 1 if index == axis else 1 for index in range(3)]
            region = functional.max_pool3d(region[None], size, 1, [each // 2 for each in size])[0]
    if rng.random() < 0.4:  # an outline that is not the gland's
        noise = generate_smooth_noise(hu.shape, 14, device=hu.device)[0]
        region = _blur_in_plane(region, 7) * (1 + 0.7 * noise)
    region = (region > rng.uniform(0.2, 0.55)).float()
    if tissue == "uniform" and rng.random() < 0.3:
        region = torch.ones_like(region)
    if rng.random() < 0.4:
        region = _blur_in_plane(region, 3)
    if rng.random() < 0.85:  # bone and air stay
        region = region * (hu.abs() < rng.uniform(180, 300))
    return torch.lerp(hu, _generate_tissue(hu, spacing_mm, tissue, rng), region)


def _generate_tissue(hu: Tensor, spacing_mm: tuple[float, ...], tissue: Tissue, rng: np.random.Generator) -> Tensor:
    if tissue == "graft":  # the patient's own soft tissue from 25 to 45 mm away
        direction = rng.normal(size=3)
        shift = direction / np.linalg.norm(direction) * rng.uniform(25, 45) / spacing_mm[::-1]
        graft = hu.roll(shift.astype(int).tolist(), (0, 1, 2))
        return torch.where(graft.abs() < 200, graft, 50 + 10 * torch.randn_like(hu))
    noise = torch.randn_like(hu)
    if rng.random() < 0.4:  # the noise of a reconstruction is correlated in plane
        noise = torch.lerp(noise, 3 * _blur_in_plane(noise, 3), rng.uniform(0.4, 1))
    noise = noise * rng.choice([0, rng.uniform(0, 10), rng.uniform(5, 25)], p=[0.15, 0.35, 0.5])
    field = generate_smooth_noise(hu.shape, int(rng.integers(6, 30)), device=hu.device)[0]
    match tissue:
        case "muscle":
            return noise + rng.uniform(35, 75) + rng.choice([0, 5]) * field
        case "scar":
            return noise + rng.uniform(-10, 70) + rng.uniform(0, 35) * field
        case "flap":
            muscle_fraction = (rng.uniform(4, 20) * (field + rng.normal(0, 0.4))).sigmoid()
            return noise + FAT_HU + rng.uniform(120, 160) * muscle_fraction
        case "fat":
            return noise + FAT_HU + rng.uniform(-25, 25) + rng.uniform(0, 15) * field
    return noise + rng.uniform(-10, 80)


def _blur_in_plane(volume: Tensor, size: int) -> Tensor:
    return functional.avg_pool2d(volume, size, 1, size // 2, count_include_pad=False)
