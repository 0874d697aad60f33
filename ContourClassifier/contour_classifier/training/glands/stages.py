"""Named trainings of single networks, which several processes can divide between them."""

import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock, Timeout
from torch import Tensor, nn

from ...glands.model import Network
from ..checkpoint import CurvePoint, read_checkpoint
from ..device import create_autocast, get_device, select_device
from ..loop import train_network
from ..optimizer import OptimizerConfig
from .losses import Loss
from .network import create_coarse_network, move_network
from .settings import Settings

ADAM_LEARNING_RATE, MUON_LEARNING_RATE = 3e-3, 0.015

Pair = tuple[Tensor, Tensor]
"""An input and its target, each (channels, z, y, x)."""


@dataclass(frozen=True)
class TrainingTask:
    create_network: Callable[[], nn.Module]
    compute_batch_loss: Callable[[nn.Module, np.random.Generator], Tensor]
    compute_validation_loss: Callable[[nn.Module], float] | None = None
    stop_early: bool = False


@dataclass(frozen=True)
class Stage:
    name: str
    """Names the checkpoint and seeds the training."""
    task: TrainingTask
    step_count: int
    learning_rate_multiplier: float = 1.0
    initial_network: nn.Module | None = None


@dataclass(frozen=True)
class StageRunner:
    work_directory: Path
    settings: Settings

    def train_stages(self, *stages: Stage) -> list[nn.Module]:
        """The trained network of each stage. A stage that another process is training is loaded when it finishes."""
        networks = {}
        for timeout in (0, -1):  # first the unlocked stages, then wait for the rest
            for stage in stages:
                if stage.name not in networks:
                    with suppress(Timeout), self.create_lock(stage.name, timeout):
                        networks[stage.name] = self._train_stage(stage)
        return [networks[stage.name] for stage in stages]

    def create_lock(self, name: str, timeout: float = -1) -> FileLock:
        return FileLock(self.work_directory / f"{name}.lock", timeout)

    def read_curves(self, name_prefix: str) -> list[list[CurvePoint]]:
        checkpoints = map(read_checkpoint, sorted(self.work_directory.glob(f"{name_prefix}*.pt")))
        return [checkpoint.curve for checkpoint in checkpoints if checkpoint]

    def _train_stage(self, stage: Stage) -> nn.Module:
        task, settings, multiplier = stage.task, self.settings, stage.learning_rate_multiplier
        seed = zlib.crc32(stage.name.encode(), settings.seed)
        torch.manual_seed(seed)
        torch.backends.cudnn.benchmark = True
        network = move_network(task.create_network(), select_device())
        if stage.initial_network is not None:
            network.load_state_dict(stage.initial_network.state_dict())
        config = OptimizerConfig(
            max(round(stage.step_count * settings.step_multiplier), 1),
            multiplier * ADAM_LEARNING_RATE,
            multiplier * MUON_LEARNING_RATE,
            decay_fraction=1.0,
            max_gradient_norm=1.0,
            time_limit_s=settings.time_limit_minutes and 60 * settings.time_limit_minutes,
        )
        validate = task.compute_validation_loss
        train_network(
            network,
            lambda rng: task.compute_batch_loss(network, rng),
            config,
            title=stage.name,
            seed=seed,
            checkpoint_path=self.work_directory / f"{stage.name}.pt",
            compute_validation_metric=(lambda: validate(network)) if validate else None,
            stop_early=task.stop_early,
        )
        return network


def create_coarse_task(
    sample_pair: Callable[[np.random.Generator], Pair],
    validation_pairs: Sequence[Pair],
    loss: Loss,
    *,
    output_count: int = 1,
    dilation: int = 1,
    batch_size: int = 4,
) -> TrainingTask:
    """The task of a locator or coarse member. With `validation_pairs`, it stops early."""

    def compute_loss(network: nn.Module, pairs: Sequence[Pair]) -> Tensor:
        logits = predict_logits(network, torch.stack([image for image, _ in pairs]))
        return loss(logits, torch.stack([target for _, target in pairs]).to(logits.device))

    def compute_batch_loss(network: nn.Module, rng: np.random.Generator) -> Tensor:
        with torch.autocast("cpu", enabled=False):  # coordinates need float32
            pairs = [sample_pair(rng) for _ in range(batch_size)]
        return compute_loss(network, pairs)

    def compute_validation_loss(network: nn.Module) -> float:
        batches = [
            validation_pairs[first : first + batch_size] for first in range(0, len(validation_pairs), batch_size)
        ]
        losses = [compute_loss(network, batch).item() for batch in batches]
        return float(np.average(losses, weights=[len(batch) for batch in batches]))

    return TrainingTask(
        lambda: create_coarse_network(output_count, dilation),
        compute_batch_loss,
        compute_validation_loss if validation_pairs else None,
        stop_early=bool(validation_pairs),
    )


def predict_logits(network: nn.Module, images: Tensor) -> Tensor:
    """The float32 output for a batch of `images`, on the device of `network`."""
    device = get_device(network)
    with create_autocast(device):
        return network(images.to(device).contiguous(memory_format=torch.channels_last_3d)).float()


def wrap_network(network: nn.Module) -> Network:
    """A locator or coarse member in torch, with the interface of an exported one."""

    @torch.no_grad()
    def predict_probabilities(image: np.ndarray) -> np.ndarray:
        return predict_logits(network, torch.from_numpy(image)[None, None])[0].sigmoid().cpu().numpy()

    return predict_probabilities
