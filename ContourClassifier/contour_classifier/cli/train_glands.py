"""`train glands`: the networks that locate and draw the salivary glands."""

from pathlib import Path
from typing import Any, get_args

import click

from ..tables import format_text_table
from ..training.glands.settings import Augmentation, LossName, Settings
from .options import POSITIVE_INTEGER, create_output_option, data_argument, seed_option


@click.command(
    "glands", epilog="DATA is a directory of cases with CT and gland contours.", context_settings={"show_default": True}
)
@data_argument
@create_output_option("DIRECTORY", "Repeat the command to resume an interrupted run.", required=True)
@click.option(
    "--base-model",
    "base_directory",
    type=Path,
    metavar="DIRECTORY",
    help="Keep this model's locator and coarse members; train the rest.",
)
@seed_option
@click.option(
    "--effort",
    "step_multiplier",
    type=click.FloatRange(0),
    default=Settings.step_multiplier,
    help="Multiplies the steps of every stage.",
)
@click.option(
    "--time-limit",
    "time_limit_minutes",
    type=click.FloatRange(0),
    metavar="MINUTES",
    help="For each network; steps are skipped to meet it.",
)
@click.option(
    "--members",
    "member_count",
    type=click.IntRange(1, 99),
    default=Settings.member_count,
    help="Networks in each coarse ensemble.",
)
@click.option(
    "--refiners",
    "refiner_count",
    type=click.IntRange(0, 99),
    default=Settings.refiner_count,
    help="Networks that refine on fine CT; 0 for none.",
)
@click.option(
    "--augmentation",
    type=click.Choice(get_args(Augmentation)),
    default=Settings.augmentation,
    help="For the coarse members.",
)
@click.option("--loss", type=click.Choice(get_args(LossName)), default=Settings.loss, help="For the coarse members.")
@click.option("--patients", "max_patient_count", type=POSITIVE_INTEGER, help="Train on no more than this many.")
@click.option(
    "--spacing",
    "spacing_mm",
    type=click.FloatRange(0.5, 6),
    help="The coarse members' pixel size in mm; by default 3.9, or the CT's if coarser.",
)
@click.option(
    "--folds",
    "fold_count",
    type=click.IntRange(2),
    help="Cross-validate the coarse submandibular members instead of writing a model.",
)
@click.option(
    "--experiments", "run_experiments", is_flag=True, help="Run the paper's experiments instead of writing a model."
)
def train_glands(
    data_directory: Path,
    output_path: Path,
    base_directory: Path | None,
    fold_count: int | None,
    run_experiments: bool,
    **settings: Any,
) -> None:
    """Train the gland locator, ensembles and refiners on the cases of the train split."""
    from ..cases import find_cases
    from ..glands.evaluation import format_report
    from ..training.glands import experiments
    from ..training.glands.run import start_run, write_model

    run = start_run(find_cases(data_directory), output_path, Settings(**settings), base_directory)
    if fold_count:
        print(format_report(list(experiments.cross_validate_submandibular(run, fold_count))))
    if run_experiments:
        rows = [[title, f"{dice:.3f}"] for title, dice in experiments.run_experiments(run)]
        print(format_text_table([["Experiment", "Dice"], *rows]))
    if not (fold_count or run_experiments):
        if scores := write_model(run):
            print(f"Held-out patients:\n{format_report(scores)}\n")
        print(f"Wrote the model to {output_path}. Use it with --model.")
