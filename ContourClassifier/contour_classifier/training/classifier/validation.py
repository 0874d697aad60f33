"""Cross-validation: each fold's model on the patients that it never saw, through the product's inference code."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...anatomy.organs import CLASSES, ORGAN_TABLE
from ...classifier.decision import Decision, decide_set
from ...classifier.evidence import NetworkOutputs, encode_structure, predict_set
from ...classifier.metadata import Calibration
from ...classifier.model import load_model
from ...classifier.shape import ShapeFeatures
from ...classifier.spine import SPINAL_ORGANS
from ...io.atomic import write_atomically
from ...tables import format_csv
from .subsets import sample_subsets
from .synthesis import TRUNK_SITES, TrainingSample, create_real_sample, generate_synthetic_sample
from .workers import get_patients

SUBSET_SIZES = (2, 4, 6, 8, 14)
TRUNK_SUBJECT_REPEAT_COUNT = 12
MIN_TRUNK_SUBJECT_ORGAN_COUNT = 3


@dataclass(frozen=True, eq=False)
class Trial:
    """The network outputs for a sample or a subset of it. `outputs` holds only the mean of each structure's slices."""

    source: str
    """The name of a real case, or the site of a synthetic sample."""
    is_real: bool
    is_trunk: bool
    is_subset: bool
    shapes: list[ShapeFeatures]
    labels: list[str]
    outputs: NetworkOutputs


@dataclass(frozen=True, eq=False)
class TrialResult:
    """The decision for one structure of a trial."""

    trial: Trial
    label: str
    volume_cc: float
    decision: Decision

    @property
    def confidence(self) -> float:
        return float(self.decision.probabilities[CLASSES.index(self.decision.selected_class)])

    @property
    def label_plausibility(self) -> float:
        return float(self.decision.plausibilities[CLASSES.index(self.label)])

    @property
    def is_correct(self) -> bool:
        selected_class = self.decision.selected_class
        return selected_class == self.label or (self.is_single_spinal and selected_class in SPINAL_ORGANS)

    @property
    def is_single_spinal(self) -> bool:
        return self.label in SPINAL_ORGANS and not set(SPINAL_ORGANS) <= set(self.trial.labels)


def run_real_trials(model_directory: Path, patient_index: int, case_name: str, seed: int) -> list[Trial]:
    """Run one case as it was contoured. Trunk subjects are few, so they get more subsets."""
    (patient,) = get_patients([patient_index])
    is_trunk_subject = sum(map(is_trunk_organ, patient.organs)) >= MIN_TRUNK_SUBJECT_ORGAN_COUNT
    sizes = SUBSET_SIZES * (TRUNK_SUBJECT_REPEAT_COUNT if is_trunk_subject else 1)
    rng = np.random.default_rng([seed, patient_index])
    return list(_run_trials(create_real_sample(patient), model_directory, sizes, rng, case_name))


def run_synthetic_trials(model_directory: Path, patient_indices: Sequence[int], seed: Sequence[int]) -> list[Trial]:
    rng = np.random.default_rng(seed)
    return list(
        _run_trials(
            generate_synthetic_sample(get_patients(patient_indices), rng), model_directory, SUBSET_SIZES, rng, None
        )
    )


def _run_trials(
    sample: TrainingSample, model_directory: Path, sizes: Sequence[int], rng: np.random.Generator, case_name: str | None
) -> Iterator[Trial]:
    model = load_model(model_directory)
    embeddings = [encode_structure(shape, model) for shape in sample.shapes]
    labels = [CLASSES.index(label) for label in sample.labels]
    sizes = [len(labels), *(size for size in sizes if size < len(labels))]
    label_rows, parents, replaces = (np.tile(row, (len(sizes), 1)) for row in (labels, sample.parents, sample.replaces))
    masks = sample_subsets(label_rows, parents, replaces, np.array(sizes), rng)
    is_trunk = sample.site in TRUNK_SITES if case_name is None else any(map(is_trunk_organ, sample.organs))
    for size, mask in zip(sizes, masks, strict=True):
        if mask.any():
            indices = np.flatnonzero(mask)
            outputs = predict_set([embeddings[index] for index in indices], model)
            mean_votes = [slices.mean(axis=0, keepdims=True) for slices in outputs.slice_probabilities]
            yield Trial(
                source=case_name or sample.site,
                is_real=case_name is not None,
                is_trunk=is_trunk,
                is_subset=size < len(labels),
                shapes=[sample.shapes[index] for index in indices],
                labels=[sample.labels[index] for index in indices],
                outputs=replace(outputs, slice_probabilities=mean_votes),
            )


def is_trunk_organ(name: str) -> bool:
    """Return whether `name` is an organ without a landmark in the head frame."""
    return name in ORGAN_TABLE and "head" not in ORGAN_TABLE[name].landmarks


def decide_trials(trials: Sequence[Trial], calibration: Calibration) -> list[TrialResult]:
    return [
        TrialResult(trial, label, shape.stack.volume_cc, decision)
        for trial in trials
        for label, shape, decision in zip(
            trial.labels, trial.shapes, decide_set(trial.shapes, trial.outputs, calibration), strict=True
        )
    ]


def write_results(path: Path, results: Sequence[TrialResult]) -> None:
    """Write one row for each structure of each trial, to inspect errors and mislabeled training contours."""
    header = "source real trunk subset set_size label single_spinal volume_cc prediction confidence label_plausibility"
    rows = [
        (
            *(r.trial.source, r.trial.is_real, r.trial.is_trunk, r.trial.is_subset, len(r.trial.labels)),
            *(r.label, r.is_single_spinal, f"{r.volume_cc:.2f}"),
            *(r.decision.selected_class, f"{r.confidence:.5f}", f"{r.label_plausibility:.5f}"),
        )
        for r in results
    ]
    write_atomically(path, format_csv([header.split(), *rows]).encode())
