"""A trained classifier on disk: three ONNX networks and their metadata."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..runtime import Session, compute_checksum, open_network
from .metadata import METADATA_FILE_NAME, Calibration, ModelMetadata, parse_metadata

BUNDLED = Path(__file__).parents[1] / "weights" / "classifier"
NETWORK_NAMES = ("slice_trunk", "slice_head", "set")


@dataclass(frozen=True, eq=False)
class ClassifierModel:
    metadata: ModelMetadata
    trunk: Session
    head: Session
    set_network: Session
    checksum: str
    """Of the metadata file, which holds the checksum of each network."""

    @property
    def classes(self) -> tuple[str, ...]:
        return self.metadata.classes

    @property
    def calibration(self) -> Calibration:
        return self.metadata.calibration

    @property
    def anchor_organs(self) -> tuple[str, ...]:
        """The organs that can position a reference frame."""
        frames = self.metadata.frames
        return tuple(name for name in self.classes if any(name in frame.selecting_organs for frame in frames))

    def compute_image_features(self, windows: np.ndarray) -> np.ndarray:
        return self.trunk.run(None, {"windows": windows})[0]

    def predict_slice_probabilities(self, features: np.ndarray, position: np.ndarray) -> np.ndarray:
        return compute_softmax(self.head.run(None, {"features": features, "position": position})[0])

    def predict_set_log_probabilities(
        self, shapes: np.ndarray, votes: np.ndarray, neighbors: np.ndarray, relations: np.ndarray
    ) -> np.ndarray:
        inputs = {"shapes": shapes, "votes": votes, "relations": relations, "neighbours": neighbors.astype(np.int64)}
        return self.set_network.run(None, inputs)[0]


def compute_softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def load_model(directory: Path | None = None) -> ClassifierModel:
    """Open the model that `train` wrote to `directory`, or the bundled one. It is cached until its metadata changes.

    >>> load_model().classes[:2]
    ('Brain', 'Brainstem')
    """
    path = Path(directory or BUNDLED) / METADATA_FILE_NAME
    if not path.is_file():
        raise InputError(f"The directory {path.parent.name} holds no trained classifier: {path.name} is missing.")
    return _open_model(path.parent.resolve(), path.read_bytes())


@lru_cache(2)
def _open_model(directory: Path, content: bytes) -> ClassifierModel:
    try:
        metadata = parse_metadata(content)
        checksums = {name: metadata.network_checksums[name] for name in NETWORK_NAMES}
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{METADATA_FILE_NAME} in {directory.name} does not describe a trained classifier.") from error
    trunk, head, set_network = (open_network(directory / f"{name}.onnx", checksums[name]) for name in NETWORK_NAMES)
    class_count, output_count = len(metadata.classes), head.get_outputs()[0].shape[1]
    if class_count != output_count:
        raise InputError(f"{METADATA_FILE_NAME} lists {class_count} classes, but slice_head.onnx has {output_count}.")
    return ClassifierModel(metadata, trunk, head, set_network, compute_checksum(content))
