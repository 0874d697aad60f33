"""`train paper` and `train search`: the experiments of Livermore et al. 2022."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from ..tables import format_text_table
from ..training.classifier.config import PAPER_VARIANTS, SliceConfig, TrainingConfig
from .options import POSITIVE_INTEGER
from .train_options import add_training_options


def _add_study_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options of a study, and pass them to `command` as `config`."""

    @add_training_options(sample_count=300, step_count=250)
    @wraps(command)
    def run_study(seed: int, sample_count: int, step_count: int, pretrained: bool, **arguments: Any) -> None:
        slices = SliceConfig(batch_size=256, step_count=step_count, pretrained=pretrained)
        command(config=TrainingConfig(seed, sample_count, slices), **arguments)

    return run_study


@click.command("paper")
@_add_study_options
@click.option("--variant", "variants", multiple=True, help=f"Any of {', '.join(PAPER_VARIANTS)}; all if none.")
def run_paper_comparison(
    data_directory: Path, output_path: Path, config: TrainingConfig, worker_count: int, variants: tuple[str, ...]
) -> None:
    """Train and score the networks of Livermore et al. 2022, Table 2."""
    from ..training.classifier.studies import compare_variants

    rows = [["Variant", "Slices", "Slices, mean per class", "After voting", "After voting, mean per class"]]
    for result in compare_variants(data_directory, output_path, config, variants, worker_count):
        values = [v for s in (result.per_slice, result.after_voting) for v in (s.accuracy.value, s.mean_per_class)]
        rows.append([result.name, *(f"{value:.1%}" for value in values)])
    print(format_text_table(rows))


@click.command("search")
@_add_study_options
@click.option("--trials", "trial_count", type=POSITIVE_INTEGER, default=20, show_default=True)
def run_hyperparameter_search(
    data_directory: Path, output_path: Path, config: TrainingConfig, worker_count: int, trial_count: int
) -> None:
    """Search the slice network's hyperparameters with Optuna's TPE, on validation patients."""
    from ..training.classifier.studies import search_hyperparameters

    settings, accuracy = search_hyperparameters(data_directory, output_path, config, trial_count, worker_count)
    print(f"Best mean accuracy per class on validation slices: {accuracy:.1%}, with")
    print(*(f"  {name} = {value:.3g}" for name, value in settings.items()), sep="\n")
