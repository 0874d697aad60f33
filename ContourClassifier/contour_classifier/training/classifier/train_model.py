"""Training one uncalibrated model from dataset shards: that of a fold, or the final one."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...anatomy.organs import CLASSES
from ...classifier.metadata import Calibration, ModelMetadata, OrganCalibration
from ..checkpoint import CurvePoint
from ..device import select_device
from .base_model import read_base_weights
from .config import TrainingConfig
from .dataset import MIRRORED_CLASSES, FeatureDataset, read_shards
from .export import export_networks, write_model
from .train_sets import SetSampler, train_set_network
from .train_slices import compute_positions, predict_slices, train_slice_network

MAX_VOLUME_FACTOR = 1.5
SLICE_TIME_FRACTION = 0.33
MIN_TIME_LIMIT_S = 1.0


@dataclass(frozen=True)
class TrainedModel:
    networks: dict[str, bytes]
    metadata: ModelMetadata
    """Its calibration holds only the volume limits."""
    sample_count: int
    slice_curve: list[CurvePoint]
    set_curve: list[CurvePoint]


def train_model(
    shard_paths: Sequence[Path],
    validation_paths: Sequence[Path],
    config: TrainingConfig,
    directory: Path,
    step_fraction: float,
    deadline: float,
) -> TrainedModel:
    """Train both networks for `step_fraction` of the steps in `config`, or until `deadline`, a `time.time` value.

    The checkpoints and the subdirectory `model` are written to `directory`.
    """

    def compute_time_limit_s(fraction: float) -> float | None:
        return max(fraction * (deadline - time.time()), MIN_TIME_LIMIT_S) if math.isfinite(deadline) else None

    dataset, validation = read_shards(shard_paths), read_shards(validation_paths) if validation_paths else None
    slice_config = replace(config.slices, step_count=math.ceil(step_fraction * config.slices.step_count))
    slices, slice_curve = train_slice_network(
        dataset,
        validation,
        slice_config,
        config.seed,
        directory / "slices.pt",
        compute_time_limit_s(SLICE_TIME_FRACTION),
    )

    def create_sampler(source: FeatureDataset) -> SetSampler:
        probabilities = predict_slices(slices, source, compute_positions(source, slice_config, is_anchored=False))
        return SetSampler(source, source.average_per_structure(probabilities), select_device())

    base_directory = config.base_model_directory
    sets, set_curve = train_set_network(
        create_sampler(dataset),
        create_sampler(validation) if validation else None,
        replace(config.sets, step_count=math.ceil(step_fraction * config.sets.step_count)),
        config.seed,
        directory / "set.pt",
        compute_time_limit_s(1),
        read_base_weights(base_directory, config.sets.member_count) if base_directory else None,
    )
    organs = {}
    for index, name in enumerate(CLASSES[:-1]):
        volumes_cc = dataset.volumes_cc[(dataset.labels == index) | (dataset.labels == MIRRORED_CLASSES[index])]
        organs[name] = OrganCalibration(max_volume_cc=round(MAX_VOLUME_FACTOR * float(volumes_cc.max(initial=0)), 2))
    metadata = ModelMetadata(CLASSES, Calibration(organs=organs))
    networks = export_networks(slices, sets, len(CLASSES))
    write_model(directory / "model", networks, metadata)
    return TrainedModel(networks, metadata, len(dataset.sample_sizes), slice_curve, set_curve)
