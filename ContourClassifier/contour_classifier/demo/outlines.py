"""Formulas for axial outlines. Each returns closed contours, n × 3 in LPS millimetres."""

from collections.abc import Sequence

import numpy as np

SLICE_MM = 2.5
POINT_COUNT = 72
NOISE_MM = 0.35

Contours = list[np.ndarray]
Harmonics = Sequence[tuple[int, float, float]]

_ANGLES = np.linspace(0, 2 * np.pi, POINT_COUNT, endpoint=False)


def _interpolate_slices(rows: Sequence[Sequence[float]]) -> np.ndarray:
    """Rows that start with z, interpolated to every slice between the first and the last."""
    table = np.array(rows, float)
    z_mm = np.arange(np.ceil(table[0, 0] / SLICE_MM), np.floor(table[-1, 0] / SLICE_MM) + 1) * SLICE_MM
    return np.column_stack([np.interp(z_mm, table[:, 0], column) for column in table.T])


def _create_contour(xy: np.ndarray, z_mm: float) -> np.ndarray:
    return np.column_stack([xy.real, xy.imag, np.full(len(xy), z_mm)])


def create_loft(rows: Sequence[Sequence[float]], rotation_deg: float = 0, harmonics: Harmonics = ()) -> Contours:
    """Ellipses through rows of (z, center x, center y, radius along x, radius along y), inferior first.

    Each harmonic (lobes, depth as a fraction of the radius, direction of a lobe in degrees) makes them less regular.
    """
    wave = 1 + sum(
        depth * np.cos(lobes * (_ANGLES - np.radians(direction_deg))) for lobes, depth, direction_deg in harmonics
    )
    rotation = np.exp(1j * np.radians(rotation_deg))
    return [
        _create_contour(
            x + 1j * y + rotation * wave * (radius_x * np.cos(_ANGLES) + 1j * radius_y * np.sin(_ANGLES)), z
        )
        for z, x, y, radius_x, radius_y in _interpolate_slices(rows)
    ]


def create_ellipsoid(
    center: Sequence[float], radii: Sequence[float], rotation_deg: float = 0, harmonics: Harmonics = ()
) -> Contours:
    x, y, z = center
    rows = [
        (z + radii[2] * height, x, y, *np.multiply(radii[:2], np.sqrt(1 - height**2)))
        for height in np.linspace(-0.98, 0.98, 41)
    ]
    return create_loft(rows, rotation_deg, harmonics)


def create_mandible(rows: Sequence[Sequence[float]]) -> Contours:
    """Bands along a horseshoe, through rows of (z, start, end, half thickness).

    Start and end run from 0 at the chin to 1 at the joint. A band that starts at the chin is one piece.
    """
    contours = []
    for z, start, end, half in _interpolate_slices(rows):
        along = np.linspace(start if start else -end, end, POINT_COUNT // 2)
        middle = 54 * np.tanh(1.9 * along) + 1j * (-108 + 84 * np.abs(along) ** 1.6)
        tangent = np.gradient(middle)
        taper = np.sqrt(np.sqrt(1 - np.linspace(-0.99, 0.99, len(along)) ** 4))
        across = 1j * tangent / np.abs(tangent) * half * taper
        band = [_create_contour(np.concatenate([middle + across, (middle - across)[::-1]]), z)]
        contours += band + mirror_contours(band) if start else band
    return contours


def add_contour_noise(contours: Contours) -> Contours:
    """Add radial noise, seeded by the slice position so that a margin gets the same noise as its organ."""
    noisy_contours = []
    for contour in contours:
        random = np.random.default_rng(round(abs(contour[0, 2]) / SLICE_MM))
        noise = random.normal(0, NOISE_MM, 6) @ np.cos(np.outer(range(6), _ANGLES) + random.uniform(0, 7, (6, 1)))
        outward = contour - contour.mean(axis=0)
        radii = np.linalg.norm(outward, axis=1)
        noisy_contours.append(contour + outward * (noise * min(1, radii.mean() / 8) / radii)[:, None])
    return noisy_contours


def mirror_contours(contours: Contours) -> Contours:
    """Reflect `contours` in the sagittal plane x = 0."""
    return [contour * (-1, 1, 1) for contour in contours]


def add_margin(rows: Sequence[Sequence[float]], margin_mm: float) -> list[Sequence[float]]:
    """The rows of a `create_loft`, with an axial margin."""
    return [(z, x, y, radius_x + margin_mm, radius_y + margin_mm) for z, x, y, radius_x, radius_y in rows]
