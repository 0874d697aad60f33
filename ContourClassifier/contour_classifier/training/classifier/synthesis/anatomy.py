"""The anatomy of one sample: its host, its scan range and all of its organs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ....anatomy.organs import ORGAN_TABLE
from . import atlas
from .body import sample_body, sample_breasts
from .head_anatomy import compose_head_organs, estimate_neck_offset_mm
from .patient import Patient
from .pelvic_anatomy import compose_pelvic_organs, sample_prostate
from .sampling import select_item
from .sites import Site
from .solid import Solid
from .styles import apply_contouring_style
from .trunk_anatomy import TrunkSource, compose_trunk_organs, extend_lung, sample_diaphragm_dome
from .warp import create_translation

# The z range in trunk coordinates outside which a scan cannot show the organ, so that it need not be composed.
_ORGAN_Z_RANGES_MM = {
    "Trachea": (190, 370),
    "Lung": (30, 320),
    "Heart": (95, 225),
    "A_Aorta": (-100, 270),
    "Esophagus": (65, 345),
    "Liver": (-70, 150),
    "Spleen": (-20, 130),
    "Stomach": (-50, 130),
    "Pancreas": (-50, 70),
    "Duodenum": (-70, 50),
    "Gallbladder": (-40, 60),
    "Kidney": (-70, 70),
    "Bladder": (-400, -170),
}
_SPINAL_ORGANS = ("SpinalCord", "SpinalCanal")


@dataclass(frozen=True, eq=False)
class Anatomy:
    """Solids in the coordinates of `head_host` or, if that is None, in trunk coordinates."""

    site: Site
    head_host: Patient | None
    frames: atlas.Frames
    trunk_source: TrunkSource
    is_male: bool
    organs: dict[str, Solid]
    breasts: list[Solid]


def compose_anatomy(
    site: Site, patients: Sequence[Patient], z_range_mm: tuple[float, float], rng: np.random.Generator
) -> Anatomy:
    subjects = [patient for patient in patients if patient.trunk_solids]
    source = TrunkSource(subjects, select_item(subjects, rng) if subjects else None, z_range_mm, rng)
    roots = {root for root, probability in site.organs.items() if rng.random() < probability}
    roots -= {root for root, (low, high) in _ORGAN_Z_RANGES_MM.items() if high < z_range_mm[0] or low > z_range_mm[1]}
    is_male = rng.random() < site.male_fraction

    host, frames, organs = None, atlas.TRUNK_FRAMES, {}
    if site.host == "head":
        host = _sample_head_host(patients, rng)
        trunk_frame = create_translation((0, 0, estimate_neck_offset_mm(host))) >> host.frames.trunk
        frames = atlas.Frames(host.frames.head, host.frames.neck, trunk_frame)
        organs = compose_head_organs(host, patients, rng)
        if z_range_mm[0] < 200 and rng.random() < 0.4:  # Real contours of these usually end in the upper thorax.
            roots |= {"Lung", "Esophagus", "SpinalCord"}

    trunk_organs = compose_trunk_organs(roots, source)
    prostate = sample_prostate(patients, rng) if is_male and "Prostate" in roots else None
    if "Bladder" in roots:
        trunk_organs |= compose_pelvic_organs(prostate, source)
    elif prostate and site.host == "prostate":
        trunk_organs["Prostate"] = prostate
    if "Lung" in roots and rng.random() < 0.25:
        trunk_organs |= _extend_real_apices(patients, trunk_organs.get("Heart"), rng)
    if any(organ in trunk_organs for organ in _SPINAL_ORGANS):
        organs = {organ: solid for organ, solid in organs.items() if organ not in _SPINAL_ORGANS}
    organs |= {organ: solid.apply_warp(frames.trunk) for organ, solid in trunk_organs.items()}

    has_breasts = not is_male and host is None and z_range_mm[1] > 240
    breasts = sample_breasts(rng) if has_breasts else []
    if "Body" in roots:
        arms = rng.choice(["down", "up", "none"], p=[0.75, 0, 0.25] if host else [0.15, 0.5, 0.35])
        organs["Body"] = sample_body(frames, z_range_mm, arms, rng)
        for breast in breasts:
            organs["Body"] |= breast
    organs = {organ: apply_contouring_style(organ, organs, rng) for organ in ORGAN_TABLE if organ in organs}
    return Anatomy(site, host, frames, source, is_male, organs, breasts)


def _sample_head_host(patients: Sequence[Patient], rng: np.random.Generator) -> Patient:
    """Return a patient with a head organ, mirrored half of the time. Those with more organs are more probable."""
    weights = np.array([len(patient.organs) ** 1.1 if patient.head_organs else 0 for patient in patients])
    host = patients[rng.choice(len(patients), p=weights / weights.sum())]
    return host.mirror_image if rng.random() < 0.5 else host


def _extend_real_apices(patients: Sequence[Patient], heart: Solid | None, rng: np.random.Generator) -> dict[str, Solid]:
    """Return whole lungs in trunk coordinates, stretched from those of a head and neck patient, if any are long."""
    donors = [
        patient
        for patient in patients
        if patient.has_head
        and all(name in patient.organs and 90 < patient.organs[name].length_mm < 170 for name in ("Lung_L", "Lung_R"))
    ]
    if not donors:
        return {}
    donor, length_mm, lungs = select_item(donors, rng), rng.uniform(190, 280), {}
    for name, side in (("Lung_L", 1), ("Lung_R", -1)):
        lung = extend_lung(donor.solids[name].apply_warp(donor.frames.trunk.inverse), length_mm)
        lung -= sample_diaphragm_dome(side, lung.bounds[0, 2], rng)
        lungs[name] = lung - heart if heart else lung
    return lungs
