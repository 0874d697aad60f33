"""Even-odd rasterization of closed outlines, given as edges in any order."""

import numpy as np

from . import limits
from .stack import MAX_OCCUPANCY

SCANLINES_PER_ROW = 2


def enumerate_crossings(first: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return all pairs (item, level), where item i crosses `counts[i]` integer levels starting at `first[i]`."""
    item = np.repeat(np.arange(len(counts)), counts)
    return item, np.arange(len(item)) - (np.cumsum(counts) - counts - first)[item]


def rasterize_edges(edges: tuple[np.ndarray, ...], plane: np.ndarray, shape: tuple[int, int, int]) -> np.ndarray:
    """Return occupancy from edges (x0, y0, x1, y1 in pixels): exact along each scanline, sampled across them."""
    planes, rows, columns = shape
    x0, y0, x1, y1 = edges
    y0, y1 = y0 * SCANLINES_PER_ROW - 0.5, y1 * SCANLINES_PER_ROW - 0.5
    first_line = np.ceil(np.minimum(y0, y1)).astype(np.intp)
    crossed = np.ceil(np.maximum(y0, y1)).astype(np.intp) - first_line
    limits.check_count(int(crossed.sum()), limits.MAX_CROSSINGS_PER_STRUCTURE, "outline crossings in one structure")
    edge, line = enumerate_crossings(first_line, crossed)
    x = x0[edge] + (line - y0[edge]) / (y1 - y0)[edge] * (x1 - x0)[edge]

    # Every scanline is crossed an even number of times, so sorted crossings enter and leave in turn.
    width = columns + 2
    position = np.sort((plane[edge] * rows * SCANLINES_PER_ROW + line) * width + x.clip(0, columns))
    cell = position.astype(np.intp)
    subpixel = position - cell
    cell = cell // width // SCANLINES_PER_ROW * width + cell % width
    sign = np.tile([1.0, -1.0], len(cell) // 2) * (MAX_OCCUPANCY / SCANLINES_PER_ROW)
    steps = np.bincount(
        np.concatenate([cell, cell + 1]),
        np.concatenate([sign * (1 - subpixel), sign * subpixel]),
        planes * rows * width,
    )
    coverage = steps.astype(float, copy=False).reshape(planes, rows, width)  # integer if there is no crossing
    coverage[..., 0] += 0.5  # rounds the cumulative sums
    return coverage.cumsum(axis=2, out=coverage)[..., :columns].astype(np.uint8)
