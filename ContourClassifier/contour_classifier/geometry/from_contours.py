"""Closed planar contours, in any plane → axial slices."""

from collections.abc import Sequence

import numpy as np

from . import limits
from .reslice import MIN_PIXEL_MM, get_box_corners, reslice_axially
from .scanlines import rasterize_edges
from .stack import MAX_PIXELS, SliceStack, create_trimmed_stack

PLANE_TOLERANCE_MM = 0.1
MIN_AREA_MM2 = 1e-3


def create_stack_from_contours(
    contours_lps_mm: Sequence[np.ndarray], max_pixels: int = MAX_PIXELS
) -> SliceStack | None:
    """Return the slices that closed contours (each an n × 3 array) enclose, or None if they enclose nothing.

    Contours on one plane combine by the even-odd rule, so nested contours, keyholes and XOR contours all make
    the same hole. A contour that is stored twice counts once, and one without area is ignored.

    >>> square = np.array([[0, 0, 0], [20, 0, 0], [20, 20, 0], [0, 20, 0]])
    >>> round(create_stack_from_contours([square, square + (0, 0, 2.5)]).volume_cc, 2)
    2.0
    """
    contours = [contour for contour in contours_lps_mm if len(contour) >= 3]
    if not contours:
        return None
    sizes = np.array([len(contour) for contour in contours])
    limits.check_count(int(sizes.sum()), limits.MAX_POINTS_PER_STRUCTURE, "points in one structure")
    points = np.concatenate(contours, dtype=float)
    limits.check_coordinates(points)

    starts = np.cumsum(sizes) - sizes
    next_indices = np.arange(1, len(points) + 1)
    next_indices[starts + sizes - 1] = starts
    local = points - np.repeat(points[starts], sizes, axis=0)
    area_vectors = np.add.reduceat(np.cross(local, local[next_indices]), starts) / 2
    areas = np.linalg.norm(area_vectors, axis=1)
    valid = areas > MIN_AREA_MM2
    if not valid.any():
        return None

    if np.maximum.reduceat(np.abs(local[:, 2]), starts)[valid].max() <= PLANE_TOLERANCE_MM:
        return _rasterize_contours(points, next_indices, sizes, areas, max_pixels)
    to_plane = _create_plane_axes(area_vectors[areas.argmax()] / areas.max())
    tilted = _rasterize_contours(points @ to_plane.T, next_indices, sizes, areas, max_pixels)
    if tilted is None:
        return None
    return reslice_axially(
        lambda lps_mm: tilted.sample_occupancy(lps_mm @ to_plane.T), get_box_corners(tilted.bounds_lps_mm) @ to_plane
    )


def _create_plane_axes(normal: np.ndarray) -> np.ndarray:
    """Return three orthonormal rows, of which the last is `normal`."""
    first = np.cross(np.eye(3)[np.abs(normal).argmin()], normal)
    first /= np.linalg.norm(first)
    return np.array([first, np.cross(normal, first), normal])


def _rasterize_contours(
    points: np.ndarray, next_indices: np.ndarray, sizes: np.ndarray, areas: np.ndarray, max_pixels: int
) -> SliceStack | None:
    """Scan-convert contours that lie on planes of constant third coordinate, all at once."""
    starts = np.cumsum(sizes) - sizes
    heights = np.add.reduceat(points[:, 2], starts) / sizes
    valid = np.flatnonzero(areas > MIN_AREA_MM2)
    valid = valid[np.argsort(heights[valid], kind="stable")]
    starts_plane = np.diff(heights[valid], prepend=-np.inf) > PLANE_TOLERANCE_MM
    z_mm = heights[valid][starts_plane]
    limits.check_count(len(z_mm), limits.MAX_PLANES_PER_STRUCTURE, "slices in one structure")
    plane = np.full(len(sizes), -1)
    plane[valid] = np.cumsum(starts_plane) - 1

    # Plane, bounding box and area identify a duplicate, whatever its first point and direction.
    lows, highs = np.minimum.reduceat(points[:, :2], starts), np.maximum.reduceat(points[:, :2], starts)
    signature = np.column_stack([plane, lows, highs, areas])[valid].round(2)
    distinct = valid[np.unique(signature, axis=0, return_index=True)[1]]
    point_indices = np.flatnonzero(np.repeat(np.isin(np.arange(len(sizes)), distinct), sizes))

    corner = lows[distinct].min(axis=0)
    extent = np.maximum(highs[distinct].max(axis=0) - corner, 1e-3)
    columns, rows = np.minimum(np.ceil(extent / MIN_PIXEL_MM), max_pixels).astype(int)
    pixel = extent / (columns, rows)
    x, y = ((points[:, axis] - corner[axis]) / pixel[axis] for axis in (0, 1))
    edges = x[point_indices], y[point_indices], x[next_indices[point_indices]], y[next_indices[point_indices]]
    occupancy = rasterize_edges(edges, np.repeat(plane, sizes)[point_indices], (len(z_mm), rows, columns))

    # A tiny contour can fall between scanlines; an occupancy of 1 keeps its slice in the stack.
    first = starts[distinct]
    index = plane[distinct], y[first].astype(int).clip(0, rows - 1), x[first].astype(int).clip(0, columns - 1)
    occupancy[index] = np.maximum(occupancy[index], 1)
    return create_trimmed_stack(occupancy, z_mm, corner, pixel)
