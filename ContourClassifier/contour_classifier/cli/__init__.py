"""The command line. Command modules import what is heavy inside their function, so that start-up stays quick."""

import io
import sys

import click

from ..errors import InputError
from ..tables import escape_control_characters

INTERRUPT_EXIT_STATUS = 130


def main() -> None:
    """Run a command. Bad input ends it with one sentence and exit status 1."""
    from .app import app

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a Windows code page cannot show every name
    try:
        sys.exit(app(prog_name="contour-classifier", standalone_mode=False, windows_expand_args=False) or 0)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit(INTERRUPT_EXIT_STATUS)
    except InputError as error:
        sys.exit(escape_control_characters(f"Error: {error}"))
    except ModuleNotFoundError as error:
        sys.exit(f'Error: This command needs the package {error.name}; in the checkout, run: pip install ".[train]"')
    except OSError as error:
        location = f": {error.filename}" if error.filename else ""
        sys.exit(escape_control_characters(f"Error: {error.strerror or error}{location}."))
