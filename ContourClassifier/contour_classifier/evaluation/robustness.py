"""Trials with hidden names on altered sets: subsets, smoothed organs, missing slices and the classifier's stages."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..anatomy.organs import OTHER
from ..classifier.evidence import predict_set
from ..classifier.prediction import count_votes
from ..geometry import SliceStack, create_stack_from_mask
from ..geometry.stack import MAX_OCCUPANCY, create_trimmed_stack
from .labeled_set import LabeledSet
from .scores import Outcome

MIN_SUBSET_COUNT = 8
SMOOTHED_ORGANS = ("Larynx", "Esophagus")
"""Most public contours of these have coarse voxels."""


def evaluate_subsets(labeled: LabeledSet, rng: np.random.Generator) -> Iterator[Outcome]:
    """Classify random subsets of four to eight structures without the brain; a larger set gives more of them."""
    indices = [index for index, organ in enumerate(labeled.true_organs) if organ != "Brain"]
    for _ in range(max(MIN_SUBSET_COUNT, len(indices) // 2) if len(indices) >= 4 else 0):
        yield from labeled.select_subset(rng.permutation(indices)[: rng.integers(4, 9)]).classify_without_names()


def evaluate_single_structures(labeled: LabeledSet) -> Iterator[Outcome]:
    for index in range(len(labeled.structures)):
        yield from labeled.select_subset([index]).classify_without_names()


def evaluate_smoothed_organs(labeled: LabeledSet) -> list[Outcome]:
    """Classify the set with `SMOOTHED_ORGANS` resampled on a 1 mm grid, and return their outcomes."""
    stacks = {
        index: stack
        for index, organ in enumerate(labeled.true_organs)
        if organ in SMOOTHED_ORGANS and (stack := _smooth_stack(labeled.embeddings[index].shape.stack))
    }
    outcomes = labeled.replace_stacks(stacks).classify_without_names() if stacks else []
    return [outcomes[index] for index in stacks]


def evaluate_missing_slices(labeled: LabeledSet, rng: np.random.Generator) -> Iterator[bool]:
    """For each organ of several slices, yield whether no prediction changes when that organ loses a random slice."""
    expected = [prediction.organ for prediction in labeled.predict_organs()]
    for index, (embedding, organ) in enumerate(zip(labeled.embeddings, labeled.true_organs, strict=True)):
        if organ and len(stack := embedding.shape.stack) > 1:
            is_kept = np.arange(len(stack)) != rng.integers(len(stack))
            altered = create_trimmed_stack(
                stack.occupancy[is_kept], stack.z_mm[is_kept], stack.corner_mm, stack.pixel_mm
            )
            yield [p.organ for p in labeled.replace_stacks({index: altered or stack}).predict_organs()] == expected


def evaluate_stages(labeled: LabeledSet) -> dict[str, list[Outcome]]:
    """Return the outcomes if the classifier stopped after each of its stages. A tied vote predicts no organ."""
    model = labeled.model
    outputs = predict_set(labeled.embeddings, model)
    classes_by_stage = {
        "votes, no anchor": [
            _find_majority_class(e.unanchored_probabilities, model.classes) for e in labeled.embeddings
        ],
        "votes, anchored": [_find_majority_class(slices, model.classes) for slices in outputs.slice_probabilities],
        "with the set network": [model.classes[i] for i in outputs.compute_probabilities(model.calibration).argmax(1)],
    }
    final_outcomes = labeled.classify_without_names()
    return {
        stage: [
            Outcome(final.true_organ, None if name == OTHER else name, None, final.is_single_spinal)
            for name, final in zip(names, final_outcomes, strict=True)
        ]
        for stage, names in classes_by_stage.items()
    }


def _find_majority_class(slice_probabilities: np.ndarray, classes: Sequence[str]) -> str:
    (name, count), *others = count_votes(slice_probabilities, classes).items()
    return OTHER if others and others[0][1] == count else name


def _smooth_stack(stack: SliceStack) -> SliceStack | None:
    from scipy.ndimage import gaussian_filter

    low, high = stack.bounds_lps_mm + [[-3.5], [3.5]]
    points = np.mgrid[low[0] : high[0], low[1] : high[1], low[2] : high[2]].T
    occupancy = stack.sample_occupancy(points) / MAX_OCCUPANCY
    blurred = gaussian_filter(occupancy, 2.0)
    ijk_to_lps = np.eye(4)
    ijk_to_lps[:3, 3] = low
    return create_stack_from_mask(blurred > np.quantile(blurred, 1 - occupancy.mean()), ijk_to_lps)
