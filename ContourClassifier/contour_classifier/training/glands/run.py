"""A training run, from cases to a gland model directory. Repeating it resumes it."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from ...cases import Case, create_folds, split_cases
from ...errors import InputError
from ...glands.config import ModelConfig
from ...glands.evaluation import Score, score_cases
from ...glands.gland_types import GLAND_TYPES, GLANDS, PAROTID, SUBMANDIBULAR
from ...glands.metadata import METADATA_FILE_NAME, migrate_metadata, serialize_config
from ...glands.model import GlandModel, Network, compute_model_checksum, load_model, load_network
from ...io.atomic import write_atomically
from ...runtime import compute_checksum
from ..curves import plot_learning_curves
from ..resume import claim_work_directory, compute_cohort_checksum
from .calibration import calibrate_config
from .coarse import CoarsePipeline
from .dataset import collect_examples
from .export import export_probability_network, export_refiner
from .refinement.examples import RefinementExample, load_examples
from .refinement.task import STAGE_PREFIX, RefinerConfig, is_primary, select_refiner_config, train_refiners
from .refinement.tissue import TissueSample, fit_tissue_config, generate_tissue_samples
from .settings import Settings
from .stages import StageRunner


@dataclass
class TrainingRun:
    cases: list[Case]
    """The cases of the train split. The test split is never opened."""
    validation_patients: set[str]
    """Left out of the training of the locator and the coarse members."""
    output_directory: Path
    runner: StageRunner
    base_directory: Path | None = None
    """A model whose locator and coarse members are kept."""
    refiner_config: RefinerConfig = field(default_factory=select_refiner_config)

    @cached_property
    def coarse_pipeline(self) -> CoarsePipeline:
        return CoarsePipeline.from_cases(self.cases, self.validation_patients, self.runner)

    @cached_property
    def coarse_directory(self) -> Path:
        """A model directory with the locator and the coarse members, which are trained if there is no base model."""
        if self.base_directory:
            return self.base_directory
        pipeline, member_count = self.coarse_pipeline, self.runner.settings.member_count
        directory = self.runner.work_directory / "coarse"
        ensembles = {
            PAROTID.root: pipeline.train_parotid_members(member_count),
            SUBMANDIBULAR.root: pipeline.train_submandibular_members(member_count),
        }

        def write_network(name: str, network: nn.Module) -> dict[str, str]:
            return _write_network(directory / f"{name}.onnx", export_probability_network(network))

        with self.runner.create_lock("export"):
            metadata = serialize_config(pipeline.config) | {
                "settings": self.runner.settings.to_dict(),
                "training_patients": {
                    each.root: len({e.patient for e in collect_examples(each, pipeline.training) if e.label})
                    for each in GLAND_TYPES
                },
                "validation_patients": len({scan.patient for scan in pipeline.validation}),
                "locator": write_network("locator", pipeline.locator),
                "members": {
                    root: [write_network(f"{root}-{number:02}", member) for number, member in enumerate(members, 1)]
                    for root, members in ensembles.items()
                },
                "refiners": [],
            }
            _write_metadata(directory, metadata)
        return directory

    @cached_property
    def coarse_model(self) -> GlandModel:
        return replace(load_model(self.coarse_directory), refiners=())

    @cached_property
    def examples(self) -> list[RefinementExample]:
        model = self.coarse_model
        with self.runner.create_lock("examples"):
            return load_examples(self.cases, model, self.runner.work_directory / "examples.cache")

    @cached_property
    def folds(self) -> list[frozenset[str]]:
        """The patients that each refiner leaves out. Empty if too few have a fine CT to train refiners."""
        fold_count, seed = self.runner.settings.refiner_count, self.runner.settings.seed
        fine_patients = {example.patient for example in self.examples if is_primary(example)} if fold_count else set()
        if not fold_count or len(fine_patients) < fold_count:
            return []
        folds = create_folds([case for case in self.cases if case.patient in fine_patients], fold_count, seed)
        others = sorted(self.validation_patients - fine_patients)
        return [fold.union(others[index::fold_count]) for index, fold in enumerate(folds)]

    @cached_property
    def refiners(self) -> list[nn.Module]:
        if not self.folds:
            return []
        return train_refiners(self.examples, self.folds, self.coarse_model.config, self.refiner_config, self.runner)

    @cached_property
    def tissue_samples(self) -> list[TissueSample]:
        settings, examples = self.runner.settings, self.examples if self.folds else []
        return generate_tissue_samples(examples, self.coarse_model.config, settings.step_multiplier, settings.seed)

    def create_config(self, left_out_patients: Collection[str] = ()) -> ModelConfig:
        """The coarse model's configuration, with a tissue classifier that is fitted to all other patients."""
        return replace(self.coarse_model.config, tissue=fit_tissue_config(self.tissue_samples, left_out_patients))


def start_run(
    cases: Sequence[Case], output_directory: Path, settings: Settings, base_directory: Path | None = None
) -> TrainingRun:
    """Start a run for a new or empty `output_directory`, or resume the one with the same cases and settings."""
    cases = [case for case in cases if case.split == "train"]
    if not any(case.ct_path for case in cases):
        raise InputError("No training case has a CT.")
    if settings.refiner_count == 1:
        raise InputError("There must be no refiners or at least two, since each is calibrated on a fold of its own.")
    validation_patients = {case.patient for case in split_cases(cases)[1]}
    if settings.max_patient_count:
        candidates = sorted({case.patient for case in cases if case.ct_path} - validation_patients)
        omitted = set(np.random.default_rng(settings.seed).permutation(candidates)[settings.max_patient_count :])
        cases = [case for case in cases if case.patient not in omitted]
    stored_settings = settings.to_dict() | {"base_model": base_directory and compute_model_checksum(base_directory)}
    cohort_checksum = compute_cohort_checksum(cases, include_ct=True)
    runner = StageRunner(claim_work_directory(output_directory, cohort_checksum, stored_settings), settings)
    return TrainingRun(cases, validation_patients, output_directory, runner, base_directory)


def write_model(run: TrainingRun) -> list[Score]:
    """Train the networks and calibrate them. The metadata, which makes the directory a model, is written last.

    Returns:
        The out-of-sample scores, with the statuses from before calibration; none if another process wrote the model.
    """
    refiners, directory = run.refiners, run.output_directory
    metadata = migrate_metadata(json.loads((run.coarse_directory / METADATA_FILE_NAME).read_bytes()))
    with run.runner.create_lock("export"):
        if (directory / METADATA_FILE_NAME).exists():
            return []
        for entry in [metadata["locator"], *(entry for members in metadata["members"].values() for entry in members)]:
            write_atomically(directory / entry["file"], (run.coarse_directory / entry["file"]).read_bytes())
        metadata["refiners"] = [
            _write_network(directory / f"{STAGE_PREFIX}-{number:02}.onnx", export_refiner(refiner))
            for number, refiner in enumerate(refiners, 1)
        ]
        curves = {
            name: run.runner.read_curves(name) for name in ("locator", PAROTID.root, SUBMANDIBULAR.root, STAGE_PREFIX)
        }
        if curves := {name: each for name, each in curves.items() if each}:
            plot_learning_curves(curves, "validation loss", directory / "curves.png")
        scores = _score_out_of_sample(
            run, [load_network(directory / e["file"], e["sha256"]) for e in metadata["refiners"]]
        )
        config = calibrate_config(run.create_config(), scores, keep_coarse_detection=bool(run.base_directory))
        primary = list(filter(is_primary, run.examples)) if refiners else []
        metadata["refiner_training"] = {
            "settings": run.runner.settings.to_dict(),
            "patients": {t.root: len({e.patient for e in primary if GLANDS[e.name] is t}) for t in GLAND_TYPES},
        }
        _write_metadata(directory, metadata | serialize_config(config))
    return scores


def _score_out_of_sample(run: TrainingRun, refiners: Sequence[Network]) -> list[Score]:
    """Score the patients of each fold with the refiner that left them out, or else the validation patients."""
    folds = run.folds or [frozenset(run.validation_patients)]
    return [
        score
        for index, patients in enumerate(folds)
        for score in score_cases(
            [case for case in run.cases if case.patient in patients],
            replace(run.coarse_model, config=run.create_config(patients), refiners=tuple(refiners[index : index + 1])),
        )
    ]


def _write_network(path: Path, content: bytes) -> dict[str, str]:
    write_atomically(path, content)
    return {"file": path.name, "sha256": compute_checksum(content)}


def _write_metadata(directory: Path, metadata: dict[str, Any]) -> None:
    write_atomically(directory / METADATA_FILE_NAME, json.dumps(metadata, indent=1).encode() + b"\n")
