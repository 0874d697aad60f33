"""Training the slice network, or one of the paper's variants of it."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ...anatomy.organs import CLASSES
from ...classifier.anchor import FEATURES_PER_FRAME, compute_position_features
from ...geometry.frames import DEFAULT_FRAMES
from ..checkpoint import CurvePoint
from ..device import create_autocast, get_device, select_device
from ..loop import train_network
from ..optimizer import OptimizerConfig
from .config import SliceConfig
from .dataset import COORDINATE_SYSTEMS, MIRRORED_CLASSES, OTHER_INDEX, FeatureDataset
from .slice_network import POSITION_FEATURE_COUNT, SliceNetwork

IMAGE_PIXEL_COUNT = 512
PREDICTION_BATCH_SIZES = {"cuda": 8192, "cpu": 128}
OTHER_CLASS_WEIGHT = 0.5  # half of all slices are of this class; at full weight it would win every uncertain vote


def train_slice_network(
    dataset: FeatureDataset,
    validation: FeatureDataset | None,
    config: SliceConfig,
    seed: int,
    checkpoint_path: Path | None = None,
    time_limit_s: float | None = None,
) -> tuple[SliceNetwork, list[CurvePoint]]:
    torch.manual_seed(seed)
    device = select_device()
    network = SliceNetwork(config).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    structures = dataset.slice_structures
    # Most slices of a partial organ equal the organ's own; only the set network can reject it.
    is_usable = ((dataset.labels != OTHER_INDEX) | config.use_other_class) & ~dataset.is_part_of_organ
    passes = (True, False) if config.coordinates == "any anchor" else (True,)
    class_weights = np.where(
        [name.startswith(("Cochlea", "Pituitary")) for name in CLASSES], config.small_organ_weight, 1.0
    )
    class_weights[OTHER_INDEX] = OTHER_CLASS_WEIGHT
    mirror_signs = np.ones(POSITION_FEATURE_COUNT, np.float32)
    mirror_signs[:-1:FEATURES_PER_FRAME] = -1
    # The paper's pixel coordinates are not centered on the midline, so negating x does not mirror them.
    is_mirrorable = np.repeat(dataset.is_symmetric, dataset.sample_sizes) & (config.coordinates != "pixels")
    usable, windows, labels, mirrorable, positions, weights, signs, mirrored_classes = (
        torch.as_tensor(array, device=device)
        for array in (
            np.flatnonzero(is_usable[structures]),
            dataset.windows,
            dataset.labels[structures],
            is_mirrorable[structures],
            np.stack([compute_positions(dataset, config, is_anchored=is_anchored) for is_anchored in passes]),
            class_weights.astype(np.float32),
            mirror_signs,
            MIRRORED_CLASSES,
        )
    )

    def compute_batch_loss(_rng: np.random.Generator) -> Tensor:
        batch = usable[torch.randint(len(usable), (config.batch_size,), device=device)]
        is_mirrored = mirrorable[batch] & (torch.rand(len(batch), device=device) < 0.5)
        images, position, targets = windows[batch], positions[:, batch], labels[batch]
        features = network.compute_image_features(torch.where(is_mirrored.view(-1, 1, 1, 1), images.flip(3), images))
        position = torch.where(is_mirrored[:, None], position * signs, position)
        targets = torch.where(is_mirrored, mirrored_classes[targets], targets)
        with torch.autocast(device.type, enabled=False):
            scores = network.head(features.repeat(len(passes), 1), position.flatten(0, 1))
            return cross_entropy(scores, targets.repeat(len(passes)), weights)

    def compute_accuracy() -> float:
        assert validation is not None
        votes = predict_slices(network, validation, compute_positions(validation, config)).argmax(axis=1)
        return float(np.mean(votes == validation.labels[validation.slice_structures]))

    curve = train_network(
        network,
        compute_batch_loss,
        OptimizerConfig(config.step_count, config.learning_rate, config.muon_learning_rate, time_limit_s=time_limit_s),
        title="Training the slice network",
        seed=seed,
        checkpoint_path=checkpoint_path,
        compute_validation_metric=compute_accuracy if validation else None,
    )
    return network, curve


def compute_positions(dataset: FeatureDataset, config: SliceConfig, *, is_anchored: bool = True) -> np.ndarray:
    """Return the position features of every slice, in the coordinates that `config` selects."""
    structures = dataset.slice_structures
    system = config.coordinates if config.coordinates in COORDINATE_SYSTEMS else "image"
    origins, units = np.moveaxis(dataset.transforms[structures, COORDINATE_SYSTEMS.index(system)], 1, 0)
    coordinates = (dataset.slice_centers_mm - origins) / units
    is_known = ~np.isnan(coordinates).any(axis=1) & is_anchored & (config.coordinates != "none")
    if config.coordinates == "pixels":
        coordinates = (coordinates + 1) * IMAGE_PIXEL_COUNT / 2
    if config.coordinates in ("pixels", "image plane"):
        coordinates[:, 2] = 0
    frame_indices = dataset.frame_indices[structures] * (system == "any anchor")
    is_in_frame = np.eye(len(DEFAULT_FRAMES), dtype=bool)[frame_indices] & is_known[:, None]
    features = compute_position_features(np.nan_to_num(coordinates), is_in_frame, dataset.lengths_mm[structures])
    features[:, -1] *= config.use_length
    features[:, 3] *= system == "any anchor"  # the paper does not use the distance from the midline
    return features


@torch.no_grad()
def predict_slices(network: SliceNetwork, dataset: FeatureDataset, positions: np.ndarray) -> np.ndarray:
    device = get_device(network)
    batch_size = PREDICTION_BATCH_SIZES[device.type]
    batches = zip(*(torch.as_tensor(x).split(batch_size) for x in (dataset.windows, positions)), strict=True)
    with create_autocast(device):
        scores = [network(windows.to(device), position.to(device)) for windows, position in batches]
    return torch.cat(scores).softmax(dim=1).cpu().numpy()
