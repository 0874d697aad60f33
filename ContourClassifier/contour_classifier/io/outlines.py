"""The closed outlines of one slice of a mask."""

from collections import defaultdict

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

# Each side of a pixel, clockwise from the top: the (x, y) step to the neighbor across it, and its two corners.
_SIDES = (((0, -1), (0, 0), (1, 0)), ((1, 0), (1, 0), (1, 1)), ((0, 1), (1, 1), (0, 1)), ((-1, 0), (0, 1), (0, 0)))


def trace_outlines(mask: np.ndarray) -> list[np.ndarray]:
    """Return a polygon of (column, row) for each connected component of `mask`, between inside and outside pixels.

    Holes are joined to their component by a keyhole, the one form that every planning system reads as a hole.

    >>> trace_outlines(np.ones((1, 1)))[0].tolist()
    [[0.0, -0.5], [0.5, 0.0], [0.0, 0.5], [-0.5, 0.0]]
    """
    components, _ = ndimage.label(mask)
    polygons = []
    for label, (rows, columns) in enumerate(ndimage.find_objects(components), start=1):
        polygon, *holes = _trace_rings(components[rows, columns] == label)
        for hole in holes:
            polygon = _insert_keyhole(polygon, hole)
        polygons.append(polygon + np.array([columns.start, rows.start]))
    return polygons


def _trace_rings(component: np.ndarray) -> list[np.ndarray]:
    """Return the outer ring, then the rings of the holes."""
    padded = np.pad(component, 1)
    successors = defaultdict(list)
    for (dx, dy), start, end in _SIDES:
        for y, x in np.argwhere(component & ~np.roll(padded, (-dy, -dx), (0, 1))[1:-1, 1:-1]).tolist():
            successors[x + start[0], y + start[1]].append((x + end[0], y + end[1]))
    rings = []
    for first in list(successors):
        while successors[first]:
            corners = [first, successors[first].pop()]
            while corners[-1] != first:
                (x0, y0), (x, y) = corners[-2:]
                candidates = successors[x, y]
                right_turn = (x - (y - y0), y + (x - x0))  # follows the same pixel where two touch at a corner
                corners.append(candidates.pop(candidates.index(right_turn) if right_turn in candidates else 0))
            midpoints = (np.array(corners[:-1]) + corners[1:] - 1) / 2
            is_collinear = (np.roll(midpoints, 1, axis=0) + np.roll(midpoints, -1, axis=0) == 2 * midpoints).all(axis=1)
            rings.append(midpoints[~is_collinear])
    return rings


def _insert_keyhole(polygon: np.ndarray, hole: np.ndarray) -> np.ndarray:
    distances, nearest_indices = KDTree(polygon).query(hole)
    hole_index = distances.argmin()
    polygon_index = nearest_indices[hole_index]
    parts = polygon[: polygon_index + 1], hole[hole_index:], hole[: hole_index + 1], polygon[polygon_index:]
    return np.concatenate(parts)
