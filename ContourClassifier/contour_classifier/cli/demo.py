"""`demo`: classify the generated phantom."""

from pathlib import Path

import click

from .classify import print_result
from .options import create_output_option, json_option


@click.command()
@create_output_option("FILE", "Also save the phantom as an RTSTRUCT.")
@json_option
def demo(output_path: Path | None, as_json: bool) -> None:
    """Classify a generated head-and-neck phantom with messy names."""
    from .. import api
    from ..demo import phantom, write_phantom

    if output_path:
        write_phantom(output_path)
    print_result(api.classify(phantom()), as_json)
