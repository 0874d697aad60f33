"""Solids as signed distance functions, which can be warped, offset, combined and rasterized on any grid."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy import ndimage
from torch.nn.functional import grid_sample

from ....geometry import SliceStack
from ....geometry.stack import MAX_OCCUPANCY
from .warp import PointMap, Warp, create_affine_warp, create_translation

_MAX_GRID_STEP_COUNT = 44
_MAX_HULL_POINT_COUNT = 150
_MIN_COMPONENT_FRACTION = 0.04
_DIRECTIONS = np.array([step for step in product((-1, 0, 1), repeat=3) if any(step)], np.float32)
_DIRECTIONS /= np.linalg.norm(_DIRECTIONS, axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Solid:
    """`distance` maps points (n, 3) to millimeters from the surface, negative inside. The points `hull` span it."""

    distance: PointMap
    hull: np.ndarray

    @cached_property
    def bounds(self) -> np.ndarray:
        """The minimum (row 0) and maximum (row 1) x, y and z."""
        return np.array([self.hull.min(axis=0), self.hull.max(axis=0)])

    @property
    def center(self) -> np.ndarray:
        return (self.bounds[0] + self.bounds[1]) / 2

    @property
    def size(self) -> np.ndarray:
        return self.bounds[1] - self.bounds[0]

    def apply_warp(self, warp: Warp) -> "Solid":
        return Solid(lambda points: self.distance(warp.backward(points)), warp.forward(self.hull))

    def apply_translation(self, offset_mm: ArrayLike) -> "Solid":
        return self.apply_warp(create_translation(offset_mm))

    def apply_matrix(self, matrix: np.ndarray, center: ArrayLike | None = None) -> "Solid":
        """Transform the solid about its center, and move that to `center` if given."""
        return self.apply_warp(create_affine_warp(matrix, self.center, self.center if center is None else center))

    def add_margin(self, margin_mm: float) -> "Solid":
        """Expand the solid or, with a negative `margin_mm`, contract it."""
        margin = np.float32(margin_mm)
        extremes = _find_extreme_points(self.hull) + _DIRECTIONS * margin
        hull = np.vstack([extremes, self.hull[len(_DIRECTIONS) :]]) if margin > 0 else self.hull
        return Solid(lambda points: self.distance(points) - margin, hull)

    def crop_z(self, low_z: float, high_z: float) -> "Solid":
        low, high = np.float32(low_z), np.float32(high_z)
        hull = np.clip(self.hull, np.array([-np.inf, -np.inf, low]), np.array([np.inf, np.inf, high]))
        return Solid(lambda p: np.maximum(self.distance(p), np.maximum(low - p[:, 2], p[:, 2] - high)), hull)

    def __or__(self, other: "Solid") -> "Solid":
        return Solid(lambda p: np.minimum(self.distance(p), other.distance(p)), np.vstack([self.hull, other.hull]))

    def __and__(self, other: "Solid") -> "Solid":
        hull = np.clip(self.hull, *other.bounds)
        return Solid(lambda p: np.maximum(self.distance(p), other.distance(p)), hull)

    def __sub__(self, other: "Solid") -> "Solid":
        if np.any(self.bounds[0] > other.bounds[1]) or np.any(other.bounds[0] > self.bounds[1]):
            return self
        return Solid(lambda p: np.maximum(self.distance(p), -other.distance(p)), self.hull)


@dataclass(frozen=True, eq=False)
class DistanceGrid:
    """A picklable distance function: `values[z, y, x]` on a regular grid, extrapolated beyond it."""

    values: np.ndarray
    center: np.ndarray
    half_size: np.ndarray

    def __call__(self, points: np.ndarray) -> np.ndarray:
        offsets = points.T.astype(np.float32, copy=False) - self.center[:, None]
        values = torch.from_numpy(self.values.astype(np.float32, copy=False))[None, None]
        grid = torch.from_numpy(offsets / self.half_size[:, None]).T[None, None, None]
        interpolated = grid_sample(values, grid, padding_mode="border", align_corners=True).view(-1).numpy()
        outside = np.maximum(np.abs(offsets) - self.half_size[:, None], 0)
        return interpolated + np.sqrt(np.einsum("xn,xn->n", outside, outside))


def create_solid_from_stack(stack: SliceStack) -> Solid:
    """Return a picklable solid of the same volume as `stack`, without its voxel steps and stray voxels."""
    low, high = stack.bounds_lps_mm
    step = np.maximum((high - low) / _MAX_GRID_STEP_COUNT, np.clip((high - low).max() / 28, 0.5, 1.3))
    axes = [np.arange(a - 3.5 * s, b + 4 * s, s) for a, b, s in zip(low, high, step, strict=True)]
    columns, rows = ((axes[axis] - stack.corner_mm[axis]) // stack.pixel_mm[axis] + 1 for axis in (0, 1))
    padded = np.pad(stack.occupancy, 1)
    indices = stack.find_slice_index(axes[2]) + 1, rows, columns
    indices = np.ix_(*(np.clip(i, 0, n - 1).astype(int) for i, n in zip(indices, padded.shape, strict=True)))
    occupancy = padded[indices] / np.float32(MAX_OCCUPANCY)

    voxel_mm = np.append(stack.pixel_mm, np.median(np.diff(stack.slabs_mm)))
    smooth = ndimage.gaussian_filter(occupancy, (0.4 * voxel_mm / step + 0.2)[::-1])
    inside = smooth >= max(np.quantile(smooth, 1 - occupancy.mean()), smooth.max() / 10)
    components = ndimage.label(inside)[0]
    component_sizes = np.bincount(components[inside])
    inside &= component_sizes[components] >= _MIN_COMPONENT_FRACTION * component_sizes.max()
    # One transform serves both signs: the distance to the nearest inner surface voxel.
    surface = inside & ~ndimage.binary_erosion(inside)
    distance = ndimage.distance_transform_edt(~surface, step[::-1]) * np.where(inside, -1, 1) - step.min() / 2
    # Interpolation thins narrow parts. Their volume is restored from the distances midway between grid points.
    distance -= 0.8 * np.quantile(ndimage.uniform_filter(distance, 2), inside.mean())
    return _create_solid_from_grid(distance.astype(np.float16), axes)


def create_ellipsoid(center: ArrayLike, radii: ArrayLike, exponent: float = 2.0) -> Solid:
    """Return a superellipsoid: an `exponent` of 2 gives an ellipsoid, and 8 nearly a box."""
    origin, scale = (np.broadcast_to(np.asarray(value, np.float32), 3)[:, None] for value in (center, radii))
    power, distance_scale = np.float32(exponent), np.sort(scale[:, 0])[:2].mean()

    def compute_distance(points: np.ndarray) -> np.ndarray:
        return ((np.abs((points.T - origin) / scale) ** power).sum(axis=0) ** (1 / power) - 1) * distance_scale

    unit_points = _DIRECTIONS / np.linalg.norm(_DIRECTIONS, exponent, axis=1, keepdims=True)
    return Solid(compute_distance, origin.T + scale.T * unit_points)


def create_sweep(knots: ArrayLike, exponent: float = 2.0) -> Solid:
    """Return the solid swept by a superellipsoid along `knots`, each (x, y, z, radius x, radius y, radius z)."""
    knots = np.asarray(knots, np.float32)
    if len(knots) == 1:
        return create_ellipsoid(knots[0, :3], knots[0, 3:], exponent)
    lengths = np.linalg.norm(np.diff(knots[:, :3], axis=0) / np.minimum(knots[1:, 3:], knots[:-1, 3:]), axis=1)
    knot_positions = np.cumsum([0, *(lengths + 1e-3)])
    positions = np.linspace(0, knot_positions[-1], int(min(knot_positions[-1] * 1.5, 70)) + len(knots))
    samples = np.array([np.interp(positions, knot_positions, column) for column in knots.T], np.float32)
    centers, radii = samples[:3], samples[3:]
    low, high = (centers - radii).min(axis=1), (centers + radii).max(axis=1)
    counts = np.clip((high - low) / radii.min(axis=1) * 1.6, 12, 34).astype(int) + 4
    padding = (high - low) * 0.12
    axes = [
        np.linspace(*values, dtype=np.float32) for values in zip(low - padding, high + padding, counts, strict=True)
    ]
    x, y, z = (np.abs((axes[i] - centers[i, :, None]) / radii[i, :, None]) ** np.float32(exponent) for i in range(3))
    planes = (y[:, :, None] + x[:, None]).reshape(len(positions), 1, -1)
    nearest = np.full((counts[2], planes.shape[2]), np.inf, np.float32)
    for plane, heights in zip(planes, z[:, :, None], strict=True):
        np.minimum(nearest, plane + heights, out=nearest)
    distance = (nearest ** np.float32(1 / exponent) - 1) * np.sort(radii, axis=0)[:2].mean()
    return _create_solid_from_grid(distance.reshape(counts[::-1]), axes)


def blend_solids(first: Solid, second: Solid, weight: float) -> Solid:
    """Return a shape between `first` (`weight` 0) and `second` (`weight` 1), in the bounding box of `first`."""
    aligned = second.apply_matrix(np.diag(first.size / second.size), first.center)
    return Solid(lambda p: (1 - weight) * first.distance(p) + weight * aligned.distance(p), first.hull)


def _create_solid_from_grid(distance: np.ndarray, axes: list[np.ndarray]) -> Solid:
    """`distance` is indexed [z, y, x], and `axes` holds the x, y and z coordinates of the grid."""
    first, last = (np.array([axis[index] for axis in axes], np.float32) for index in (0, -1))
    step = (last - first) / (np.array(distance.shape[::-1], np.float32) - 1)
    inside = distance <= max(distance.min(), 0)
    # The ends of the runs along x include every extreme point.
    indices = np.argwhere(inside & ~(np.roll(inside, 1, axis=2) & np.roll(inside, -1, axis=2)))
    points = first + indices[:, ::-1].astype(np.float32) * step
    extremes = _find_extreme_points(points) + np.sign(_DIRECTIONS) * step * 0.8
    hull = np.vstack([extremes, points[:: len(points) // _MAX_HULL_POINT_COUNT + 1]])
    return Solid(DistanceGrid(distance, (first + last) / 2, (last - first) / 2), hull)


def _find_extreme_points(points: np.ndarray) -> np.ndarray:
    return points[(_DIRECTIONS @ points.T).argmax(axis=1)]
