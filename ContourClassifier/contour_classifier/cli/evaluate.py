"""`contour-classifier evaluate`."""

from pathlib import Path

import click

from ..errors import InputError
from .default_command import ClassifierByDefault
from .evaluate_glands import evaluate_glands
from .options import create_output_option, data_argument, model_option, overwrite_option


@click.group(cls=ClassifierByDefault, commands=[evaluate_glands])
def evaluate() -> None:
    """Measure a model on cases with known organs."""


@evaluate.command("classifier", epilog="DATA is a directory of correctly named cases.")
@data_argument
@create_output_option("PNG", "Draw the confusion matrix here (extra: plot).")
@model_option
@click.option(
    "--folds",
    "work_directory",
    type=Path,
    metavar="WORK",
    help="Score each fold of a training run on the patients it left out.",
)
@click.option("--collection", metavar="NAME", help="Score only this subdirectory with its own cases.json.")
@click.option("--robustness", is_flag=True, help="Add small subsets, missing slices and each stage.")
@overwrite_option
def evaluate_classifier(
    data_directory: Path,
    output_path: Path | None,
    model: Path | None,
    work_directory: Path | None,
    collection: str | None,
    robustness: bool,
    overwrite: bool,
) -> None:
    """Score the classifier on the test split, or on every case if there is none; plain `evaluate DATA` does this."""
    from ..cases import find_cases
    from ..evaluation.exported_sets import evaluate_exported_sets
    from ..evaluation.report import format_report
    from ..evaluation.run import WHOLE_SETS, evaluate_cases, select_left_out_cases, select_test_cases
    from ..evaluation.spellings import load_spellings
    from ..io.atomic import check_output

    if output_path:
        from ..evaluation.confusion import plot_confusion_matrix

        if output_path.suffix.lower() != ".png":
            raise InputError("The confusion matrix needs a file name that ends in .png.")
        check_output(output_path, data_directory, overwrite=overwrite)
    if work_directory and model:
        raise InputError("--folds scores the models of the folds, so it cannot be combined with --model.")
    cases = [case for case in find_cases(data_directory) if collection in (None, case.collection)]
    if not cases:
        raise InputError(f"{data_directory.name} has no cases in a collection named {collection!r}.")
    pairs = select_left_out_cases(cases, work_directory) if work_directory else select_test_cases(cases, model)
    groups = evaluate_cases(pairs, load_spellings(data_directory), include_robustness=robustness)
    has_exported_sets = work_directory is None and collection is None
    print(format_report(groups, evaluate_exported_sets(data_directory, model) if has_exported_sets else None))
    if output_path:
        plot_confusion_matrix([outcome for g in groups.values() for outcome in g.outcomes[WHOLE_SETS]], output_path)
