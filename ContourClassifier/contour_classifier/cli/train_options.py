"""The options of every command that trains the slice network."""

from collections.abc import Callable

import click

from ..runtime import get_cpu_count
from .options import POSITIVE_INTEGER, Decorator, create_output_option, data_argument, seed_option


def add_training_options(sample_count: int | None = None, step_count: int | None = None) -> Decorator:
    """Return a decorator that adds the options, with these defaults."""
    decorators = [
        data_argument,
        create_output_option("DIRECTORY", "Repeat the command to resume an interrupted run.", required=True),
        seed_option,
        click.option(
            "--scenes",
            "sample_count",
            type=POSITIVE_INTEGER,
            default=sample_count,
            show_default=True,
            help="Structure sets to synthesize from the cases.",
        ),
        click.option(
            "--steps",
            "step_count",
            type=POSITIVE_INTEGER,
            default=step_count,
            show_default=True,
            help="Batches for the slice network.",
        ),
        click.option(
            "--pretrained/--no-pretrained",
            default=True,
            help="Start from ImageNet weights, downloaded from huggingface.co.",
        ),
        click.option(
            "--workers",
            "worker_count",
            type=POSITIVE_INTEGER,
            default=get_cpu_count,
            help="Processes that synthesize sets; by default, one per core.",
        ),
    ]

    def add_options(command: Callable[..., None]) -> Callable[..., None]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return add_options
