"""A training run from cases to a model directory. A repeated run resumes from its shards and checkpoints.

The patients are split into folds. For each fold, samples are generated from all other patients, and a model is trained
on them and run on the fold's own patients. The final model is trained on the samples of all folds,
and takes the calibration that is fitted to those runs.
"""

import logging
import math
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace
from pathlib import Path

from ...anatomy.organs import ORGANS
from ...cases import Case, create_folds, find_cases
from ...errors import InputError
from ..curves import plot_learning_curves
from ..resume import claim_work_directory, compute_cohort_checksum
from .calibrate import fit_output_weights, fit_selection_weight, fit_spinal_diameters, fit_thresholds
from .config import TrainingConfig, serialize_config
from .export import write_model
from .synthesis import Patient
from .train_model import TrainedModel, train_model
from .validation import Trial, decide_trials, run_real_trials, run_synthetic_trials, write_results
from .workers import collect_results, create_executor, list_shards, read_patients, submit_shards

GENERATION_END_FRACTION, FOLD_END_FRACTION, FINAL_END_FRACTION = 0.5, 0.75, 0.95
"""The fractions of the time limit at which each stage ends at the latest."""

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fold:
    """One partition of the cases, by their indices among the workers' patients."""

    number: int
    directory: Path
    training_indices: list[int]
    left_out_cases: dict[int, Case]


def train_classifier(data_directory: Path, output_directory: Path, config: TrainingConfig, worker_count: int) -> None:
    """Train on the `train` split of `data_directory`, and write the model and its learning curves.

    Args:
        data_directory: A directory that `find_cases` reads.
        output_directory: The model directory. Samples, checkpoints, the folds' models and their results are written
            to the sibling `<output_directory>.work`.
        config: The settings; a resumed run must have the same ones.
        worker_count: The number of processes that read cases and generate samples. It does not affect the result.
    """
    start_time = time.time()
    cases = [case for case in find_cases(data_directory) if case.split == "train"]
    checksum = compute_cohort_checksum(cases, include_ct=False)
    work_directory = claim_work_directory(output_directory, checksum, serialize_config(config))
    patients = read_patients(cases, worker_count)
    patient_count = len({case.patient for case in patients})
    if patient_count < 2:
        raise InputError(f"Training needs at least two patients with correctly named organs, not {patient_count}.")
    folds = [
        Fold(
            number,
            work_directory / f"fold-{number}",
            [index for index, case in enumerate(patients) if case.patient not in left_out],
            {index: case for index, case in enumerate(patients) if case.patient in left_out},
        )
        for number, left_out in enumerate(
            create_folds(list(patients), min(config.fold_count, patient_count), config.seed), 1
        )
    ]
    logger.info("Read %d cases of %d patients.", len(patients), patient_count)

    # A small network occupies neither a GPU nor many cores, so the models train concurrently.
    trainer_count = min(config.validated_fold_count + 1, worker_count)
    with (
        create_executor(worker_count, list(patients.values())) as workers,
        create_executor(trainer_count, thread_count=worker_count // trainer_count, may_fork=False) as trainers,
    ):
        futures = _start_training(workers, trainers, folds, work_directory / "final", config, start_time)
        trial_futures = []
        for fold, future in zip(folds, futures[:-1], strict=False):
            future.result()
            logger.info("Trained the model of fold %d.", fold.number)
            trial_futures += _start_trials(workers, fold, config)
        trials = [trial for group in collect_results(trial_futures, "Validating") for trial in group]
        logger.info("Ran %d validation trials.", len(trials))
        *fold_models, final_model = models = [future.result() for future in futures]
    logger.info("Trained the final model on %d samples.", final_model.sample_count)

    calibration = fit_spinal_diameters(list(patients.values()), final_model.metadata.calibration)
    calibration = fit_selection_weight(trials, fit_output_weights(trials, calibration))
    results = decide_trials(trials, calibration)
    metadata = replace(final_model.metadata, calibration=fit_thresholds(results, calibration))

    training = _describe_training(patients, config, final_model)
    write_model(output_directory, final_model.networks, replace(metadata, training=training))
    for fold, model in zip(folds, fold_models, strict=False):
        left_out = {"left_out_patients": sorted({case.patient for case in fold.left_out_cases.values()})}
        write_model(fold.directory / "model", model.networks, replace(metadata, training=left_out))
    write_results(work_directory / "validation.csv", results)
    curves = {"Slice network": [m.slice_curve for m in models], "Set network": [m.set_curve for m in models]}
    plot_learning_curves(curves, "accuracy on left-out patients", output_directory / "learning-curves.png")


def _start_training(
    workers: Executor,
    trainers: Executor,
    folds: Sequence[Fold],
    final_directory: Path,
    config: TrainingConfig,
    start_time: float,
) -> list[Future[TrainedModel]]:
    """Generate the shards. Start each validated fold's model as soon as its own exist, and then the final model."""

    def get_deadline(fraction: float) -> float:
        return start_time + fraction * (config.time_limit_s or math.inf)

    now = time.time()
    fold_duration_s = (get_deadline(GENERATION_END_FRACTION) - now) / len(folds)
    shard_futures = [
        _start_generation(workers, fold, len(folds), config, now + fold.number * fold_duration_s) for fold in folds
    ]
    model_futures, all_shards = [], []
    for fold, futures in zip(folds, shard_futures, strict=True):
        collect_results(futures, f"Generating the samples of fold {fold.number}")
        shards, validation = (list_shards(fold.directory / name) for name in ("samples", "validation"))
        logger.info("Generated %d shards for fold %d.", len(shards), fold.number)
        all_shards += shards
        if fold.number <= config.validated_fold_count:
            arguments = shards, validation, config, fold.directory, config.fold_step_fraction
            model_futures.append(trainers.submit(train_model, *arguments, get_deadline(FOLD_END_FRACTION)))
    final = trainers.submit(train_model, all_shards, [], config, final_directory, 1, get_deadline(FINAL_END_FRACTION))
    return [*model_futures, final]


def _start_generation(
    workers: Executor, fold: Fold, fold_count: int, config: TrainingConfig, deadline: float
) -> list[Future[None]]:
    """Generate the fold's training samples and, from its left-out patients, a few for the learning curves."""
    seed, curve_count = [config.seed, fold.number], math.ceil(config.validation_sample_count / 3)
    futures = []
    if fold.number <= config.validated_fold_count:
        futures = submit_shards(
            workers, list(fold.left_out_cases), curve_count, [*seed, 0], fold.directory / "validation"
        )
    count = math.ceil(config.sample_count / fold_count)
    return futures + submit_shards(
        workers, fold.training_indices, count, [*seed, 1], fold.directory / "samples", deadline
    )


def _start_trials(workers: Executor, fold: Fold, config: TrainingConfig) -> list[Future[list[Trial]]]:
    """Run the fold's model on its left-out cases, and on samples that are generated from them alone."""
    directory, cases = fold.directory / "model", fold.left_out_cases
    seeds = ([config.seed, fold.number, 2, number] for number in range(config.validation_sample_count))
    return [
        *(workers.submit(run_real_trials, directory, index, case.name, config.seed) for index, case in cases.items()),
        *(workers.submit(run_synthetic_trials, directory, list(cases), seed) for seed in seeds),
    ]


def _describe_training(
    patients: Mapping[Case, Patient], config: TrainingConfig, model: TrainedModel
) -> dict[str, object]:
    """Return the `training` section of `model.json`. It holds counts, and no identifier of a patient."""
    pairs = {(case.patient, organ) for case, patient in patients.items() for organ in patient.organs}
    organ_counts = Counter(organ for _, organ in pairs)
    return {
        "config": serialize_config(config),
        "completed": {
            "scenes": model.sample_count,
            "steps": sum(point.batch_count for point in model.slice_curve),
            "set_steps": sum(point.batch_count for point in model.set_curve),
        },
        "patients": {
            "training": len({case.patient for case in patients}),
            "per_organ": {organ: organ_counts[organ] for organ in ORGANS},
        },
    }
