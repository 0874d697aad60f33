"""The training loop of every network: seeded by step, resumable, and recording a learning curve."""

import time
from collections.abc import Callable, Sequence
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from .checkpoint import Checkpoint, CurvePoint, read_checkpoint, write_checkpoint
from .device import create_autocast, get_device
from .optimizer import WARMUP_FRACTION, OptimizerConfig, ScheduledOptimizer
from .progress import iterate_with_progress

EPOCH_COUNT = 12
PLATEAU_EPOCH_COUNT, MIN_IMPROVEMENT = 4, 0.001  # the stopping rule of van Rooij et al. 2020


def train_network(
    network: nn.Module,
    compute_batch_loss: Callable[[np.random.Generator], Tensor],
    config: OptimizerConfig,
    *,
    title: str,
    seed: int,
    checkpoint_path: Path | None = None,
    compute_validation_metric: Callable[[], float] | None = None,
    stop_early: bool = False,
) -> list[CurvePoint]:
    """Train `network` in place, and leave it in evaluation mode.

    The steps form `EPOCH_COUNT` epochs. The host waits for a GPU only at the end of an epoch.

    Args:
        network: The network, on its device.
        compute_batch_loss: Samples a batch and returns its loss. It runs under autocast. Its generator and torch's
            are seeded from `seed` and the step, so a resumed run samples the same batches as an uninterrupted one.
        config: The step count and learning rates.
        title: The label of the progress bar.
        seed: A non-negative integer.
        checkpoint_path: Written after each epoch. If it exists, training resumes from it.
        compute_validation_metric: Called after each epoch, in evaluation mode and without gradients.
        stop_early: Treat the metric as a loss: in the second half, stop on a plateau and keep the best weights.

    Returns:
        The learning curve, with one point for each epoch.
    """
    device = get_device(network)
    optimizer = ScheduledOptimizer(network, config)
    epochs = np.array_split(np.arange(config.step_count), min(EPOCH_COUNT, config.step_count))
    last_steps = {int(epoch[-1]) for epoch in epochs}
    curve: list[CurvePoint] = []
    best_weights = None
    if checkpoint_path and (checkpoint := read_checkpoint(checkpoint_path)):
        network.load_state_dict(checkpoint.weights)
        curve, best_weights = checkpoint.curve, checkpoint.best_weights
        if checkpoint.optimizer_state is None:
            network.eval()
            return curve
        optimizer.load_state(checkpoint.optimizer_state)

    losses = []
    network.train()
    first_step, start_time = curve[-1].step if curve else 0, time.monotonic()
    for step in iterate_with_progress(range(first_step, config.step_count), title):
        if config.time_limit_s and step > WARMUP_FRACTION * config.step_count and step not in last_steps:
            scheduled_s = (step - first_step) / config.step_count * config.time_limit_s
            if time.monotonic() - start_time > scheduled_s:
                continue
        rng = np.random.default_rng([seed, step])
        torch.manual_seed(int(rng.integers(2**31)))
        with create_autocast(device):
            loss = compute_batch_loss(rng)
        optimizer.minimize_loss(loss, step)
        losses.append(loss.detach())
        if step not in last_steps:
            continue

        with torch.no_grad():
            network.eval()
            metric = compute_validation_metric() if compute_validation_metric else np.nan
            network.train()
        curve.append(CurvePoint(step + 1, torch.stack(losses).float().mean().item(), float(metric), len(losses)))
        losses = []
        # At a high learning rate the validation loss is mostly noise, so only the second half counts.
        late_losses = [point.validation_metric for point in curve[len(epochs) // 2 :]] if stop_early else []
        if late_losses and late_losses[-1] == min(late_losses):
            best_weights = deepcopy(network.state_dict())
        is_finished = len(curve) == len(epochs) or has_plateaued(late_losses)
        if is_finished and best_weights:
            network.load_state_dict(best_weights)
        if checkpoint_path:
            progress_state = (None, None) if is_finished else (optimizer.get_state(), best_weights)
            write_checkpoint(checkpoint_path, Checkpoint(network.state_dict(), curve, *progress_state))
        if is_finished:
            break
    network.eval()
    return curve


def has_plateaued(losses: Sequence[float]) -> bool:
    """Whether the last `PLATEAU_EPOCH_COUNT` losses improve on the earlier ones by less than `MIN_IMPROVEMENT`."""
    earlier, recent = losses[:-PLATEAU_EPOCH_COUNT], losses[-PLATEAU_EPOCH_COUNT:]
    return bool(earlier) and min(earlier) - min(recent) < MIN_IMPROVEMENT
