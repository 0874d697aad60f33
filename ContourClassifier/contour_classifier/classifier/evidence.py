"""Running the networks: first on each structure alone, then on the whole set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..geometry import SliceStack
from ..geometry.window import render_slice_windows
from .anchor import AnchoredFrame, compute_position_features, select_frame
from .metadata import Calibration
from .model import ClassifierModel, compute_softmax
from .relations import Relations, compute_pairwise_features
from .shape import ShapeFeatures

BATCH_SLICE_COUNT = 64
"""Small enough for the processor's cache, whatever the structure's length."""


@dataclass(frozen=True, eq=False)
class StructureEmbedding:
    """One structure without its context. The image trunk runs once, and both rounds of votes use its features."""

    shape: ShapeFeatures
    image_features: np.ndarray
    unanchored_probabilities: np.ndarray
    """The slice probabilities without a position."""


@dataclass(frozen=True, eq=False)
class NetworkOutputs:
    """The outputs for one set: a row or an entry for each structure, and a column for each of `classes`."""

    classes: tuple[str, ...]
    set_log_probabilities: np.ndarray
    slice_probabilities: list[np.ndarray]
    frame: AnchoredFrame | None = None
    anchor_indices: tuple[int, ...] = ()

    def compute_probabilities(self, calibration: Calibration) -> np.ndarray:
        """Return each structure's class probabilities before the structures compete for organs."""
        mean_votes = np.array([slices.mean(axis=0) for slices in self.slice_probabilities], float)
        return combine_outputs(self.classes, self.set_log_probabilities, mean_votes, calibration)


def combine_outputs(
    classes: Sequence[str], set_log_probabilities: np.ndarray, mean_votes: np.ndarray, calibration: Calibration
) -> np.ndarray:
    """Return the probabilities of the weighted sum of the two networks' log probabilities."""
    return compute_softmax(
        calibration.set_weight * set_log_probabilities
        + calibration.vote_weight * np.log(mean_votes + calibration.vote_floor)
        + [calibration.get_organ(name).bias for name in classes]
    )


def encode_structure(shape: ShapeFeatures, model: ClassifierModel) -> StructureEmbedding:
    stack = shape.stack
    batches = np.array_split(np.arange(len(stack)), -(-len(stack) // BATCH_SLICE_COUNT))
    features = np.concatenate(
        [_encode_windows(render_slice_windows(stack, batch, model.metadata.window), model) for batch in batches]
    )
    return StructureEmbedding(shape, features, _predict_slices(stack, features, None, model))


def predict_set(
    embeddings: Sequence[StructureEmbedding],
    model: ClassifierModel,
    anchor: Mapping[str, int] | None = None,
    relations: Relations | None = None,
) -> NetworkOutputs:
    """Identify organs without positions, position a reference frame by them, and predict the slices again in it.

    `anchor` maps organs to indices of `embeddings`, and replaces the identified organs. `relations` is the result of
    `compute_pairwise_features`, if the caller has it.
    """
    shapes = [embedding.shape for embedding in embeddings]
    log_probabilities = model.predict_set_log_probabilities(
        np.array([shape.features for shape in shapes]),
        np.array([embedding.unanchored_probabilities.mean(axis=0) for embedding in embeddings]),
        *(relations or compute_pairwise_features(shapes, model.metadata.neighbor_count)),
    )
    is_identified = log_probabilities.max(axis=0)[:-1] >= np.log(model.calibration.anchor_threshold)
    organ_indices = anchor or {
        model.classes[column]: int(log_probabilities[:, column].argmax()) for column in np.flatnonzero(is_identified)
    }
    frame = select_frame({organ: shapes[index].stack for organ, index in organ_indices.items()}, model.metadata.frames)
    if frame is None:
        return NetworkOutputs(model.classes, log_probabilities, [e.unanchored_probabilities for e in embeddings])
    slices = [_predict_slices(e.shape.stack, e.image_features, frame, model) for e in embeddings]
    anchor_indices = tuple(organ_indices[organ] for organ in frame.organs)
    return NetworkOutputs(model.classes, log_probabilities, slices, frame, anchor_indices)


def _encode_windows(windows: np.ndarray, model: ClassifierModel) -> np.ndarray:
    """Return the image features of each window, with one pass of the trunk for identical windows."""
    first_indices: dict[bytes, int] = {}
    sources = [first_indices.setdefault(window.tobytes(), index) for index, window in enumerate(windows)]
    distinct = list(first_indices.values())
    return model.compute_image_features(windows[distinct])[np.searchsorted(distinct, sources)]


def _predict_slices(
    stack: SliceStack, image_features: np.ndarray, frame: AnchoredFrame | None, model: ClassifierModel
) -> np.ndarray:
    centers = stack.slice_centers_lps_mm
    position = compute_position_features(
        frame.transform.transform_points(centers) if frame else centers,
        np.array([[frame is not None and frame.name == other.name for other in model.metadata.frames]]),
        np.full(len(stack), stack.length_mm),
    )
    return model.predict_slice_probabilities(image_features, position)
