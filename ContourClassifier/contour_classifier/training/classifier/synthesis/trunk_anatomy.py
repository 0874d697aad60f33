"""The thoracic and abdominal organs of a sample, in trunk coordinates."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from ....anatomy.organs import swap_side
from . import atlas
from .patient import Patient
from .sampling import select_item
from .solid import Solid, blend_solids, create_ellipsoid, create_sweep
from .warp import MIRROR, create_affine_warp, create_height_warp, sample_elastic_warp, sample_rotation

TRUNCATION_TOLERANCE_MM = 20.0
HOST_PROBABILITY = 0.6


@dataclass(frozen=True)
class Variation:
    """The standard deviations of one structure's own variation, which adds to that of the whole trunk."""

    log_scale: float = 0.07
    shift_mm: tuple[float, float, float] = (2, 3, 4)
    rotation_degrees: float = 4
    margin_mm: tuple[float, float] = (-0.5, 1.5)
    """The range of the offset of the surface, which imitates filling, atrophy and generous contouring."""
    template_probability: float = 0.0
    blend_probability: float = 0.0


_VARIATIONS = {
    "Liver": Variation(0.07, (4, 5, 9), 6, (-1, 2), 0.1, 0.3),
    "Spleen": Variation(0.16, (6, 9, 12), 13, (-2.5, 3), 0.15, 0.3),
    "Kidney": Variation(0.08, (6, 8, 13), 11, (-1.5, 2), 0.2, 0.3),
    "Stomach": Variation(0.13, (7, 8, 9), 11, (-4, 7), 0.4, 0.15),
    "Pancreas": Variation(0.08, (5, 6, 8), 9, (-1.5, 2.5), 0.3),
    "Duodenum": Variation(0.09, (4, 6, 8), 9, (-1.5, 2.5), 0.3),
    "Gallbladder": Variation(0.18, (9, 10, 12), 22, (-2.5, 3), 0.35, 0.2),
    "Heart": Variation(0.06, (5, 5, 7), 7, (-3, 2), 0.3, 0.3),
    "A_Aorta": Variation(0.03, (3, 3, 5), 1.5, (-1.5, 2.5), 0.45),
    "Esophagus": Variation(0.02, (2, 2, 5), 1.5, (-1, 2), 0.5),
}
_CARVED_ORGANS = {
    "Liver": ("Kidney_R", "Gallbladder"),
    "Spleen": ("Kidney_L",),
    "Stomach": ("Liver",),
    "Duodenum": ("Pancreas",),
    "Lung_L": ("Heart",),
    "Lung_R": ("Heart", "Liver"),
}


@dataclass(frozen=True, eq=False)
class TrunkSource:
    """Supplies one sample with real structures in trunk coordinates, mostly from one host."""

    subjects: Sequence[Patient]
    host: Patient | None
    z_range_mm: tuple[float, float]
    rng: np.random.Generator

    def select_subject(self, *names: str, allow_truncated: bool = False) -> Patient | None:
        """Return a subject with all of `names`, preferring the host, or None if there is none.

        Unless `allow_truncated`, the subject's own scan must not cut them within `z_range_mm`.
        """
        candidates = [
            subject
            for subject in self.subjects
            if all(name in subject.solids and (allow_truncated or self._is_complete(subject, name)) for name in names)
        ]
        if self.host in candidates and self.rng.random() < HOST_PROBABILITY:
            return self.host
        return select_item(candidates, self.rng) if candidates else None

    def select_solid(self, name: str, *, allow_truncated: bool = False) -> Solid | None:
        subject = self.select_subject(name, allow_truncated=allow_truncated)
        return subject.trunk_solids[name] if subject else None

    def _is_complete(self, subject: Patient, name: str) -> bool:
        cut_below, cut_above = subject.find_truncated_ends(name)
        low, high = subject.trunk_solids[name].bounds[:, 2]
        return not (
            (cut_below and low > self.z_range_mm[0] + TRUNCATION_TOLERANCE_MM)
            or (cut_above and high < self.z_range_mm[1] - TRUNCATION_TOLERANCE_MM)
        )


def vary_solid(solid: Solid, variation: Variation, rng: np.random.Generator) -> Solid:
    """Return `solid` with a random size, proportions, pose, elastic deformation and surface offset."""
    strength = rng.uniform(0.5, 1.35)
    scale = rng.lognormal(0, variation.log_scale * strength) * rng.lognormal(0, 0.8 * variation.log_scale * strength, 3)
    rotation_degrees = variation.rotation_degrees * strength * min(1, 160 / solid.size.max())
    matrix = sample_rotation(rotation_degrees, rng) * scale
    affine = create_affine_warp(matrix, solid.center, solid.center + rng.normal(0, variation.shift_mm) * strength)
    extent_mm = np.clip(solid.size, 30, 170)
    elastic = sample_elastic_warp(0.042 * strength * extent_mm, 1.3 * extent_mm, rng)
    detail = sample_elastic_warp(rng.uniform(0, 0.02) * extent_mm, 0.55 * extent_mm, rng)
    return solid.apply_warp(detail >> elastic >> affine).add_margin(
        rng.triangular(variation.margin_mm[0], 0, variation.margin_mm[1])
    )


def compose_trunk_organs(roots: Collection[str], source: TrunkSource) -> dict[str, Solid]:
    """Return the thoracic and abdominal organs among `roots`, which are names without a side."""
    organs = {
        name: _sample_organ(name, root, source)
        for root in _VARIATIONS
        if root in roots
        for name in (("Kidney_L", "Kidney_R") if root == "Kidney" else (root,))
    }
    if "Lung" in roots:
        organs |= _sample_lungs(source)
    if "Trachea" in roots:
        organs |= _sample_trachea_and_thyroid(source)
    if "SpinalCord" in roots:
        organs |= _sample_spinal_organs(source)
    carved = dict(organs)
    for name, neighbors in _CARVED_ORGANS.items():
        for neighbor in neighbors:
            if name in organs and neighbor in organs and source.rng.random() < 0.75:
                carved[name] -= organs[neighbor]
    return carved


def extend_lung(apex: Solid, length_mm: float) -> Solid:
    """Stretch a lung that its scan truncates to `length_mm`, keeping the shape of its top."""
    low, high = apex.bounds[:, 2]
    shifts = np.array([[0, 0, high - length_mm - low - 6], [0, 0, 0]])
    warp = create_height_warp(np.array([low + 6, low + 0.3 * (high - low)]), shifts)
    return apex.apply_warp(warp).crop_z(high - length_mm, np.inf)


def sample_diaphragm_dome(side: int, lung_bottom_z: float, rng: np.random.Generator) -> Solid:
    """Return the solid to subtract from the left (`side` 1) or right (`side` -1) lung."""
    center = (56 * side, -58, lung_bottom_z - rng.uniform(0, 20) - 8 * side)
    return create_ellipsoid(center, (82, 106, rng.uniform(55, 90)))


def _sample_organ(name: str, root: str, source: TrunkSource) -> Solid:
    rng, variation = source.rng, _VARIATIONS[root]
    is_mirrored = root == "Kidney" and rng.random() < 0.3
    source_name = swap_side(name) if is_mirrored else name
    solid = source.select_solid(source_name) if rng.random() > variation.template_probability else None
    if solid is None:
        return vary_solid(_sample_template_organ(name, rng), variation, rng)
    if rng.random() < variation.blend_probability and (other := source.select_solid(source_name)):
        solid = blend_solids(solid, other, rng.uniform(0.3, 0.7))
    return vary_solid(solid.apply_warp(MIRROR) if is_mirrored else solid, variation, rng)


def _sample_template_organ(name: str, rng: np.random.Generator) -> Solid:
    if name.startswith("Kidney"):
        kidney = create_sweep(atlas.sample_knots("organs", "Kidney_L", rng, 0.6))
        if rng.random() < 0.7:
            kidney -= create_sweep(atlas.sample_knots("organs", "Renal_Hilum_L", rng))
        return kidney if name == "Kidney_L" else kidney.apply_warp(MIRROR)
    template = "Stomach_Long" if name == "Stomach" and rng.random() < 0.35 else name
    knots = atlas.sample_knots("organs", template, rng, 0.5 if name in ("Liver", "Heart", "A_Aorta") else 1.1)
    if name == "A_Aorta" and rng.random() < 0.25:  # only the descending aorta
        knots = knots[4:]
    return create_sweep(knots, rng.uniform(2, 2.4))


def _sample_lungs(source: TrunkSource) -> dict[str, Solid]:
    rng = source.rng
    subject = source.select_subject("Lung_L", "Lung_R") if rng.random() < 0.55 else None
    if subject:
        lungs = {name: subject.trunk_solids[name] for name in ("Lung_L", "Lung_R")}
    else:
        mediastinum = create_sweep(atlas.sample_knots("organs", "Mediastinum", rng, 0.6))
        lungs = {}
        for name, side in (("Lung_L", 1), ("Lung_R", -1)):
            lung = create_sweep(atlas.sample_knots("organs", "Lung_L", rng, 0.4) * (side, 1, 1, 1, 1, 1), 2.3)
            lungs[name] = lung - mediastinum - sample_diaphragm_dome(side, lung.bounds[0, 2], rng)
    inflation = np.diag([*rng.lognormal(0.02, 0.04, 2), rng.lognormal(0, 0.09)])
    warp = create_affine_warp(inflation, (0, 30, 300), (0, 30, 300))
    return {
        name: vary_solid(lung.apply_warp(warp), Variation(0.025, (2, 2, 4), 2), rng) for name, lung in lungs.items()
    }


def _sample_trachea_and_thyroid(source: TrunkSource) -> dict[str, Solid]:
    rng = source.rng

    def sample_part(name: str, variation: float, side: int = 1) -> Solid:
        return create_sweep(atlas.sample_knots("organs", name, rng, variation) * (side, 1, 1, 1, 1, 1), 2.2)

    if rng.random() < 0.15 and (subject := source.select_subject("Trachea", "Glnd_Thyroid", allow_truncated=True)):
        trachea, thyroid = subject.trunk_solids["Trachea"], subject.trunk_solids["Glnd_Thyroid"]
        thyroid = thyroid.add_margin(rng.uniform(-2.5, 0))
    else:
        trachea = sample_part("Trachea", 0.7).add_margin(rng.uniform(-0.5, 2)).crop_z(-np.inf, rng.uniform(316, 334))
        left, right = (sample_part("Thyroid_Lobe", 1.2, side) for side in (1, -1))
        thyroid = left | right
        if rng.random() < 0.8:
            thyroid |= sample_part("Thyroid_Isthmus", 1.0)
        thyroid = thyroid.add_margin(rng.exponential(1.0) - 1.4) - trachea
        if rng.random() < 0.3:
            trachea |= sample_part("Bronchus_L", 0.7) | sample_part("Bronchus_R", 0.7)
        elif rng.random() < 0.6:  # Protocols end the trachea at the carina, or above it.
            trachea = trachea.crop_z(rng.triangular(208, 225, 290), np.inf)
    matrix = sample_rotation((5, 2, 4), rng) * rng.lognormal(0, 0.07) * rng.lognormal(0, 0.06, 3)
    pose = create_affine_warp(matrix, (0, -48, 320), rng.normal((0, -48, 320), (2, 4, 6)))
    warp = sample_elastic_warp(1.8, 70, rng) >> pose
    return {"Trachea": trachea.apply_warp(warp), "Glnd_Thyroid": thyroid.apply_warp(warp)}


def _sample_spinal_organs(source: TrunkSource) -> dict[str, Solid]:
    """Return a cord, a canal or both. Many clinics and datasets call a contour of the canal `SpinalCord`."""
    rng = source.rng
    if rng.random() < 0.2 and (solid := source.select_solid("SpinalCord")):
        return {"SpinalCord": solid.add_margin(rng.uniform(-1.5, 1))}
    low, high = max(source.z_range_mm[0] - 60, -150), min(source.z_range_mm[1] + 60, 432)
    if high - low < 30:
        return {}
    z_mm = np.linspace(low, high, 12)
    axis = np.column_stack([rng.normal(0, 0.7, (12, 2)), z_mm])
    # A tube is swept straight and bent afterward, so that its grid resolves its cross section.
    bend = create_height_warp(atlas.CORD_Z_MM, np.outer(atlas.CORD_Y_MM, (0, 1, 0)))

    def sample_tube(radius_mm: float, low_z: float) -> Solid:
        radii = radius_mm * rng.lognormal(0, 0.05, (12, 2)) * (1.08, 0.95)
        knots = np.column_stack([axis + rng.normal(0, 0.4, axis.shape), radii, np.full(12, 14.0)])
        return create_sweep(knots).crop_z(low_z, 436).apply_warp(bend)

    conus_z = rng.uniform(-40, 30)
    cord, canal = sample_tube(rng.uniform(3.3, 5.6), conus_z), sample_tube(rng.uniform(6.3, 9.5), rng.uniform(-170, 0))
    styles = [
        {"SpinalCord": cord},
        {"SpinalCord": canal},
        {"SpinalCanal": canal},
        {"SpinalCord": cord, "SpinalCanal": canal},
    ]
    return styles[rng.choice(4, p=[0.3, 0.3, 0.15, 0.25])]
