"""The paper's comparison of networks and its hyperparameter search, as short runs of the slice network."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...anatomy.organs import CLASSES, OTHER
from ...cases import Case, find_cases, split_cases
from ...errors import InputError
from ...evaluation.scores import Outcome, Scores, score_outcomes
from ..resume import claim_work_directory, compute_cohort_checksum
from .config import PAPER_VARIANTS, SliceConfig, TrainingConfig, serialize_config
from .dataset import OTHER_INDEX, FeatureDataset, concatenate_datasets, extract_features, read_shards
from .slice_network import SliceNetwork
from .synthesis import create_real_sample
from .train_slices import compute_positions, predict_slices, train_slice_network
from .workers import collect_results, create_executor, list_shards, read_patients, submit_shards

POSITION_STEP_FACTOR = 10  # a step without images is far cheaper


@dataclass(frozen=True)
class VariantScores:
    name: str
    per_slice: Scores
    after_voting: Scores


def compare_variants(
    data_directory: Path, output_directory: Path, config: TrainingConfig, names: Sequence[str], worker_count: int
) -> Iterator[VariantScores]:
    """Train each variant in `names` on the train split, and score it on the organs of the test split."""
    if unknown := [name for name in names if name not in PAPER_VARIANTS]:
        raise InputError(f"There is no variant {unknown[0]}; choose from {', '.join(PAPER_VARIANTS)}.")
    cases = _find_study_cases(data_directory)
    test = _read_real_dataset([case for case in cases if case.split == "test"], "test", worker_count)
    dataset, work_directory = _generate_dataset(cases, output_directory, config, worker_count)
    for name in names or PAPER_VARIANTS:
        variant = PAPER_VARIANTS[name]
        step_count = config.slices.step_count * (POSITION_STEP_FACTOR if variant.image == "none" else 1)
        variant = replace(variant, step_count=step_count, pretrained=config.slices.pretrained)
        network, _ = train_slice_network(dataset, None, variant, config.seed, work_directory / f"{name}.pt")
        yield VariantScores(name, *_score_network(network, variant, test))


def search_hyperparameters(
    data_directory: Path, output_directory: Path, config: TrainingConfig, trial_count: int, worker_count: int
) -> tuple[dict[str, float], float]:
    """Return the best settings that Optuna's TPE finds, and their mean accuracy per class on validation slices."""
    import optuna

    cases = _find_study_cases(data_directory)
    validation = _read_real_dataset(split_cases(cases, seed=config.seed)[1], "validation", worker_count)
    dataset, work_directory = _generate_dataset(cases, output_directory, config, worker_count)

    def compute_objective(trial: optuna.Trial) -> float:
        settings = replace(
            config.slices,
            hidden_width=trial.suggest_int("hidden", 32, 256, log=True),
            dropout=(trial.suggest_float("dropout_1", 0, 0.7), trial.suggest_float("dropout_2", 0, 0.4)),
            small_organ_weight=trial.suggest_float("small_organ_weight", 1, 10, log=True),
            learning_rate=trial.suggest_float("learning_rate", 3e-4, 6e-3, log=True),
        )
        network, _ = train_slice_network(dataset, None, settings, config.seed)
        return _score_network(network, settings, validation)[0].mean_per_class

    study = optuna.create_study(
        storage=f"sqlite:///{work_directory / 'search.db'}",
        study_name="slice network",
        direction="maximize",
        load_if_exists=True,
    )
    completed_count = len(study.get_trials(states=[optuna.trial.TrialState.COMPLETE]))
    study.sampler = optuna.samplers.TPESampler(
        seed=config.seed + completed_count, n_startup_trials=max(trial_count // 3, 1)
    )
    study.optimize(compute_objective, n_trials=max(trial_count - completed_count, 0))
    return study.best_params, study.best_value


def _find_study_cases(data_directory: Path) -> list[Case]:
    """Return the cases of the top collection; the paper covers only head and neck."""
    return [case for case in find_cases(data_directory) if not case.collection]


def _generate_dataset(
    cases: Sequence[Case], output_directory: Path, config: TrainingConfig, worker_count: int
) -> tuple[FeatureDataset, Path]:
    """Return samples of the training patients, without the validation patients, and the work directory."""
    training_cases = split_cases(cases, seed=config.seed)[0]
    checksum = compute_cohort_checksum(training_cases, include_ct=False)
    work_directory = claim_work_directory(output_directory, checksum, serialize_config(config))
    patients = read_patients(training_cases, worker_count)
    with create_executor(worker_count, list(patients.values())) as workers:
        indices = range(len(patients))
        futures = submit_shards(workers, indices, config.sample_count, [config.seed], work_directory / "samples")
        collect_results(futures, "Generating samples")
    return read_shards(list_shards(work_directory / "samples")), work_directory


def _read_real_dataset(cases: Sequence[Case], split_name: str, worker_count: int) -> FeatureDataset:
    patients = read_patients(cases, worker_count).values()
    if not patients:
        raise InputError(f"The networks are scored on the {split_name} cases, but none of them has an organ.")
    rng = np.random.default_rng(0)
    return concatenate_datasets([extract_features(create_real_sample(patient), rng) for patient in patients])


def _score_network(network: SliceNetwork, config: SliceConfig, dataset: FeatureDataset) -> tuple[Scores, Scores]:
    """Score the organs' slices, and their majority votes. A tied vote is an error."""
    votes = predict_slices(network, dataset, compute_positions(dataset, config)).argmax(axis=1)
    counts = np.zeros((len(dataset.labels), len(CLASSES)), int)
    np.add.at(counts, (dataset.slice_structures, votes), 1)
    is_tied = (counts == counts.max(axis=1, keepdims=True)).sum(axis=1) > 1

    def score_predictions(labels: np.ndarray, predictions: np.ndarray) -> Scores:
        names = [None if name == OTHER else name for name in CLASSES]
        pairs = zip(labels, predictions, strict=True)
        return score_outcomes([Outcome(names[label], names[index]) for label, index in pairs if names[label]])

    return (
        score_predictions(dataset.labels[dataset.slice_structures], votes),
        score_predictions(dataset.labels, np.where(is_tied, OTHER_INDEX, counts.argmax(axis=1))),
    )
