"""Training the set network on random subsets of a dataset's samples."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ...classifier.metadata import ModelMetadata
from ...classifier.relations import SIDED_RELATION_FEATURE_COUNT
from ...classifier.shape import SIDED_SHAPE_FEATURE_COUNT
from ..checkpoint import CurvePoint
from ..device import select_device
from ..loop import train_network
from ..optimizer import OptimizerConfig
from .config import SetConfig
from .dataset import MIRRORED_CLASSES, FeatureDataset
from .set_network import SetEnsemble
from .subsets import PADDING, merge_single_spinal_labels, sample_subsets

SET_SIZES = (1, 1, 2, 3, 4, 4, 5, 5, 6, 6, 7, 8, 8, 10, 12, 14, 16, 18, 21, 25, 30, 40, 1000, 1000)
MAX_VALIDATION_SET_COUNT = 600
VOTE_DROPOUT = 0.35
MAX_SHAPE_NOISE, RELATION_NOISE = 0.12, 0.03
LABEL_SMOOTHING = 0.0005


class SetBatch(NamedTuple):
    """The inputs of `SetNetwork`, then each structure's label and loss weight."""

    shapes: Tensor
    votes: Tensor
    relations: Tensor
    neighbors: Tensor
    attention_bias: Tensor
    labels: Tensor
    weights: Tensor


class SetSampler:
    """Samples batches of subsets from a dataset, whose features stay on `device`.

    `votes` holds the mean unanchored slice probabilities of each structure.
    """

    def __init__(self, dataset: FeatureDataset, votes: np.ndarray, device: torch.device) -> None:
        self._device, self._sizes, self._is_symmetric = device, dataset.sample_sizes, dataset.is_symmetric
        self._first_structures = dataset.first_structures
        self._first_pairs = np.cumsum(self._sizes**2) - self._sizes**2
        is_present = np.arange(self._sizes.max()) < self._sizes[:, None]
        self._padded = np.full((3, *is_present.shape), PADDING)
        self._padded[:, is_present] = dataset.labels, dataset.parents, dataset.replaces
        centers = np.zeros((*is_present.shape, 3), np.float32)
        centers[is_present] = dataset.centers_mm
        self._centers, self._shapes, self._votes, self._relations, self._mirrored_classes = (
            torch.as_tensor(array, device=device)
            for array in (centers, dataset.shape_features, votes, dataset.relations, MIRRORED_CLASSES)
        )

    def sample_batch(self, set_count: int, rng: np.random.Generator) -> SetBatch:
        samples = rng.integers(len(self._sizes), size=min(set_count, 12 * len(self._sizes)))
        labels, parents, replaces = self._padded[:, samples]
        mask = sample_subsets(labels, parents, replaces, rng.choice(SET_SIZES, len(samples)), rng)
        is_mirrored = self._is_symmetric[samples] & (rng.random(len(samples)) < 0.5)
        return self.create_batch(samples, mask, is_mirrored)

    def create_batch(self, samples: np.ndarray, mask: np.ndarray, is_mirrored: np.ndarray) -> SetBatch:
        """Return the structures that `mask` selects in `samples`, with the neighbors that inference would use."""
        rows, columns = np.nonzero(mask)
        labels = merge_single_spinal_labels(self._padded[0, samples], mask)[mask]
        per_structure = [
            rows,
            columns,
            samples[rows],
            self._first_structures[samples[rows]] + columns,
            self._first_pairs[samples[rows]] + columns * self._sizes[samples[rows]],
            np.where(is_mirrored[rows], np.take(MIRRORED_CLASSES, labels), labels),
            1 - 2 * is_mirrored[rows],
            mask.sum(axis=1)[rows],
        ]
        row, column, sample, structure, first_pair, label, sign, set_size = self._copy_to_device(
            np.array(per_structure)
        )
        nodes = self._copy_to_device(np.where(mask, np.cumsum(mask).reshape(mask.shape) - 1, PADDING))[row]

        distances = (self._centers[sample] - self._centers[sample, column].unsqueeze(1)).square().sum(dim=2)
        neighbor_count = min(ModelMetadata.neighbor_count, mask.shape[1])
        distances, nearest = distances.masked_fill(nodes < 0, torch.inf).topk(neighbor_count, largest=False)
        is_padding = distances.isinf()
        nearest = torch.where(is_padding, column[:, None], nearest)

        shapes, votes = self._shapes[structure], self._votes[structure]
        relations = self._relations[first_pair[:, None] + nearest].float()
        shapes[:, -SIDED_SHAPE_FEATURE_COUNT:] *= sign[:, None]
        relations[..., -SIDED_RELATION_FEATURE_COUNT:] *= sign[:, None, None]
        votes = torch.where(sign[:, None] < 0, votes[:, self._mirrored_classes], votes)
        attention_bias = torch.zeros_like(distances).masked_fill(is_padding, -torch.inf).unsqueeze(1)
        # Without these weights, large sets would dominate the loss, although small ones are harder.
        return SetBatch(
            shapes, votes, relations, nodes.gather(1, nearest), attention_bias, label, set_size.float() ** -0.5
        )

    def _copy_to_device(self, array: np.ndarray) -> Tensor:
        """Copy `array` to the device without waiting for the device's queued work."""
        tensor = torch.from_numpy(array.astype(np.int64))
        return tensor.pin_memory().to(self._device, non_blocking=True) if self._device.type == "cuda" else tensor


def train_set_network(
    sampler: SetSampler,
    validation: SetSampler | None,
    config: SetConfig,
    seed: int,
    checkpoint_path: Path | None = None,
    time_limit_s: float | None = None,
    initial_weights: Mapping[str, Tensor] | None = None,
) -> tuple[SetEnsemble, list[CurvePoint]]:
    torch.manual_seed(seed)
    ensemble = SetEnsemble(config.member_count).to(select_device())
    if initial_weights:
        ensemble.load_state_dict(initial_weights)

    def compute_batch_loss(rng: np.random.Generator) -> Tensor:
        batch = sampler.sample_batch(config.batch_size, rng)
        relations = batch.relations + RELATION_NOISE * torch.randn_like(batch.relations)
        losses = []
        for member in ensemble.members:
            # The slice network was trained on these structures, so its votes are more reliable here than in use.
            votes = batch.votes * (torch.rand_like(batch.votes[:, :1]) > VOTE_DROPOUT)
            noise = MAX_SHAPE_NOISE * torch.rand_like(batch.shapes[:, :1]) * torch.randn_like(batch.shapes)
            scores = member(batch.shapes + noise, votes, relations, batch.neighbors, batch.attention_bias)
            losses.append(cross_entropy(scores, batch.labels, reduction="none", label_smoothing=LABEL_SMOOTHING))
        return (torch.stack(losses).mean(dim=0) * batch.weights).sum() / batch.weights.sum()

    def compute_accuracy() -> float:
        assert validation is not None
        batch = validation.sample_batch(MAX_VALIDATION_SET_COUNT, np.random.default_rng(seed))
        return float((ensemble(*batch[:5]).argmax(dim=1) == batch.labels).float().mean())

    curve = train_network(
        ensemble,
        compute_batch_loss,
        OptimizerConfig(config.step_count, config.learning_rate, config.muon_learning_rate, time_limit_s=time_limit_s),
        title="Training the set network",
        seed=seed,
        checkpoint_path=checkpoint_path,
        compute_validation_metric=compute_accuracy if validation else None,
    )
    return ensemble, curve
