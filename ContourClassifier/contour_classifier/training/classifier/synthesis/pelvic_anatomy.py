"""The pelvic organs of a sample, in trunk coordinates. Bladder and rectum are positioned around the prostate."""

from collections.abc import Sequence

import numpy as np

from . import atlas
from .patient import Patient
from .sampling import select_item
from .solid import Solid, blend_solids, create_ellipsoid, create_sweep
from .trunk_anatomy import TrunkSource, Variation, vary_solid
from .warp import MIRROR, sample_rotation

FEMORAL_HEAD_RADIUS_MM = 23.0


def sample_prostate(patients: Sequence[Patient], rng: np.random.Generator) -> Solid:
    """Return a real prostate if any patient has one, at its typical position."""
    donors = [patient for patient in patients if "Prostate" in patient.organs]
    if donors and rng.random() < 0.9:
        prostate = select_item(donors, rng).solids["Prostate"]
    else:
        prostate = create_sweep(atlas.sample_knots("organs", "Prostate", rng), rng.uniform(2, 2.6))
    matrix = sample_rotation((9, 3, 3), rng) * rng.lognormal(-0.04, 0.09) * rng.lognormal(0, 0.06, 3)
    center = rng.normal(atlas.TRUNK_LANDMARKS_MM["Prostate"], (1.5, 4, 4))
    return prostate.apply_matrix(matrix * (rng.choice([-1, 1]), 1, 1), center)


def compose_pelvic_organs(prostate: Solid | None, source: TrunkSource) -> dict[str, Solid]:
    """Return bladder, rectum and femoral heads, and `prostate`, which is None for a woman."""
    rng = source.rng
    if prostate:
        bladder_base = np.array([prostate.center[0], prostate.center[1] + 14, prostate.bounds[1, 2] - 10])
        rectum_shift_mm = prostate.bounds[1, 1] - 3
    else:
        bladder_base, rectum_shift_mm = rng.normal((0, -16, -272), (2, 6, 6)), rng.normal(0, 4)
    organs = {
        "Bladder": _sample_bladder(bladder_base, source),
        "Rectum": _sample_rectum(source).apply_translation((0, rectum_shift_mm, 0)),
    }
    organs["Rectum"] -= organs["Bladder"]
    if prostate:
        organs = {name: solid - prostate for name, solid in organs.items()} | {"Prostate": prostate}
    return organs | _sample_femoral_heads(source)


def _sample_bladder(base: np.ndarray, source: TrunkSource) -> Solid:
    """`base` holds the x of the bladder's center, the y of its posterior wall and the z of its neck."""
    rng = source.rng
    template = create_sweep(atlas.sample_knots("organs", "Bladder", rng, 1.2), rng.uniform(2, 2.8))
    bladder = source.select_solid("Bladder") or template
    if rng.random() < 0.5:
        bladder = blend_solids(bladder, template, min(rng.uniform(0.2, 1.5), 1))
    # A bladder fills about 42% of its bounding box, and grows mostly in height.
    volume_cc = np.clip(rng.lognormal(np.log(130), 0.8), 20, 700)
    size = np.array([80, 80, 63]) * (volume_cc / 170) ** np.array([0.24, 0.3, 0.46])
    proportions = np.sqrt(size / bladder.size)
    scale = proportions * np.cbrt(size.prod() / (bladder.size * proportions).prod())
    bladder = vary_solid(
        bladder.apply_matrix(np.diag(scale) * (rng.choice([-1, 1]), 1, 1)), Variation(0.08, rotation_degrees=8), rng
    )
    anchor = bladder.center[0], bladder.bounds[1, 1], bladder.bounds[0, 2]
    return bladder.apply_translation(base - anchor + rng.normal(0, (5, 6, 4)))


def _sample_rectum(source: TrunkSource) -> Solid:
    """Return a rectum of 8 to 15 cm, from empty to distended."""
    rng = source.rng
    style = rng.random()
    if style < 0.2 and (rectum := source.select_solid("Rectum")):
        rectum = rectum.add_margin(rng.uniform(-1, 4))
    elif style < 0.4 and (colon := source.select_solid("Bowel_Large", allow_truncated=True)):
        rectum = colon & create_ellipsoid((0, 36, -260), (38, 44, 85), 4)
    else:
        knots = atlas.sample_knots("organs", "Rectum", rng, 1.3)
        knots[2:, 3:5] *= rng.lognormal(-0.12, 0.14)
        knots[4:, :2] += np.cumsum(rng.normal(0, (5, 6), (3, 2)), axis=0)
        rectum = create_sweep(knots, rng.uniform(2, 2.5))
    rectum = vary_solid(rectum, Variation(0.05, (1.5, 2, 4), 4), rng)
    low_z = max(rng.uniform(-332, -288), rectum.bounds[0, 2])
    return rectum.crop_z(low_z, low_z + rng.triangular(75, 105, 155))


def _sample_femoral_heads(source: TrunkSource) -> dict[str, Solid]:
    """Return both sides in one convention: the ball, the ball and neck, or the femur to below the lesser trochanter."""
    rng = source.rng
    style, length_mm = rng.random(), rng.uniform(55, 135)
    subject = (
        source.select_subject("Femur_Head_L", "Femur_Head_R", allow_truncated=True) if rng.random() < 0.55 else None
    )
    knots = atlas.sample_knots("organs", "Femur_Head_L", rng, 0.45)
    template = create_sweep(knots[1:]) | create_ellipsoid(knots[0, :3], knots[0, 3:].mean())
    shift = rng.normal(0, (4, 4, 4))
    heads = {}
    for name in ("Femur_Head_L", "Femur_Head_R"):
        femur = subject.trunk_solids[name] if subject else template
        if subject and name == "Femur_Head_R":
            femur = femur.apply_warp(MIRROR)
        medial_point = femur.hull[femur.hull[:, 0].argmin()]
        ball_center = np.array([medial_point[0] + 24, medial_point[1], femur.bounds[1, 2] - 24])
        if style < 0.12:
            femur = create_ellipsoid(ball_center, FEMORAL_HEAD_RADIUS_MM * rng.lognormal(0, 0.04, 3))
        elif style < 0.28:
            femur &= create_ellipsoid(ball_center, FEMORAL_HEAD_RADIUS_MM + 4)
        elif style < 0.42:
            femur &= create_ellipsoid(ball_center + (8, 2, -8), 38)
        else:
            femur = femur.crop_z(femur.bounds[1, 2] - length_mm + rng.normal(0, 3), np.inf)
        femur = femur.apply_matrix(sample_rotation((3, 3, 9), rng), femur.center + shift).add_margin(
            rng.uniform(-0.5, 1.5)
        )
        heads[name] = femur if name == "Femur_Head_L" else femur.apply_warp(MIRROR)
    return heads
