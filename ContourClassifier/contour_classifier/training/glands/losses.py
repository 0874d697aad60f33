"""The cost functions of van Rooij et al., for labels that may be fractions of a voxel."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from scipy.ndimage import distance_transform_edt

Loss = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
"""Logits and target → loss."""


def compute_dice_loss(logits: torch.Tensor, target: torch.Tensor, true_positive_weight: float = 1.0) -> torch.Tensor:
    """1 − Dice over the whole batch, so that a crop without a gland counts too."""
    probability = logits.sigmoid()
    overlap = 2 * true_positive_weight * (probability * target).sum()
    error = (probability - target).square().sum()
    return error / (overlap + error + 1)


def compute_dice_hausdorff_loss(logits: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    """1 − Dice + HD / (0.33 × the crop's diagonal). The distance of each voxel is weighted by its error."""
    probability = logits.sigmoid()
    false_positive_distances = probability * _compute_distance_maps(target)
    distances = torch.maximum(
        false_positive_distances, (1 - probability) * target * _compute_distance_maps(probability)
    )
    diagonal = float(np.linalg.norm(target.shape[2:]))
    return compute_dice_loss(logits, target) + distances.flatten(1).amax(dim=1).mean() / (0.33 * diagonal)


def compute_heatmap_loss(logits: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    """The locator's loss. A negative target marks voxels that may hold a gland of unknown position."""
    is_known = (target >= 0).to(target)
    return 100 * torch.nn.functional.binary_cross_entropy_with_logits(logits, target.clamp(min=0), weight=is_known)


def _compute_distance_maps(masks: torch.Tensor) -> torch.Tensor:
    outside = (masks[:, 0] < 0.5).cpu().numpy()
    distances = [np.zeros(each.shape) if each.all() else distance_transform_edt(each) for each in outside]
    return torch.from_numpy(np.stack(distances)[:, None]).to(masks)


LOSSES: dict[str, Loss] = {
    "sdc": compute_dice_loss,
    "sdc-0.5": partial(compute_dice_loss, true_positive_weight=0.5),
    "sdc-0.05": partial(compute_dice_loss, true_positive_weight=0.05),
    "sdc-hd": compute_dice_hausdorff_loss,
}
