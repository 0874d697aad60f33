"""Arguments and options that several commands share."""

from collections.abc import Callable
from pathlib import Path

import click

Decorator = Callable[[Callable[..., None]], Callable[..., None]]

POSITIVE_INTEGER = click.IntRange(1)
STRUCTURES_HELP = "PATH is an RTSTRUCT, a DICOM SEG, a .seg.nrrd, a label map or a directory of masks."

structures_argument = click.argument("path", type=Path)
data_argument = click.argument("data_directory", type=Path, metavar="DATA")
model_option = click.option(
    "--model", type=Path, metavar="DIRECTORY", help="A model that train wrote, in place of the bundled one."
)
profile_option = click.option(
    "--profile", type=Path, metavar="FILE", help="Your clinic's synonyms and output names, as CSV or .xlsx."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Replace OUT if it is an existing file, but never an input."
)
seed_option = click.option("--seed", type=click.IntRange(0), default=0, show_default=True)


def create_output_option(metavar: str, help: str, *, required: bool = False) -> Decorator:
    """Return `-o`, which sets the parameter `output_path`."""
    return click.option("-o", "--out", "output_path", type=Path, metavar=metavar, required=required, help=help)
