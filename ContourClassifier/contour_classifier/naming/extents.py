"""The sizes and positions that anatomy can have, from `extents.csv`.

A row applies to the roots that match one of its shell-style patterns, and the first matching row counts. Volumes
allow for children, surgery and scans that end inside the organ. Heights are those of the center of mass above the
center of the brainstem in an adult. The lateral distance is the mean distance of the volume from the midline.
"""

import csv
from fnmatch import fnmatchcase
from functools import cache
from math import inf
from pathlib import Path
from typing import NamedTuple

Interval = tuple[float, float]

UNBOUNDED: Interval = (-inf, inf)


class Extent(NamedTuple):
    volume_cc: Interval = UNBOUNDED
    height_mm: Interval = UNBOUNDED
    lateral_mm: Interval = UNBOUNDED
    resembled_roots: tuple[str, ...] = ()
    """The organs that geometry may take this anatomy for; "*" for any."""


@cache
def _read_rows() -> list[list[str]]:
    with Path(__file__).with_name("extents.csv").open(encoding="ascii", newline="") as file:
        return list(csv.reader(file))[1:]


def _is_pattern_match(root: str, pattern: str) -> bool:
    # fnmatch compiles a regular expression for each pattern, so rule most of them out first.
    return (
        fnmatchcase(root, pattern) if pattern[0] in (root[:1], "?") and not pattern.isidentifier() else root == pattern
    )


@cache
def get_extent(root: str) -> Extent:
    """Return the extent of `root`, which is unbounded if the table has no row for it."""
    for patterns, *bounds, resembled_roots in _read_rows():
        if any(_is_pattern_match(root, pattern) for pattern in patterns.split("|")):
            volume_cc, height_mm, lateral_mm = (
                (float(low or -inf), float(high or inf)) for low, high in zip(bounds[::2], bounds[1::2], strict=True)
            )
            return Extent(volume_cc, height_mm, lateral_mm, tuple(resembled_roots.split()))
    return Extent()
