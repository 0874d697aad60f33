"""Progress callbacks."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Called periodically with the completed fraction of the work, 0 to 1. Raising from it cancels the work."""


def ignore_progress(progress_fraction: float) -> None:
    """The `Progress` for callers that display none."""
