"""The body outline, and the structures that follow from it."""

import numpy as np

from .atlas import MIRRORED_KNOT, Frames, create_sweep_in_frame
from .solid import Solid, create_ellipsoid, create_sweep

# Axial cross sections in trunk coordinates: z, the y of the center, half width and half depth.
_CROSS_SECTIONS = np.array(
    [
        [-315, -5, 168, 92],
        [-250, -5, 174, 104],
        [-170, -18, 164, 104],
        [-90, -35, 150, 104],
        [0, -35, 152, 108],
        [100, -38, 160, 116],
        [190, -33, 168, 114],
        [250, -16, 184, 94],
        [290, -5, 190, 66],
        [315, -6, 136, 58],
        [342, -24, 64, 60],
        [380, -34, 56, 60],
        [440, -30, 58, 64],
    ],
    float,
)
_HEAD = np.array([[0, 4, 42, 76, 100, 78], [0, -36, -34, 77, 80, 58], [0, -78, -66, 40, 40, 26]], float)
_NOSE = np.array([[0, -104, 22, 8, 10, 12], [0, -122, -10, 15, 16, 11]], float)
_LEG = np.array([[88, -8, -310, 86, 92, 60], [96, -20, -560, 66, 70, 60]], float)
_ARM_DOWN = np.array([[182, -8, 262, 50, 54, 50], [222, 6, 30, 40, 42, 45], [226, -24, -200, 30, 28, 40]], float)
_ARM_UP = np.array([[160, -8, 262, 52, 58, 50], [178, -60, 470, 42, 44, 45]], float)
_Z_PADDING_MM = 60.0


def sample_body(frames: Frames, z_range_mm: tuple[float, float], arms: str, rng: np.random.Generator) -> Solid:
    """Return the outline around `z_range_mm`; `arms` is "up", "down" or "none"."""
    low, high = z_range_mm[0] - _Z_PADDING_MM, z_range_mm[1] + _Z_PADDING_MM
    fat_mm = rng.triangular(-12, 4, 50)
    parts = []
    if low < _CROSS_SECTIONS[-1, 0]:
        parts.append(_sample_torso(low, high, fat_mm, rng).apply_warp(frames.trunk))
    if high > 420:
        head = _HEAD * np.append([1, 1, 1], rng.lognormal(0.02, 0.03, 3))
        parts += [create_sweep_in_frame(knots, frames.head, 2.2) for knots in (head, _NOSE)]
    limbs = [_LEG] if low < -310 else []
    if arms != "none" and low < 270 and high > (240 if arms == "up" else -150):
        limbs.append((_ARM_UP if arms == "up" else _ARM_DOWN) + (0.7 * fat_mm, 0, 0, 0, 0, 0))
    for limb in limbs:
        knots = limb + rng.normal(0, (5, 8, 0, 2, 2, 0), limb.shape) + 0.2 * fat_mm * np.array([1, 0, 0, 1, 1, 0])
        parts += [create_sweep_in_frame(side, frames.trunk) for side in (knots, knots * MIRRORED_KNOT)]
    body = parts[0]
    for part in parts[1:]:
        body |= part
    return body


def sample_breasts(rng: np.random.Generator) -> list[Solid]:
    """Return the left and right breast in trunk coordinates, each a dome on the chest wall."""
    thickness_mm, height_mm, sag_mm = rng.uniform(14, 55), rng.uniform(55, 88), rng.uniform(0, 25)
    chest = create_ellipsoid((0, -30, 170), (146, 108, 400), 2.4)
    knots = np.array(
        [
            [58, -132, 172, 34, 0.6 * thickness_mm + 8, 0.75 * height_mm],
            [94 + sag_mm, -122, 166, 46, thickness_mm + 8, height_mm],
            [132 + sag_mm / 2, -70, 174, 0.4 * thickness_mm + 12, 40, 0.75 * height_mm],
        ]
    )
    sides = (knots * rng.lognormal(0, 0.04, knots.shape) * sign for sign in (1, MIRRORED_KNOT))
    return [create_sweep(side, rng.uniform(2, 2.4)) - chest for side in sides]


def sample_couch(body: Solid, rng: np.random.Generator) -> list[Solid]:
    """Return the interior of a treatment couch behind `body`, and its surface."""
    half_size = np.array([rng.uniform(170, 265), rng.uniform(8, 38), 900])
    center = (body.center[0], body.bounds[1, 1] + half_size[1] + rng.uniform(0, 50), body.center[2])
    interior = create_ellipsoid(center, half_size, 8)
    return [interior, create_ellipsoid(center, half_size + 7, 8) - interior]


def _sample_torso(low_z: float, high_z: float, fat_mm: float, rng: np.random.Generator) -> Solid:
    sections = _CROSS_SECTIONS + rng.normal(0, (0, 2, 3, 3), _CROSS_SECTIONS.shape)
    fat = fat_mm * np.interp(sections[:, 0], (-315, -90, 190, 342), (0.7, 1, 0.6, 0.25))
    sections += np.outer(fat, (0, -0.35, 1, 0.9))
    exponent = np.float32(rng.uniform(2.2, 3.0))
    z_mm = np.linspace(max(low_z, sections[0, 0]), min(high_z, sections[-1, 0]), 24)

    def interpolate_sections(z: np.ndarray) -> list[np.ndarray]:
        return [np.interp(z, sections[:, 0], column).astype(np.float32) for column in sections.T[1:]]

    def compute_distance(points: np.ndarray) -> np.ndarray:
        center_y, half_width, half_depth = interpolate_sections(points[:, 2])
        radius = (
            np.abs(points[:, 0] / half_width) ** exponent + np.abs((points[:, 1] - center_y) / half_depth) ** exponent
        )
        return (radius ** (1 / exponent) - 1) * half_depth

    center_y, half_width, half_depth = interpolate_sections(z_mm)
    corners = [np.column_stack([x * half_width, center_y + y * half_depth, z_mm]) for x in (-1, 1) for y in (-1, 1)]
    return Solid(compute_distance, np.vstack(corners)).crop_z(sections[0, 0], sections[-1, 0])
