"""Tumors, nodes, markers and phantom inserts."""

import numpy as np

from ....anatomy.organs import ORGAN_TABLE
from ....geometry import SliceStack
from .sampling import select_item
from .solid import Solid, create_ellipsoid, create_sweep
from .warp import sample_elastic_warp, sample_rotation

MAX_LUMP_RADIUS_MM = 50.0

# These organs are themselves nearly ellipsoidal, so a lump in their position must differ in size. The values are
# ranges of its diameter relative to the organ's.
_DISTINGUISHABLE_SCALES = {
    "Eye": ((0.3, 0.65), (1.4, 1.8)),
    "Lens": ((1.9, 3.0),),
    "Cochlea": ((2.2, 4.0),),
    "Pituitary": ((1.8, 3.5),),
    "OpticChiasm": ((1.2, 2.8),),
    "Glnd_Lacrimal": ((1.4, 2.5),),
    "Prostate": ((0.2, 0.55),),
    "Bladder": ((0.2, 0.5),),
    "Gallbladder": ((0.3, 0.55), (1.5, 2.0)),
    "Heart": ((0.2, 0.6),),
    "Femur_Head": ((0.25, 0.55),),
}


def sample_lump(center: np.ndarray, radii_mm: np.ndarray | float, rng: np.random.Generator) -> Solid:
    """Return an ellipsoid, an irregular mass, or two or three merged lobes."""
    style, exponent = rng.random(), rng.uniform(1.8, 2.7)
    radii = np.broadcast_to(radii_mm, 3) * rng.lognormal(0, 0.16, 3)
    if style < 0.3:
        count = rng.integers(2, 4)
        lobes = [center + rng.normal(0, 0.45, (count, 3)) * radii, 0.85 * radii * rng.lognormal(0, 0.15, (count, 3))]
        return create_sweep(np.column_stack(lobes), exponent)
    if style < 0.55:
        return create_ellipsoid(center, radii)
    lump = create_ellipsoid(center, radii, exponent).apply_matrix(sample_rotation(20, rng))
    return lump.apply_warp(sample_elastic_warp(rng.uniform(0, 0.1) * radii, 2.5 * radii, rng))


def sample_substitute_lump(organ: str, stack: SliceStack, rng: np.random.Generator) -> Solid:
    """Return a lump in the position of `organ`, which `stack` shows, and of a similar size where that is fair."""
    radius = np.cbrt(stack.volume_cc * 1000 * 3 / (4 * np.pi))
    ranges = _DISTINGUISHABLE_SCALES.get(ORGAN_TABLE[organ].root)
    scale = rng.uniform(*select_item(ranges, rng)) if ranges else rng.lognormal(-0.05, 0.22)
    extent = np.diff(stack.bounds_lps_mm, axis=0)[0]
    proportions = np.clip(extent / np.cbrt(extent.prod()), 0.65, 1.5) ** rng.uniform(0, 1.1)
    radius = min(radius * scale, rng.uniform(0.5, 1) * MAX_LUMP_RADIUS_MM)
    return sample_lump(stack.center_lps_mm + rng.normal(0, 0.15 * radius, 3), radius * proportions, rng)


def sample_phantom_shape(center: np.ndarray, radii_mm: np.ndarray, rng: np.random.Generator) -> Solid:
    """Return an ellipsoid, a box or a cylinder along z."""
    if rng.random() < 0.4:
        cylinder = create_ellipsoid(center, (*radii_mm[:2], 20 * radii_mm[2]))
        return cylinder.crop_z(center[2] - radii_mm[2], center[2] + radii_mm[2])
    return create_ellipsoid(center, radii_mm, rng.choice([2.0, 8.0]))
