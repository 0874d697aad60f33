"""Anatomy that is none of the organs: templates, and real patients' other structures."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from . import atlas
from .anatomy import Anatomy
from .atlas import MIRRORED_KNOT, create_sweep_in_frame
from .head_anatomy import sample_head_patient
from .patient import Patient
from .sampling import sample_log_uniform, select_item, select_names
from .solid import Solid
from .styles import shorten_solid
from .trunk_anatomy import Variation, vary_solid
from .warp import MIRROR, Warp

# Name prefixes of the structures that are contoured most often, and so most likely to be mistaken for an organ.
_COMMON_NEGATIVES = (
    *("oral_cavity", "lips", "temporal_lobe", "hippocampus", "middle_ear", "jaw_joint", "pharynx", "all_constrictors"),
    *("inferior_constrictor", "brachial_plexus", "bronchial_tree", "humeral_head", "anterior_descending", "tumor_bed"),
    *("bowel_bag", "sigmoid", "inferior_vena", "seminal_vesicles", "penile_bulb", "uterus", "retroverted", "enlarged"),
    *("Glnd_Adrenal", "V_Venacava_I", "V_Portal", "Bowel", "Uterus", "SeminalVes"),
)
_FEMALE_STRUCTURES = ("Uterus", "Vagina", "Ovary")
_MALE_STRUCTURES = ("SeminalVes",)


def sample_anatomical_negatives(
    anatomy: Anatomy, patients: Sequence[Patient], rng: np.random.Generator
) -> Iterator[Solid]:
    parts = list(_sample_templates(anatomy, rng))
    # Long parts are often contoured only near the target.
    yield from (shorten_solid(p, (0.65, 0.2), rng) if p.size[2] > 45 and rng.random() < 0.35 else p for p in parts)
    yield from _sample_real_trunk_structures(anatomy, rng)
    if anatomy.breasts and not anatomy.site.is_diagnostic:
        yield from anatomy.breasts
    if parts and anatomy.site.host != "prostate":
        yield from _sample_displaced_organs(patients, parts, 2 if anatomy.head_host else 1, rng)
    if host := anatomy.head_host:
        for _ in range(2):
            yield from _sample_unlisted_part(anatomy.frames.head, rng)
        if rng.random() < 0.35:
            top_z = rng.uniform(-110, -45)
            yield from (_sample_vertebra(host.frames.neck, top_z - 17 * i, rng) for i in range(rng.integers(1, 4)))
        donors = [p for p in patients if p.has_head and len(p.others) > len(p.target_names)]
        if donors and rng.random() < 0.4:
            donor = sample_head_patient(donors, rng)
            for name in select_names([name for name in donor.others if name not in donor.target_names], 3, (), rng):
                yield vary_solid(host.transfer_solid(donor, name), Variation(0.08, (1, 2, 2)), rng)


def _sample_templates(anatomy: Anatomy, rng: np.random.Generator) -> Iterator[Solid]:
    low, high = anatomy.trunk_source.z_range_mm
    for table, count in anatomy.site.template_counts.items():
        if table == ("female" if anatomy.is_male else "male"):
            continue
        frame = {"head": anatomy.frames.head, "neck": anatomy.frames.neck}.get(table, anatomy.frames.trunk)
        in_trunk = table not in ("head", "neck")
        names = list(atlas.load_templates()[table])
        if low > -400:  # A femur that the scan truncates is a femoral head.
            names = [name for name in names if name != "whole_femur_L"]
        for name in select_names(names, count, _COMMON_NEGATIVES, rng):
            knots = atlas.sample_knots(table, name, rng)
            knots[:, :3] += rng.normal(0, (1.5, 4, 5) if in_trunk else (1, 2.5, 3))
            if in_trunk and (knots[:, 2].max() < low - 20 or knots[:, 2].min() > high + 20):
                continue
            sides = [knots]
            if name.endswith("_L"):
                sides.append(knots * MIRRORED_KNOT + rng.normal(0, (1, 1, 1, 0.1, 0.1, 0.1), knots.shape))
                sides = sides if rng.random() < 0.6 else [sides[rng.integers(2)]]
            for side in sides:
                solid = create_sweep_in_frame(side, frame, rng.uniform(2, 3))
                yield vary_solid(solid, Variation(0.06, (1, 1, 1), 6, (-0.3, 0.8)), rng) if in_trunk else solid


def _sample_real_trunk_structures(anatomy: Anatomy, rng: np.random.Generator) -> Iterator[Solid]:
    source = anatomy.trunk_source
    count = int(rng.integers(*anatomy.site.real_negative_counts, endpoint=True))
    low, high = source.z_range_mm
    names = {
        name
        for subject in (source.subjects if count else ())
        for name in subject.others
        if subject.trunk_solids[name].bounds[1, 2] > low + 10 and subject.trunk_solids[name].bounds[0, 2] < high - 10
    }
    other_sex = _FEMALE_STRUCTURES if anatomy.is_male else _MALE_STRUCTURES
    for name in select_names(sorted(n for n in names if not n.startswith(other_sex)), count, _COMMON_NEGATIVES, rng):
        if solid := source.select_solid(name, allow_truncated=True):
            is_soft = name.startswith(("Glnd_Adrenal", "Uterus", "Ovary", "SeminalVes", "V_Portal"))
            variation = Variation(0.14, (3, 4, 6), 10, (-0.4, 1.5)) if is_soft else Variation(0.04, (1.5, 2, 3), 3)
            if name == "Glnd_Adrenal_L" and rng.random() < 0.15:  # Some datasets give both adrenals one label.
                solid |= source.select_solid("Glnd_Adrenal_R") or solid.apply_warp(MIRROR)
            yield vary_solid(solid, variation, rng).apply_warp(anatomy.frames.trunk)


def _sample_unlisted_part(head: Warp, rng: np.random.Generator) -> list[Solid]:
    """Return a muscle, vessel or gland without a template: a short random sweep, usually with its mirror image."""
    is_paired = rng.random() < 0.7
    start = rng.normal((36 * is_paired, -42, -55), (18 if is_paired else 3, 38, 55))
    steps = rng.normal(0, (5 * is_paired + 0.5, 10, 14)) + rng.normal(0, 3, (rng.integers(1, 5), 3))
    radii = sample_log_uniform(2, 11, rng) * rng.lognormal(0, 0.4, 3) * rng.lognormal(0, 0.2, steps.shape)
    knots = np.column_stack([start + np.cumsum(steps, axis=0), np.maximum(radii, 1.5)])
    return [create_sweep_in_frame(side, head) for side in (knots, knots * MIRRORED_KNOT)[: 1 + is_paired]]


def _sample_vertebra(neck: Warp, z_mm: float, rng: np.random.Generator) -> Solid:
    """Return a cervical vertebra or an intervertebral disc."""
    scale = rng.lognormal(0, 0.1) * np.interp(z_mm, (-150, -50), (1.1, 0.9))
    knot = np.array([[0, -17 * scale, z_mm, 11 * scale, 8 * scale, 7 * scale]])
    if rng.random() < 0.3:
        return create_sweep_in_frame(knot * (1, 1, 1, 1, 1, 0.36), neck, 2.6)
    half = np.array(
        [[0, 26, -7, 3, 5, 4], [0, 12, -2, 4, 3, 5], [15, 0, 0, 5, 5, 6], [rng.uniform(18, 32), -8, 2, 5, 4, 4]]
    )
    arch = np.vstack([half[::-1] * MIRRORED_KNOT, half]) + (0, 0, z_mm, 0, 0, 0)
    return create_sweep_in_frame(knot, neck, 3.5) | create_sweep_in_frame(arch, neck)


def _sample_displaced_organs(
    patients: Sequence[Patient], parts: Sequence[Solid], count: int, rng: np.random.Generator
) -> Iterator[Solid]:
    """Yield small real organs, rotated and moved to one of `parts`, so that real outlines alone imply no organ."""
    for _ in range(count):
        donor = select_item(patients, rng)
        organ, stack = select_item(list(donor.organs.items()), rng)
        if stack.volume_cc < 60 and stack.length_mm < 90:
            matrix = Rotation.from_quat(rng.normal(size=4)).as_matrix() * rng.lognormal(-0.15, 0.25, 3)
            center = select_item(parts, rng).center + rng.normal(0, 8, 3)
            yield donor.solids[organ].apply_matrix(matrix, center)
