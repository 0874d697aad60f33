"""The coordinate systems of typical adult anatomy, and the templates defined in them.

- head: the origin is the center of the brainstem.
- neck: z as in the head; x and y are measured from the spinal cord.
- trunk: the origin is the midpoint of the kidneys. Scan ranges are given in this system.
"""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ....anatomy.organs import swap_side
from .solid import Solid, create_sweep
from .warp import IDENTITY, Warp, create_height_warp, create_translation

BRAINSTEM_IN_TRUNK_MM = np.array([0.0, -25.0, 470.0])

# The y of the spinal cord's center at each z, in trunk coordinates.
CORD_Z_MM = np.array([-190.0, -150, -110, -60, 0, 70, 140, 200, 250, 300, 350, 400, 480])
CORD_Y_MM = np.array([58.0, 42, 26, 26, 33, 42, 45, 37, 22, 2, -15, -22, -22])

TRUNK_TO_NECK = create_height_warp(
    CORD_Z_MM, np.column_stack([0 * CORD_Z_MM, -CORD_Y_MM, np.full_like(CORD_Z_MM, -BRAINSTEM_IN_TRUNK_MM[2])])
)

MIRRORED_KNOT = np.array([-1, 1, 1, 1, 1, 1])


def _add_right_sides(positions: dict[str, tuple[int, int, int]]) -> dict[str, np.ndarray]:
    right = {swap_side(name): np.multiply(position, (-1.0, 1, 1)) for name, position in positions.items()}
    return right | {name: np.array(position, float) for name, position in positions.items()}


TRUNK_LANDMARKS_MM = _add_right_sides(
    {
        "VB_T02": (0, -6, 302),
        "VB_T06": (0, 28, 205),
        "VB_T10": (0, 32, 108),
        "VB_L2": (0, 14, -16),
        "VB_L5": (0, 8, -114),
        "Glnd_Thyroid": (0, -48, 322),
        "Heart": (18, -68, 158),
        "Liver": (-55, -42, 52),
        "Spleen": (90, 4, 58),
        "Pancreas": (20, -54, 14),
        "Kidney_L": (70, 0, 0),
        "Sacrum": (0, 38, -168),
        "Bone_Pelvic_L": (84, -6, -196),
        "Femur_Head_L": (106, -16, -266),
        "Bladder": (0, -46, -236),
        "Prostate": (0, -18, -275),
        "Rectum": (0, 26, -245),
    }
)
"""Typical centers of mass in trunk coordinates, by which a patient's trunk is aligned."""


@dataclass(frozen=True)
class Frames:
    """The warps from each coordinate system to that of one sample."""

    head: Warp
    neck: Warp
    trunk: Warp


TRUNK_FRAMES = Frames(create_translation(BRAINSTEM_IN_TRUNK_MM), TRUNK_TO_NECK.inverse, IDENTITY)
"""The frames of a sample that is composed in trunk coordinates."""


@cache
def load_templates() -> Mapping[str, Mapping[str, np.ndarray]]:
    """Return table → template name → knots for `create_sweep`."""
    tables = tomllib.loads(Path(__file__).with_name("templates.toml").read_text("utf-8"))
    return {
        table: {name: np.loadtxt(knots.split(","), ndmin=2) for name, knots in templates.items()}
        for table, templates in tables.items()
    }


def sample_knots(table: str, name: str, rng: np.random.Generator, variation: float = 1.0) -> np.ndarray:
    """Return the knots of a template with random radii and positions; `variation` scales the deviations."""
    knots = load_templates()[table][name].copy()
    knots[:, 3:] *= rng.lognormal(0, 0.13 * variation) * rng.lognormal(0, 0.12 * variation, knots[:, 3:].shape)
    knots[:, :3] += rng.normal(0, 0.2 * variation, knots[:, :3].shape) * knots[:, 3:]
    return np.vstack([knots[::-1] * MIRRORED_KNOT, knots]) if name.endswith("_LR") else knots


def create_sweep_in_frame(knots: np.ndarray, frame: Warp, exponent: float = 2.0) -> Solid:
    """Return the sweep along `knots` after mapping their positions through `frame`."""
    return create_sweep(np.column_stack([frame.forward(knots[:, :3]), knots[:, 3:]]), exponent)
