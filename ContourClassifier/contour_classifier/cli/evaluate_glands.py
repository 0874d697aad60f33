"""`evaluate glands`: Dice from the CT alone."""

from pathlib import Path

import click

from ..errors import InputError
from .options import data_argument, model_option


@click.command("glands", epilog="DATA is a directory of cases with CT and gland contours.")
@data_argument
@click.option(
    "--split",
    type=click.Choice(["test", "validation", "all"]),
    default="test",
    show_default=True,
    help="The patients to measure.",
)
@click.option(
    "--windows",
    "compare_windows",
    is_flag=True,
    help="Compare the fixed window, ours and the paper's oracle search (slow).",
)
@click.option("--ensembles", "compare_ensembles", is_flag=True, help="Compare ensemble sizes and cut-offs.")
@model_option
def evaluate_glands(
    data_directory: Path, split: str, compare_windows: bool, compare_ensembles: bool, model: Path | None
) -> None:
    """Measure drawn glands against the contours of cases."""
    from rich.console import Console
    from rich.progress import Progress

    from ..cases import find_cases, split_cases
    from ..glands.evaluation import format_report, score_cases
    from ..glands.model import load_model

    cases = find_cases(data_directory)
    if split != "all":
        cases = split_cases(cases)[1] if split == "validation" else [case for case in cases if case.split == "test"]
    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Drawing", total=1)
        scores = score_cases(
            cases,
            load_model(model),
            compare_windows=compare_windows,
            compare_ensembles=compare_ensembles,
            progress=lambda progress_fraction: bar.update(task, completed=progress_fraction),
        )
    if not scores:
        raise InputError(f"No case of the split {split!r} has both a CT and a gland contour.")
    print(format_report(scores))
