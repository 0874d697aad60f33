"""`batch`: curate a whole archive."""

import sys
from pathlib import Path
from typing import Any

import click

from ..errors import InputError
from .options import POSITIVE_INTEGER, create_output_option, model_option, profile_option


@click.command(epilog="FOLDER is the archive, in any layout. It is never changed.")
@click.argument("input_directory", type=Path, metavar="FOLDER")
@create_output_option("OUT", "A new directory, or that of a run to resume.", required=True)
@click.option("--dry-run", is_flag=True, help="Write the report and the tables, but no copies; store no decision.")
@click.option(
    "--decisions",
    type=Path,
    multiple=True,
    metavar="FILE",
    help="Apply a reviewed table, or the file from the report. May be repeated.",
)
@click.option("--accept-all", is_flag=True, help="Accept each open spelling's proposal from the last run; no conflict.")
@click.option("--save-profile", type=Path, metavar="FILE", help="Save the decisions on spellings as a naming profile.")
@click.option("--template", type=Path, metavar="FILE", help="Tabulate which sets have the structures in this file.")
@click.option("--glands", is_flag=True, help="Draw and check salivary glands where there is a CT.")
@click.option("--add-glands", is_flag=True, help="As --glands, and add them to a second copy of each RTSTRUCT.")
@click.option(
    "--reverse", type=Path, metavar="LOG", help="Give the copies in FOLDER their old names, from this audit log."
)
@model_option
@profile_option
@click.option("--workers", type=POSITIVE_INTEGER, metavar="N", help="Processes to use; by default, all cores.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option("--show-paths", is_flag=True, help="Put paths in the report. They can identify patients.")
@click.option("--show-names", is_flag=True, help="Put full structure names in the report. They can identify patients.")
def batch(
    input_directory: Path,
    output_path: Path,
    reverse: Path | None,
    workers: int | None,
    scheduler: str | None,
    show_paths: bool,
    show_names: bool,
    **curation_options: Any,
) -> None:
    """Write renamed copies of a whole archive, with one report. The exit status is 1 if any set failed."""
    from rich.console import Console
    from rich.progress import Progress

    from ..batch import curate_archive, reverse_archive

    if reverse and any(curation_options.values()):
        raise InputError("--reverse goes only with --workers or --scheduler.")
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal, speed_estimate_period=300) as bar:
        task = bar.add_task("Finding structure sets", total=None)

        def update_progress(progress_fraction: float) -> None:
            if progress_fraction:
                bar.update(task, description="Curating", total=1, completed=progress_fraction)

        run_options: dict[str, Any] = {"workers": workers, "scheduler": scheduler, "progress": update_progress}
        if reverse:
            summary = reverse_archive(input_directory, output_path, reverse, **run_options)
        else:
            summary = curate_archive(
                input_directory,
                output_path,
                show_paths=show_paths,
                show_names=show_names,
                **curation_options,
                **run_options,
            )
    print(summary)
    sys.exit(0 if summary.ok else 1)
