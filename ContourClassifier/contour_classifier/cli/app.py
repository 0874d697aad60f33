"""The Click group with all commands."""

import click

from .. import __version__
from .batch import batch
from .classify import classify
from .demo import demo
from .evaluate import evaluate
from .rename import rename
from .segment import segment_ct
from .train import train


@click.group(
    commands=[classify, rename, batch, segment_ct, demo, train, evaluate],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@click.version_option(__version__, message="%(version)s", help="Print the version.")
def app() -> None:
    """TG-263 names for radiotherapy contours, from their geometry. Research software, not a medical device."""
