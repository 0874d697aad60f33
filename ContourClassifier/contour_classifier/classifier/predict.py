"""From a structure set to the organs in it, by geometry alone."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..geometry import Structure
from ..progress import Progress, ignore_progress
from ..runtime import create_thread_pool, wait_for_results
from .anchor import Anchor
from .decision import assign_organs
from .evidence import encode_structure, predict_set
from .model import load_model
from .prediction import OrganPrediction
from .relations import compute_pairwise_features
from .shape import ShapeFeatures, compute_shape_features


@dataclass(frozen=True)
class SetPrediction:
    predictions: dict[str, OrganPrediction]
    """By id, for each structure that has a volume."""
    anchors: tuple[Anchor, ...]
    """One for each frame of reference."""
    model_checksum: str


def predict_organs(
    structures: Iterable[Structure],
    model: Path | None = None,
    anchor: Mapping[str, str] | None = None,
    progress: Progress = ignore_progress,
) -> SetPrediction:
    """Predict the organ of each structure that has a volume, separately for each frame of reference.

    Worker threads open the model and encode each structure, while this thread reads the next and measures the pairs.

    Args:
        structures: The structures of one set; an iterator is consumed once.
        model: A model directory, or None for the bundled model.
        anchor: Structure id → organ, to position the reference frame by these instead of the identified organs.
        progress: Called on this thread with the completed fraction.

    >>> from contour_classifier.demo import phantom
    >>> predict_organs(phantom()).anchors[0].frame
    'head'
    """
    anchor = anchor or {}
    groups: dict[str, dict[str, ShapeFeatures]] = {}
    unoriented_groups = set()
    futures = {}
    with create_thread_pool() as threads:
        loading = threads.submit(load_model, model)
        for structure in structures:
            if structure.stack:
                shape = compute_shape_features(structure.stack)
                groups.setdefault(structure.frame_of_reference, {})[structure.id] = shape
                futures[structure.id] = threads.submit(lambda s: encode_structure(s, loading.result()), shape)
                if not structure.has_orientation:
                    unoriented_groups.add(structure.frame_of_reference)
        classifier = loading.result()
        for id_, organ in anchor.items():
            if id_ not in futures:
                raise InputError(f"The anchor {id_!r} is not the id of a structure with a volume.")
            if organ not in classifier.anchor_organs:
                raise InputError(f"The anchor cannot be {organ!r}: the model has no landmark for that organ.")
        relations = {
            group: compute_pairwise_features(list(shapes.values()), classifier.metadata.neighbor_count)
            for group, shapes in groups.items()
        }
        embeddings = dict(zip(futures, wait_for_results(list(futures.values()), progress), strict=True))

    predictions: dict[str, OrganPrediction] = {}
    anchors = []
    for group, shapes in groups.items():
        ids = list(shapes)
        manual_anchor = {organ: ids.index(id_) for id_, organ in anchor.items() if id_ in shapes}
        outputs = predict_set([embeddings[id_] for id_ in ids], classifier, manual_anchor, relations[group])
        assigned = assign_organs(
            list(shapes.values()), outputs, classifier.calibration, has_orientation=group not in unoriented_groups
        )
        predictions.update(zip(ids, assigned, strict=True))
        anchor_ids = tuple(ids[index] for index in outputs.anchor_indices)
        frame = outputs.frame
        anchors.append(Anchor(frame.anchor_kind, anchor_ids, frame.name) if frame else Anchor("none"))
    progress(1.0)
    return SetPrediction(predictions, tuple(anchors), classifier.checksum)
