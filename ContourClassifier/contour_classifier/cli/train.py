"""`contour-classifier train`."""

import logging
from dataclasses import replace
from pathlib import Path

import click

from ..training.classifier.config import GPU_CONFIG, TrainingConfig
from .default_command import ClassifierByDefault
from .options import POSITIVE_INTEGER
from .train_glands import train_glands
from .train_options import add_training_options
from .train_studies import run_hyperparameter_search, run_paper_comparison


@click.group(cls=ClassifierByDefault, commands=[train_glands, run_paper_comparison, run_hyperparameter_search])
def train() -> None:
    """Train on your own cases (extra: train)."""


@train.command("classifier", epilog="DATA is a directory of correctly named cases.")
@add_training_options()
@click.option("--set-steps", "set_step_count", type=POSITIVE_INTEGER, help="Batches for the set network.")
@click.option(
    "--folds",
    "validated_fold_count",
    type=click.IntRange(1, TrainingConfig.fold_count),
    help="Thirds of the patients to leave out in turn.",
)
@click.option(
    "--time-limit",
    "time_limit_s",
    type=click.FloatRange(1),
    metavar="SECONDS",
    help="Skip the sets and batches that take longer.",
)
@click.option(
    "--base-model",
    "base_model_directory",
    type=Path,
    metavar="DIRECTORY",
    help="Start the set network from this model's.",
)
def run_classifier_training(
    data_directory: Path,
    output_path: Path,
    seed: int,
    sample_count: int | None,
    step_count: int | None,
    pretrained: bool,
    worker_count: int,
    set_step_count: int | None,
    validated_fold_count: int | None,
    time_limit_s: float | None,
    base_model_directory: Path | None,
) -> None:
    """Train the structure classifier; this is what plain `train DATA` does. The defaults are larger with a GPU."""
    from ..training.classifier import run
    from ..training.device import select_device

    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    run.logger.setLevel(logging.INFO)
    defaults = GPU_CONFIG if select_device().type == "cuda" else TrainingConfig()
    config = replace(
        defaults,
        seed=seed,
        sample_count=sample_count or defaults.sample_count,
        slices=replace(defaults.slices, step_count=step_count or defaults.slices.step_count, pretrained=pretrained),
        sets=replace(defaults.sets, step_count=set_step_count or defaults.sets.step_count),
        validated_fold_count=validated_fold_count or defaults.validated_fold_count,
        time_limit_s=time_limit_s,
        base_model_directory=base_model_directory,
    )
    run.train_classifier(data_directory, output_path, config, worker_count)
    print(f"The model and its learning curves are in {output_path}. Give that directory to --model to use it.")
