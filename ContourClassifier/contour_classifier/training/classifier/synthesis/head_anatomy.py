"""The head and neck organs of a sample: the host's own, completed from donors and templates."""

from collections.abc import Mapping, Sequence

import numpy as np

from .atlas import MIRRORED_KNOT, create_sweep_in_frame
from .patient import HEAD_LANDMARKS, Patient
from .sampling import select_item
from .solid import Solid
from .warp import sample_rotation

# The organs of a group come from one donor, so that a lens stays in its eye and a cord in its canal.
_ORBIT = tuple(f"{root}_{side}" for root in ("Eye", "Lens", "OpticNrv", "Glnd_Lacrimal") for side in "LR")
_HEAD_GROUPS = (
    ("Brain", "Brainstem", "Cochlea_L", "Cochlea_R", *_ORBIT),
    ("Parotid_L", "Parotid_R"),
    ("Glnd_Submand_L", "Glnd_Submand_R"),
    ("Bone_Mandible",),
    ("OpticChiasm",),
)
_NECK_GROUPS = (("SpinalCanal", "SpinalCord"), ("Lung_L", "Lung_R"), ("Larynx",), ("Esophagus",))


def sample_head_patient(patients: Sequence[Patient], rng: np.random.Generator) -> Patient:
    """Return one of `patients`, mirrored half of the time."""
    patient = select_item(patients, rng)
    return patient.mirror_image if rng.random() < 0.5 else patient


def compose_head_organs(host: Patient, patients: Sequence[Patient], rng: np.random.Generator) -> dict[str, Solid]:
    """Return the organs of `host`, completed so that the organs present do not identify its source dataset."""
    organs = {organ: host.solids[organ] for organ in host.organs}
    if not host.has_head:
        return organs
    for group in _HEAD_GROUPS + _NECK_GROUPS:
        along_spine = group in _NECK_GROUPS
        donors = [patient for patient in patients if group[0] in patient.organs and patient.has_head]
        if donors and not (along_spine and any(organ in organs for organ in group)):
            donor = sample_head_patient(donors, rng)
            missing = [organ for organ in group if organ in donor.organs and organ not in organs]
            organs |= {organ: host.transfer_solid(donor, organ, along_spine=along_spine) for organ in missing}
    if rng.random() < 0.6:
        organs.pop("OpticChiasm", None)
    sellar_organs = synthesize_sellar_organs(host, organs, rng)
    if (donors := [patient for patient in patients if "Pituitary" in patient.organs]) and rng.random() < 0.35:
        matrix = sample_rotation(10, rng) * rng.lognormal(0.05, 0.12) * rng.lognormal(0, 0.15, 3)
        pituitary = sample_head_patient(donors, rng).solids["Pituitary"]
        sellar_organs["Pituitary"] = pituitary.apply_matrix(matrix, sellar_organs["Pituitary"].center)
    return sellar_organs | organs


def synthesize_sellar_organs(host: Patient, organs: Mapping[str, Solid], rng: np.random.Generator) -> dict[str, Solid]:
    """Return an optic chiasm at the posterior ends of the optic nerves, and a pituitary below it."""
    head = host.frames.head
    center = np.array(HEAD_LANDMARKS["OpticChiasm"].position_lps_mm, float)
    if "OpticChiasm" in organs:
        center = head.backward(organs["OpticChiasm"].center[None])[0]
    elif nerves := [head.backward(organs[name].hull) for name in ("OpticNrv_L", "OpticNrv_R") if name in organs]:
        nerve_end = np.mean([hull[hull[:, 1] >= hull[:, 1].max() - 4].mean(axis=0) for hull in nerves], axis=0)
        center[1:] += 0.6 * (nerve_end[1:] + (10, 4) - center[1:]) + rng.normal(0, 1.3, 2)

    half_thickness, arm_radius = rng.uniform(1.5, 3.2), rng.uniform(1.8, 3.2)
    anterior, posterior = np.maximum(rng.uniform((-3, -4), (9, 12)), 0)
    slope = rng.uniform(0, 0.4)
    knots = np.array(
        [
            [3.5 + 0.5 * anterior, -anterior, -slope * anterior, arm_radius, arm_radius, half_thickness],
            [2.5, 0, 0, rng.uniform(3, 5), rng.uniform(2.5, 5), half_thickness],
            [3.5 + rng.uniform(0.4, 0.8) * posterior, posterior, slope * posterior, *[arm_radius] * 2, half_thickness],
        ]
    )
    offset = np.append(center, (0, 0, 0))
    left, right = (create_sweep_in_frame(side + offset, head) for side in (knots, knots * MIRRORED_KNOT))
    pituitary_center = center + rng.normal((0, -1.5, -9.5), (0.6, 2.6, 2.0))
    pituitary_radii = rng.lognormal(0, 0.15) * rng.uniform((4.5, 3.5, 2.2), (7.5, 5.8, 4.5))
    pituitary = create_sweep_in_frame(np.array([[*pituitary_center, *pituitary_radii]]), head, 2.4)
    return {"OpticChiasm": left | right, "Pituitary": pituitary}


def estimate_neck_offset_mm(host: Patient) -> float:
    """Return how far superior the host's thoracic inlet lies to the typical one, shrunk toward 0."""
    offsets = [
        (stack.center_lps_mm[2] if landmark.point == "center" else stack.z_mm[-1]) - landmark.position_lps_mm[2]
        for organ in ("Larynx", "Esophagus", "Lung_L", "Lung_R")
        if (stack := host.organs.get(organ)) and (landmark := HEAD_LANDMARKS[organ])
    ]
    return float(np.clip(np.sum(np.subtract(offsets, host.brainstem_lps_mm[2])) / (len(offsets) + 0.6), -30, 30))
