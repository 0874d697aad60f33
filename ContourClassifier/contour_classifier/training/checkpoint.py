"""The stored state of one network's training."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch

from ..io.atomic import create_atomic_file

CURVE_KEYS = ("step", "loss", "validation", "batches")


class CurvePoint(NamedTuple):
    """The state of a learning curve after `step` steps."""

    step: int
    loss: float
    """The mean training loss of the epoch."""
    validation_metric: float
    """NaN without validation data."""
    batch_count: int
    """The steps of the epoch that a time limit did not skip."""


@dataclass(frozen=True)
class Checkpoint:
    weights: dict[str, Any]
    curve: list[CurvePoint]
    optimizer_state: list[dict[str, Any]] | None
    """None once training has finished."""
    best_weights: dict[str, Any] | None
    """The weights with the lowest validation loss so far, for early stopping."""


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    stored = {
        "network": checkpoint.weights,
        "curve": [dict(zip(CURVE_KEYS, point, strict=True)) for point in checkpoint.curve],
        "optimizer": checkpoint.optimizer_state,
        "best": checkpoint.best_weights,
    }
    with create_atomic_file(path) as temporary_path:
        torch.save(stored, temporary_path)


def read_checkpoint(path: Path) -> Checkpoint | None:
    """The checkpoint at `path`, with its tensors on the CPU, or None if the file does not exist."""
    if not path.exists():
        return None
    stored = torch.load(path, map_location="cpu", weights_only=True)
    curve = [CurvePoint(*(point[key] for key in CURVE_KEYS)) for point in stored["curve"]]
    return Checkpoint(stored["network"], curve, stored["optimizer"], stored["best"])
