"""`rename`: write a renamed copy."""

from pathlib import Path

import click

from ..tables import escape_control_characters
from .classify import print_result
from .options import (
    STRUCTURES_HELP,
    create_output_option,
    model_option,
    overwrite_option,
    profile_option,
    structures_argument,
)


@click.command(epilog=STRUCTURES_HELP)
@structures_argument
@create_output_option("OUT", "Where to write the copy.", required=True)
@click.option(
    "--accept",
    multiple=True,
    metavar="ID|ID=NAME|all",
    help="Also apply this structure's review, give it this name, or apply every review that is not a conflict. "
    "Repeat the option or separate several by commas.",
)
@overwrite_option
@model_option
@profile_option
def rename(
    path: Path, output_path: Path, accept: tuple[str, ...], overwrite: bool, model: Path | None, profile: Path | None
) -> None:
    """Write a copy with the confident renames applied. The input is never changed."""
    from .. import api

    renamed = api.rename(path, output_path, accept=accept, overwrite=overwrite, model=model, profile=profile)
    print_result(renamed.result)
    lines = ["", f"Renamed {len(renamed.names)} of {len(renamed.result)} structures in {output_path}."]
    if review_count := sum(e.status == "review" and e.id not in renamed.accepted_ids for e in renamed.result):
        lines.append(f"Left for review: {review_count}. Apply them with --accept ID, ID=NAME or all.")
    print(*map(escape_control_characters, lines + renamed.notices), sep="\n")
