"""Progress bars for the long stages of training."""

from collections.abc import Iterable, Sequence

from rich import progress
from rich.console import Console


def iterate_with_progress[T](items: Sequence[T], title: str) -> Iterable[T]:
    return progress.track(items, title, console=Console(stderr=True), refresh_per_second=1, update_period=1)
