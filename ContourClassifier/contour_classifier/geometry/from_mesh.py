"""A closed surface of triangles → axial slices."""

import numpy as np

from . import limits
from .reslice import create_lattice
from .scanlines import enumerate_crossings, rasterize_edges
from .stack import SliceStack, create_trimmed_stack

MATCHING_ROUND_COUNT = 4
STEPS_PER_PIXEL = 1024  # segment endpoints are rounded to this resolution to find coincident ones


def create_stack_from_mesh(points_lps_mm: np.ndarray, triangles: np.ndarray) -> SliceStack | None:
    """Return the slices that `triangles` (rows of three point indices) enclose, or None if they enclose nothing.

    Triangles may face either way and need not share their points. A hole in the surface is bridged.
    """
    if not len(triangles):
        return None
    limits.check_coordinates(points_lps_mm)
    by_axis = np.array(points_lps_mm.T, float, order="C")
    start, step, (columns, rows, planes) = create_lattice(np.array([by_axis.min(axis=1), by_axis.max(axis=1)]))
    x, y, z = (by_axis - start[:, None]) / step[:, None]
    shape = planes, rows, columns
    plane, x, y = _close_outlines(shape, *_intersect_planes(x, y, z - 0.5, triangles, planes))
    occupancy = rasterize_edges((x[0], y[0], x[1], y[1]), plane, shape)
    return create_trimmed_stack(occupancy, start[2] + (np.arange(planes) + 0.5) * step[2], start[:2], step[:2])


def _intersect_planes(
    x: np.ndarray, y: np.ndarray, z: np.ndarray, triangles: np.ndarray, planes: int
) -> tuple[np.ndarray, ...]:
    """Return the plane (n) and the endpoints' x and y (2, n) of each intersection of a triangle with an integer z."""
    next_plane = np.ceil(z).clip(0, planes).astype(np.int16).take(triangles.T)
    first, crossed = next_plane.min(axis=0), np.ptp(next_plane, axis=0)
    limits.check_count(int(crossed.sum()), limits.MAX_POINTS_PER_STRUCTURE, "points in one structure")
    cut, plane = enumerate_crossings(first, crossed)

    # One vertex is alone on its side of the plane. Its two edges are interpolated upward, so that the triangles on
    # both sides of an edge get an identical point.
    a, b, c = triangles.take(cut, axis=0).T
    a_below, b_below, c_below = next_plane.take(cut, axis=1) <= plane
    apex = np.where(a_below == b_below, c, np.where(a_below == c_below, b, a))
    others = np.array([np.where(b_below == c_below, b, a), np.where(a_below == b_below, b, c)])
    is_apex_below = a_below ^ b_below ^ c_below
    lower, upper = np.where(is_apex_below, apex, others), np.where(is_apex_below, others, apex)
    fraction = (plane - z[lower]) / (z[upper] - z[lower])
    return plane, *(part[lower] + fraction * (part[upper] - part[lower]) for part in (x, y))


def _close_outlines(
    shape: tuple[int, int, int], plane: np.ndarray, x: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Clip the segments to `shape`, and join the unmatched endpoints of each plane in pairs."""
    planes, rows, columns = shape
    y, x = (np.rint(part.clip(0, size) * STEPS_PER_PIXEL).astype(np.int64) for part, size in ((y, rows), (x, columns)))
    fine = planes, rows * STEPS_PER_PIXEL + 1, columns * STEPS_PER_PIXEL + 1
    ends, counts = np.unique(np.ravel_multi_index((plane, y, x), fine), return_counts=True)
    open_ends = np.column_stack(np.unravel_index(ends[counts % 2 == 1], fine))
    open_plane, open_y, open_x = _pair_endpoints(open_ends).T
    x, y = np.hstack([x, open_x]), np.hstack([y, open_y])
    return np.append(plane, open_plane[0]), x / STEPS_PER_PIXEL, y / STEPS_PER_PIXEL


def _pair_endpoints(points: np.ndarray) -> np.ndarray:
    """Return pairs (n, 2, 3) of sorted (plane, y, x) rows: mutual nearest neighbors, then the rest in order."""
    pairs = []
    for _ in range(MATCHING_ROUND_COUNT):
        if not len(points):
            break
        from scipy.spatial import KDTree

        # Each plane has an even count, and at this scale no neighbor lies in another plane.
        scaled = points * (2 * points[:, 1:].max() + 1, 1, 1)
        nearest, indices = KDTree(scaled).query(scaled, 2)[1][:, 1], np.arange(len(points))
        is_mutual = nearest[nearest] == indices
        pairs.append(np.stack([points, points[nearest]], axis=1)[is_mutual & (indices < nearest)])
        points = points[~is_mutual]
    return np.concatenate([*pairs, points.reshape(-1, 2, 3)])
