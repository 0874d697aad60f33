"""Model-labeled glands, for the scans in which nobody contoured them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import torch
from torch import nn

from ...glands import grids
from ...glands.ensemble import compute_agreement, remove_islands
from ...glands.gland_types import GLANDS
from ...glands.locate import locate_glands
from ...glands.quality_control import MIN_VOLUME_FRACTION
from ...io.grid import get_ijk_to_lps_mm
from .crops import CropGenerator, Example
from .dataset import Scan
from .stages import predict_logits, wrap_network
from .warp import ImageSampler

KEPT_FRACTION = 0.8
SHARPENING = 1.3  # a mean of predictions has a softer edge than a contour


def create_pseudo_labels(
    scans: Sequence[Scan], generator: CropGenerator, locator: nn.Module, teachers: Sequence[nn.Module]
) -> list[Example]:
    """The uncontoured glands of typical size with the highest agreement, and the regions without any gland.

    The rest is omitted: it includes scans after surgery, which would teach the members to invent glands.
    """
    min_volume_cc, max_volume_cc = generator.gland_type.typical_volume_cc
    vote_probability = generator.config.vote_probability
    labeled, empty = [], []
    for example in _find_uncontoured_glands(scans, generator, locator):
        grid = generator.create_grid(example)
        probabilities = remove_islands(_predict_shifted_crops(example, generator, teachers), vote_probability)
        mean = probabilities.mean(axis=0)
        label = np.clip(SHARPENING * (mean - vote_probability) + 0.5, 0, 1)
        indices = np.argwhere(label >= 0.5)
        volume_cc = len(indices) * grids.compute_voxel_cc(grid)
        if volume_cc < MIN_VOLUME_FRACTION * min_volume_cc:
            empty.append(example)
        elif min_volume_cc <= volume_cc <= max_volume_cc:
            center = grids.transform_indices_to_lps_mm(grid, indices.mean(axis=0))
            sampler = ImageSampler(grids.create_image(label, grid))
            labeled.append((compute_agreement(mean), replace(example, label=sampler, center_lps_mm=center)))
    labeled.sort(key=lambda pair: -pair[0])
    return [example for _, example in labeled[: round(KEPT_FRACTION * len(labeled))]] + empty


def _find_uncontoured_glands(scans: Sequence[Scan], generator: CropGenerator, locator: nn.Module) -> list[Example]:
    """An example without a label for each located gland of the generator's type that no case of its patient has."""
    known = {(example.patient, example.name) for scan in scans for example in scan.examples}
    return [
        Example(scan.patient, name, scan.neck, None, center)
        for scan in scans
        for name, center in locate_glands(scan.downsampled_ct, wrap_network(locator), generator.config).items()
        if GLANDS[name] is generator.gland_type and (scan.patient, name) not in known
    ]


@torch.no_grad()
def _predict_shifted_crops(example: Example, generator: CropGenerator, teachers: Sequence[nn.Module]) -> np.ndarray:
    """Each teacher's probabilities for four crops that are shifted by one voxel, shifted back."""
    shifts = [shift for shift in product((-1, 1), repeat=3) if np.prod(shift) > 0]
    axes_mm = np.diag(get_ijk_to_lps_mm(generator.create_grid(example)))[:3]
    shifted = [replace(example, center_lps_mm=example.center_lps_mm + axes_mm * shift) for shift in shifts]
    images = torch.stack([generator.create_validation_crop(each)[0] for each in shifted])
    return np.stack(
        [
            np.roll(probability, shift[::-1], (0, 1, 2))
            for teacher in teachers
            for probability, shift in zip(
                predict_logits(teacher, images).sigmoid()[:, 0].cpu().numpy(), shifts, strict=True
            )
        ]
    )
