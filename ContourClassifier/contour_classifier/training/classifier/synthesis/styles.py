"""Variation of an organ's contour between clinics' protocols and between observers."""

from collections.abc import Mapping

import numpy as np

from ....anatomy.organs import ORGAN_TABLE
from .lumps import sample_lump
from .rasterization import Scan, rasterize_solid
from .sampling import select_item
from .solid import Solid, blend_solids, create_ellipsoid, create_sweep
from .warp import sample_elastic_warp

_FINE_SCAN = Scan(0.5, 1.25, -np.inf, np.inf)

# Organ → the probability of replacing its outlines with ellipses. It is low for glands, which would resemble nodes.
_SIMPLIFICATION_PROBABILITIES = {
    **dict.fromkeys(("Brainstem", "Larynx", "Esophagus", "Eye", "Lens", "Cochlea", "OpticNrv", "Glnd_Lacrimal"), 0.2),
    "Parotid": 0.08,
    "Glnd_Submand": 0.0,
}
# Organ → the probability that a neighbor, a tumor or surgery has indented it.
_INDENTATION_PROBABILITIES = {
    **dict.fromkeys(("Parotid", "Glnd_Submand", "Liver", "Spleen", "Kidney", "Gallbladder"), 0.1),
    "Stomach": 0.2,
    "Bladder": 0.4,
}


def apply_contouring_style(organ: str, organs: Mapping[str, Solid], rng: np.random.Generator) -> Solid:
    """Return `organs[organ]` as another clinic might contour it."""
    solid, root = organs[organ], ORGAN_TABLE[organ].root
    if root in _SIMPLIFICATION_PROBABILITIES:
        if rng.random() < _SIMPLIFICATION_PROBABILITIES[root]:
            solid = _simplify_outlines(solid, rng)
        solid = _vary_proportions(solid, rng)
    if rng.random() < _INDENTATION_PROBABILITIES.get(root, 0):
        solid = _indent_solid(solid, rng)
    solid = _apply_protocol(root, solid, organs, rng)
    if solid.size.min() > 14 and root != "Body" and rng.random() < 0.04:  # a stray contour
        axis = np.eye(3)[rng.choice(3, p=[0.15, 0.15, 0.7])] * rng.choice([-1, 1])
        offset = axis * (solid.size / 2 + rng.uniform(5, 90)) + rng.normal(0, 12, 3)
        solid |= sample_lump(solid.center + offset, rng.uniform(3, 8), rng)
    return solid


def shorten_solid(solid: Solid, max_fractions: tuple[float, float], rng: np.random.Generator) -> Solid:
    """Remove up to `max_fractions` of the height of `solid` from its inferior and superior end."""
    below, above = rng.uniform(0, max_fractions) * solid.size[2]
    return solid.crop_z(solid.bounds[0, 2] + below, solid.bounds[1, 2] - above)


def _apply_protocol(root: str, solid: Solid, organs: Mapping[str, Solid], rng: np.random.Generator) -> Solid:
    chance = rng.random()
    if root == "Cochlea" and chance < 0.45:
        return solid.add_margin(rng.uniform(0.3, 2.0))
    if root in ("Lens", "OpticNrv", "OpticChiasm", "Glnd_Lacrimal") and chance < 0.3:
        return solid.add_margin(rng.uniform(0.1, 0.9))
    if root == "OpticNrv" and chance < 0.5:  # only the orbital part
        return solid - create_ellipsoid(solid.hull[solid.hull[:, 1].argmax()], rng.uniform(5, 16))
    if root == "Brain" and "Brainstem" in organs and chance < 0.4:
        return solid | organs["Brainstem"] if chance < 0.2 else solid - organs["Brainstem"]
    if root == "Bone_Mandible" and chance < 0.12:  # after a segmental resection, or cut off by the scan
        if chance < 0.03:
            return shorten_solid(solid, (0.1, 0.5), rng)
        return solid - create_ellipsoid(select_item(list(solid.hull), rng), rng.uniform(20, 55))
    if root == "Brainstem" and chance < 0.25:
        return shorten_solid(solid, (0.2, 0.55), rng)
    if root in ("Larynx", "Parotid", "Glnd_Submand") and chance < 0.15:
        return shorten_solid(solid, (0.22, 0.22), rng)
    if root in ("SpinalCord", "Esophagus") and "SpinalCanal" not in organs and chance < 0.25:
        return shorten_solid(solid, (0.5, 0.15), rng)
    if root == "A_Aorta" and chance < 0.2:
        return shorten_solid(solid, (0.4, 0.1), rng)
    if root in ("Liver", "Stomach", "Duodenum") and chance < 0.04:  # only the levels near the target
        return shorten_solid(solid, (0.45, 0.1), rng)
    if root == "Heart" and chance < 0.55:  # with the pericardium, up to the pulmonary artery
        pericardium = blend_solids(solid, create_ellipsoid(solid.center, 0.42 * solid.size), rng.uniform(0, 0.6))
        return shorten_solid(pericardium.add_margin(rng.uniform(0, 3)), (0.05, 0.3), rng)
    if root == "Kidney" and chance < 0.25:  # with the renal hilum
        return solid | create_ellipsoid(solid.center, solid.size * rng.uniform(0.27, 0.35))
    return solid


def _indent_solid(solid: Solid, rng: np.random.Generator) -> Solid:
    """Subtract a lump whose center lies outside `solid`, so that most of the volume remains."""
    direction = rng.normal(size=3) + (0, 0, 0.5)
    center = solid.center + direction / np.linalg.norm(direction) * solid.size * rng.uniform(0.5, 0.7)
    return solid - sample_lump(center, solid.size * rng.uniform(0.3, 0.5), rng)


def _simplify_outlines(solid: Solid, rng: np.random.Generator) -> Solid:
    """Return `solid` with elliptical outlines, as when a few slices are contoured and the rest interpolated."""
    stack = rasterize_solid(solid, _FINE_SCAN, rng, roughness=0)
    if stack is None or len(stack) < 3:
        return solid
    section_count = min(int(rng.integers(1, 5)) + int(stack.length_mm // 45), len(stack))
    knots = []
    for indices in np.array_split(np.arange(len(stack)), section_count):
        mass = stack.occupancy[indices].sum(axis=0)
        means, variances = [], []
        for axis in (0, 1):
            positions, weights = stack.get_pixel_centers_mm(axis), mass.sum(axis=axis)
            means.append(np.average(positions, weights=weights))
            variances.append(np.average((positions - means[-1]) ** 2, weights=weights) + 0.1)
        aspect = (variances[0] / variances[1]) ** 0.25
        radius = np.sqrt(stack.areas_mm2[indices].mean() / np.pi) * (1.2 if section_count == 1 else 1.05)
        half_height = 0.55 * stack.length_mm / section_count
        knots.append([*means, stack.z_mm[indices].mean(), radius * aspect, radius / aspect, half_height])
    if stack.length_mm > 30 and rng.random() < 0.5:  # flat ends
        ends = np.array([knots[0], knots[-1]])
        ends[:, 2] = stack.z_mm[[0, -1]]
        return create_sweep(np.vstack([ends[0], *knots, ends[1]])).crop_z(*stack.bounds_lps_mm[:, 2])
    return create_sweep(knots, rng.uniform(2, 2.5))


def _vary_proportions(solid: Solid, rng: np.random.Generator) -> Solid:
    """Apply a random deformation, which moves the ends of a long organ by a few millimeters at most."""
    strength, extent_mm = min(1, 60 / solid.size.max()), min(solid.size.max(), 60)
    solid = solid.apply_warp(sample_elastic_warp(rng.uniform(0, 0.04) * extent_mm, 1.2 * extent_mm, rng))
    matrix = np.eye(3) * rng.lognormal(0, 0.07 * strength) + rng.normal(0, 0.065 * strength, (3, 3))
    return solid.apply_matrix(matrix, solid.center + rng.normal(0, 0.03 * strength, 3) * solid.size)
