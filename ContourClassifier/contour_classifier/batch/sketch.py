"""The compact geometry that the report draws: a structure's frontal silhouette and its largest axial slice."""

from typing import Any

import numpy as np

from ..geometry import SliceStack
from ..result import StructureResult

SILHOUETTE_LEVELS = (0, 0.15, 0.5, 0.85, 1)
"""Fractions of the height, denser at the ends, where the width changes most."""
OUTLINE_PIXELS = 32
OUTLINE_ISLANDS = 6


def create_sketch(entry: StructureResult) -> dict[str, Any]:
    """Return JSON-safe geometry for `entry`. Only a structure that needs a review gets the costlier axial outline."""
    stack = entry.structure.stack
    if not stack:
        return {}
    sketch: dict[str, Any] = {"front": _compute_silhouette(stack)}
    if not entry.structure.has_orientation:
        sketch["is_unoriented"] = True
    if entry.status == "review" or (entry.status != "rename" and not entry.is_compliant):
        sketch["axial"] = _trace_largest_slice(stack)
    return sketch


def _compute_silhouette(stack: SliceStack) -> list[int]:
    """Return the minimum and maximum z, then the minimum and maximum x at each level, in millimeters."""
    min_z, max_z = stack.bounds_lps_mm[:, 2]
    levels_mm = min_z + (max_z - min_z) * np.array(SILHOUETTE_LEVELS)
    is_filled = stack.occupancy[abs(stack.z_mm - levels_mm[:, None]).argmin(axis=1)].any(axis=1)
    edges = np.column_stack([is_filled.argmax(axis=1), is_filled.shape[1] - is_filled[:, ::-1].argmax(axis=1)])
    return np.rint([min_z, max_z, *(stack.corner_mm[0] + stack.pixel_mm[0] * edges).ravel()]).astype(int).tolist()


def _trace_largest_slice(stack: SliceStack) -> list[object]:
    """Return the slice's width and height in millimeters, the same in half pixels, and its SVG path in half pixels."""
    from ..io.outlines import trace_outlines

    occupancy = stack.occupancy[stack.areas_mm2.argmax()]
    mask = occupancy > occupancy.max() // 2
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    mask = mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    size_mm = stack.pixel_mm * mask.shape[::-1]
    for axis, length in enumerate(mask.shape):
        # Pooling, unlike subsampling, keeps a thin ring closed.
        mask = np.logical_or.reduceat(mask, np.arange(0, length, -(-length // OUTLINE_PIXELS)), axis)
    polygons = sorted(trace_outlines(mask), key=len, reverse=True)[:OUTLINE_ISLANDS]
    offsets = (np.diff(polygon * 2 + 1, axis=0, prepend=0).astype(int).ravel() for polygon in polygons)
    path = "".join(f"M{x} {y}l{' '.join(map(str, rest))}z".replace(" -", "-") for x, y, *rest in offsets)
    return [*size_mm.round(1).tolist(), 2 * mask.shape[1], 2 * mask.shape[0], path]
