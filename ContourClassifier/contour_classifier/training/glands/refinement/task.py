"""The loss of a refiner, and the training of one refiner for each fold of the patients."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ....glands.config import ModelConfig
from ....glands.gland_types import GLANDS, Window
from ....glands.metrics import compute_array_dice
from ...device import select_device
from ..network import create_refiner
from ..stages import Stage, StageRunner, TrainingTask, predict_logits
from .augmentation import AugmentationConfig, Batch, PatchSize, create_augmented_batch, create_validation_batch
from .examples import RefinementExample

STAGE_PREFIX = "refiner"
CROSS_ENTROPY_WEIGHT, REPLACEMENT_WEIGHT = 2.0, 0.1
DICE_SMOOTHING_VOXELS = 200


@dataclass(frozen=True)
class RefinerConfig:
    step_count: int = 4000
    batch_size: int = 16
    patch_sizes: tuple[PatchSize, ...] = ((48, 48, 24), (56, 64, 32), (64, 72, 36))
    """Along x, y and z, in ascending order. The last has about the size of a crop in inference."""
    auxiliary_fraction: float = 0.15
    """The fraction of patches from coarse scans or with clinical contours."""
    augmentation: AugmentationConfig = field(default_factory=AugmentationConfig)


def select_refiner_config() -> RefinerConfig:
    """The configuration for the training device. A CPU affords far fewer voxels, and so milder augmentation."""
    if select_device().type == "cuda":
        return RefinerConfig()
    return RefinerConfig(
        step_count=2000,
        batch_size=3,
        patch_sizes=((40, 40, 16), (40, 40, 16), (40, 48, 20), (48, 48, 24), (56, 64, 32)),
        auxiliary_fraction=0.07,
        augmentation=AugmentationConfig(0.8, 0.7, 0.5, paste_probability=0.04, coarse_dropout_probability=0.12),
    )


def train_refiners(
    examples: Sequence[RefinementExample],
    folds: Sequence[Collection[str]],
    model_config: ModelConfig,
    config: RefinerConfig,
    runner: StageRunner,
) -> list[nn.Module]:
    """One refiner for each of `folds`, trained on the examples of all other patients."""
    stages = []
    for number, fold in enumerate(folds, 1):
        training = [example for example in examples if example.patient not in fold]
        validation = [example for example in examples if example.patient in fold and is_primary(example)]
        task = create_refiner_task(training, validation, model_config, config)
        stages.append(Stage(f"{STAGE_PREFIX}-{number:02}", task, config.step_count))
    return runner.train_stages(*stages)


def is_primary(example: RefinementExample) -> bool:
    """Whether `example` has the resolution and contour style for which the refiners are used."""
    return example.is_fine and not example.is_clinical and bool(example.volume_cc)


def create_refiner_task(
    training: Sequence[RefinementExample],
    validation: Sequence[RefinementExample],
    model_config: ModelConfig,
    config: RefinerConfig,
) -> TrainingTask:
    """`validation` only draws the learning curve, so it stays out of sample for calibration."""
    training = [example for example in training if example.volume_cc is not None]
    validation = validation[:: len(validation) // (2 * config.batch_size) + 1]  # at most two batches
    donors = list(filter(is_primary, training))
    probabilities = _compute_sampling_probabilities(training, config.auxiliary_fraction)

    def compute_batch_loss(network: nn.Module, rng: np.random.Generator) -> Tensor:
        examples = [training[index] for index in rng.choice(len(training), config.batch_size, p=probabilities)]
        size = config.patch_sizes[rng.integers(len(config.patch_sizes))]
        with torch.autocast(examples[0].volume.device.type, enabled=False):  # coordinates and HU need float32
            batch = create_augmented_batch(examples, donors, size, model_config, config.augmentation, rng)
        return compute_refiner_loss(predict_logits(network, batch.image), batch)

    def compute_validation_loss(network: nn.Module) -> float:
        return 1 - float(score_examples(network, validation, model_config, config).mean())

    return TrainingTask(create_refiner, compute_batch_loss, compute_validation_loss if validation else None)


def compute_refiner_loss(outputs: Tensor, batch: Batch) -> Tensor:
    """Dice and cross-entropy of each patch for the output of its contour style, plus the replacement loss."""
    logit, axes = _compute_gland_logit(outputs, batch), (1, 2, 3, 4)
    probability = logit.sigmoid()
    error, overlap = (probability - batch.label).square().sum(axes), 2 * (probability * batch.label).sum(axes)
    cross_entropy = functional.binary_cross_entropy_with_logits(logit, batch.label, reduction="none").mean(axes)
    patch_losses = error / (overlap + error + DICE_SMOOTHING_VOXELS) + CROSS_ENTROPY_WEIGHT * cross_entropy
    replacement_logit = outputs[:, 1:2]
    replacement_losses = functional.softplus(replacement_logit) - batch.is_replaced * replacement_logit
    region = batch.label + batch.coarse_logit.sigmoid().square()
    replacement_loss = ((region * replacement_losses).sum(axes) / region.sum(axes)).mean()
    return (batch.has_label.flatten() * patch_losses).mean() + REPLACEMENT_WEIGHT * replacement_loss


@torch.no_grad()
def score_examples(
    network: nn.Module,
    examples: Sequence[RefinementExample],
    model_config: ModelConfig,
    config: RefinerConfig,
    window: Window | None = None,
) -> np.ndarray:
    """The Dice of each example against its observers' majority, on the refiner's grid."""
    dices: list[float] = []
    for first in range(0, len(examples), config.batch_size):
        # A constant batch size spares cuDNN further benchmarks.
        indices = [index % len(examples) for index in range(first, first + config.batch_size)]
        batch = create_validation_batch([examples[i] for i in indices], config.patch_sizes[-1], model_config, window)
        probability = _compute_gland_logit(predict_logits(network, batch.image), batch).sigmoid()
        masks, labels = (probability >= model_config.vote_probability).cpu().numpy(), (batch.label >= 0.5).cpu().numpy()
        dices += map(compute_array_dice, masks, labels)
    return np.array(dices[: len(examples)])


def _compute_gland_logit(outputs: Tensor, batch: Batch) -> Tensor:
    return batch.coarse_logit + torch.lerp(outputs[:, :1], outputs[:, 2:], batch.is_clinical)


def _compute_sampling_probabilities(examples: Sequence[RefinementExample], auxiliary_fraction: float) -> np.ndarray:
    """Fine scans with guideline contours supply both gland types equally often; other examples count one each."""
    is_main = np.array([each.is_fine and not each.is_clinical for each in examples])
    type_counts = Counter(GLANDS[each.name] for each, flag in zip(examples, is_main, strict=True) if flag)
    main_weights = [(1 - auxiliary_fraction) / max(len(type_counts) * type_counts[GLANDS[e.name]], 1) for e in examples]
    weights = np.where(is_main, main_weights, auxiliary_fraction / max(np.sum(~is_main), 1))
    return weights / weights.sum()
