"""Invertible maps of points (n, 3) in LPS millimeters.

Point arrays are column-major where speed matters, so each map works on the transpose and keeps that layout.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

PointMap = Callable[[np.ndarray], np.ndarray]

_INVERSION_ITERATION_COUNT = 4


@dataclass(frozen=True, eq=False)
class Warp:
    """A change of coordinates that approximately preserves distances, and its inverse."""

    forward: PointMap
    backward: PointMap

    @property
    def inverse(self) -> "Warp":
        return Warp(self.backward, self.forward)

    def __rshift__(self, other: "Warp") -> "Warp":
        """Return the warp that applies this one, then `other`."""
        return Warp(lambda p: other.forward(self.forward(p)), lambda p: self.backward(other.backward(p)))


IDENTITY = Warp(lambda points: points, lambda points: points)


def create_affine_warp(matrix: np.ndarray, source: ArrayLike = (0, 0, 0), target: ArrayLike = (0, 0, 0)) -> Warp:
    """Return the warp with the linear part `matrix` that maps the point `source` to `target`."""

    def create_map(linear: np.ndarray, start: ArrayLike, end: ArrayLike) -> PointMap:
        offset = (np.asarray(end) - linear @ np.asarray(start)).astype(np.float32)[:, None]
        linear = linear.astype(np.float32)
        return lambda points: (linear @ points.T + offset).T

    return Warp(create_map(matrix, source, target), create_map(np.linalg.inv(matrix), target, source))


def create_translation(offset_mm: ArrayLike) -> Warp:
    return create_affine_warp(np.eye(3), target=offset_mm)


MIRROR = create_affine_warp(np.diag([-1.0, 1.0, 1.0]))


def create_height_warp(z_mm: np.ndarray, shifts_mm: np.ndarray) -> Warp:
    """Return the warp that translates the axial plane at each of the ascending `z_mm` by that row of `shifts_mm`.

    Shifts are interpolated linearly between these planes, and constant beyond them.
    """

    def create_map(heights: np.ndarray, shifts: np.ndarray) -> PointMap:
        first = np.float32(heights[0])
        table = np.array([np.interp(np.arange(first, heights[-1] + 1), heights, s) for s in shifts.T], np.float32)
        return lambda p: (p.T + table.take((p[:, 2] - first).astype(np.intp), axis=1, mode="clip")).T

    return Warp(create_map(z_mm, shifts_mm), create_map(z_mm + shifts_mm[:, 2], -shifts_mm))


def sample_elastic_warp(
    amplitudes_mm: ArrayLike, wavelength_mm: ArrayLike, rng: np.random.Generator, wave_count: int = 6
) -> Warp:
    """Return a smooth random deformation, as a sum of plane waves.

    `amplitudes_mm` is the standard deviation of the displacement and `wavelength_mm` the typical wavelength, each a
    scalar or a value per axis. The warp is invertible while their ratio is below about 1/25.
    """
    directions = rng.normal(size=(wave_count, 3))
    directions *= rng.uniform(0.6, 1.4, (wave_count, 1)) / np.linalg.norm(directions, axis=1, keepdims=True)
    wave_vectors = (2 * np.pi * directions / np.asarray(wavelength_mm)).astype(np.float32)
    phases = rng.uniform(0, 2 * np.pi, (wave_count, 1)).astype(np.float32)
    weights = (rng.normal(size=(wave_count, 3)) * np.asarray(amplitudes_mm) * np.sqrt(2 / wave_count)).T.astype(
        np.float32
    )

    def compute_displacement(points: np.ndarray) -> np.ndarray:
        return (weights @ np.sin(wave_vectors @ points.T + phases)).T

    def invert_displacement(points: np.ndarray) -> np.ndarray:
        estimate = points
        for _ in range(_INVERSION_ITERATION_COUNT):
            estimate = points - compute_displacement(estimate)
        return estimate

    return Warp(invert_displacement, lambda points: points + compute_displacement(points))


def sample_rotation(deviations_degrees: ArrayLike, rng: np.random.Generator) -> np.ndarray:
    """Return a rotation matrix with normally distributed angles about x, y and z."""
    return Rotation.from_rotvec(rng.normal(0, np.asarray(deviations_degrees, float), 3), degrees=True).as_matrix()
