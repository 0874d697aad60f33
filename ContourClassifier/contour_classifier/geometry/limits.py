"""Sizes past which geometry is refused. Each is well above real use."""

import numpy as np

from ..errors import InputError

MAX_STRUCTURES = 1_000
MAX_PLANES_PER_STRUCTURE = 5_000
MAX_PLANES_PER_SET = 100_000
MAX_POINTS_PER_STRUCTURE = 5_000_000
MAX_CROSSINGS_PER_STRUCTURE = 10_000_000
MAX_EXTENT_MM = 3_000.0
MAX_COORDINATE_MM = 100_000.0


def check_count(count: int, limit: int, description: str) -> None:
    """Raise InputError if `count` exceeds `limit`; `description` reads like "structures in the set"."""
    if count > limit:
        raise InputError(f"There are {count:,} {description}, and the limit is {limit:,}.")


def check_coordinates(points_mm: np.ndarray) -> None:
    """Raise InputError if `points_mm` (n, 3) is not finite or exceeds the limits on position and extent."""
    by_axis = np.ascontiguousarray(points_mm.T)
    low, high = by_axis.min(axis=1), by_axis.max(axis=1)
    if not np.isfinite([low, high]).all():
        raise InputError("A structure has coordinates that are not numbers.")
    if np.abs([low, high]).max() > MAX_COORDINATE_MM:
        raise InputError(f"A structure lies more than {MAX_COORDINATE_MM / 1000:g} m from the origin.")
    if (high - low).max() > MAX_EXTENT_MM:
        raise InputError(f"A structure is more than {MAX_EXTENT_MM / 1000:g} m across.")
