"""`classify`: show what each structure is and should be called."""

import json
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..tables import escape_control_characters
from .options import STRUCTURES_HELP, json_option, model_option, profile_option, structures_argument

if TYPE_CHECKING:
    from ..result import Result

STRICT_EXIT_STATUS = 3


@click.command(epilog=STRUCTURES_HELP)
@structures_argument
@json_option
@click.option(
    "--strict", is_flag=True, help=f"Exit with status {STRICT_EXIT_STATUS} on a conflict or a non-compliant name."
)
@model_option
@profile_option
def classify(path: Path, as_json: bool, strict: bool, model: Path | None, profile: Path | None) -> None:
    """Show each structure's TG-263 name and why. Nothing is changed."""
    from .. import api

    result = api.classify(path, model=model, profile=profile)
    print_result(result, as_json)
    messages = list(result.profile.notices)
    failures = [entry for entry in result if strict and entry.is_compliant is False]
    messages += [f'Not compliant: "{entry.name}". {entry.broken_rule}' for entry in failures]
    for message in messages:
        print(escape_control_characters(message), file=sys.stderr)
    if failures:
        sys.exit(STRICT_EXIT_STATUS)


def print_result(result: "Result", as_json: bool = False) -> None:
    """Print `result` as JSON, or as a table that fits the terminal."""
    width = shutil.get_terminal_size((120, 0)).columns - 1
    print(json.dumps(result.to_dict(), indent=2) if as_json else result.table(width))
