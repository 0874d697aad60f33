"""Planning structures: targets, and what a planning system derives from targets and organs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ....anatomy.organs import ORGAN_TABLE, OTHER
from . import atlas
from .anatomy import Anatomy
from .body import sample_couch
from .head_anatomy import sample_head_patient
from .lumps import sample_lump
from .patient import Patient
from .sampling import sample_log_uniform, select_item, select_names
from .solid import Solid, create_ellipsoid, create_sweep
from .warp import sample_rotation

_ORGANS_WITH_MARGINS = ("Spinal", "Brainstem", "Optic", "Duodenum", "Esophagus")
_CROPPED_ORGANS = ("Parotid", "Glnd_Submand", "Bone", "Larynx", "Brain", "Bladder", "Rectum", "Liver", "Duodenum")
_ORGANS_WITH_WALLS = ("Eye", "Brain", "Lung", "Bladder", "Rectum")
_UNIONS = (("Brainstem", "SpinalCord"), ("OpticNrv_L", "OpticChiasm", "OpticNrv_R"), ("Stomach", "Duodenum"))


@dataclass(frozen=True, eq=False)
class LabeledSolid:
    solid: Solid
    label: str = OTHER
    parent: str | None = None
    """The organ that it is derived from."""
    is_computed: bool = False
    """Whether a planning system computes it, so that its outlines are smooth."""
    wall_mm: float | None = None
    """If given, the structure is only the wall of `solid`."""


def sample_planning_structures(
    anatomy: Anatomy, site_name: str, patients: Sequence[Patient], rng: np.random.Generator
) -> Iterator[LabeledSolid]:
    """Yield targets, margins, rings, supports and derived organs, among them a second contour of one organ."""
    organs = {organ: solid for organ, solid in anatomy.organs.items() if organ != "Body"}
    if not organs:
        return
    targets = [*_sample_site_targets(anatomy, site_name, patients, rng), *_sample_lumps(anatomy, organs, rng)]
    yield from (LabeledSolid(target) for target in targets)
    if anatomy.site.is_diagnostic or anatomy.site.host == "prostate":
        return
    # The site's own target, which comes first, is the most probable to have a margin and a ring.
    target = targets[0 if rng.random() < 0.6 else rng.integers(len(targets))]
    yield LabeledSolid(target.add_margin(rng.uniform(3, 10)), is_computed=True)
    if rng.random() < 0.5:
        ring = target.add_margin(rng.uniform(12, 35)) - target.add_margin(rng.uniform(0, 10))
        yield LabeledSolid(ring, is_computed=True)
    if rng.random() < 0.25:  # an isodose volume
        yield LabeledSolid(target.add_margin(rng.uniform(10, 35)), is_computed=True)
    if body := anatomy.organs.get("Body"):
        if rng.random() < 0.2:  # the skin
            yield LabeledSolid(body, is_computed=True, wall_mm=rng.uniform(3, 12))
        if rng.random() < 0.3:
            yield from (LabeledSolid(part, is_computed=True) for part in sample_couch(body, rng)[: rng.integers(1, 3)])
    yield from _derive_from_organs(organs, [target, *targets], rng)


def _sample_site_targets(
    anatomy: Anatomy, site_name: str, patients: Sequence[Patient], rng: np.random.Generator
) -> Iterator[Solid]:
    organs, host = anatomy.organs, anatomy.head_host
    donors = [patient for patient in patients if patient.target_names and patient.has_head]
    if site_name == "head_and_neck" and host and (host.target_names or donors):
        donor = host if host.target_names else sample_head_patient(donors, rng)
        yield from (host.transfer_solid(donor, name) for name in select_names(donor.target_names, 4, (), rng))
    elif site_name == "breast" and anatomy.breasts:
        breast = anatomy.breasts[rng.integers(2)]
        yield breast.add_margin(rng.uniform(-4, 6))
    elif site_name == "prostate" and "Prostate" in organs:
        prostate = organs["Prostate"]
        vesicles = create_sweep(atlas.sample_knots("male", "seminal_vesicles_LR", rng))
        yield (prostate | vesicles).add_margin(rng.uniform(0, 8))
        yield prostate.add_margin(rng.uniform(5, 11))
    elif site_name == "female_pelvis":
        uterus, vagina = (create_sweep(atlas.sample_knots("female", name, rng)) for name in ("uterus", "vagina"))
        yield (uterus | vagina).add_margin(rng.uniform(0, 12))
    elif site_name in ("lung", "liver", "pancreas"):
        names = [organ for organ in organs if organ.lower().startswith(site_name)]
        if names:
            center = _sample_inner_point(organs[select_item(names, rng)], rng)
            yield sample_lump(center, sample_log_uniform(7, 38, rng), rng)
    if host is None and donors and not anatomy.site.is_diagnostic and rng.random() < 0.5:
        # Only head and neck targets are real, so they lend their irregular outlines to the trunk.
        donor = sample_head_patient(donors, rng)
        target = donor.solids[select_item(donor.target_names, rng)]
        center = _sample_inner_point(select_item(list(organs.values()), rng), rng)
        yield target.apply_matrix(sample_rotation(40, rng) * rng.lognormal(-0.1, 0.2), center)


def _sample_lumps(anatomy: Anatomy, organs: Mapping[str, Solid], rng: np.random.Generator) -> Iterator[Solid]:
    """Yield tumors, nodes and markers."""
    for _ in range(1 if anatomy.site.is_diagnostic else rng.integers(2, 4)):
        style = rng.random() if anatomy.head_host else 1
        if style < 0.35:  # a cervical node
            position = rng.normal((38 * rng.choice([-1, 1]), -22, -95), (7, 12, 28), (1, 3))
            center = anatomy.frames.neck.forward(position)[0]
        elif style < 0.5:  # a brain metastasis
            center = anatomy.frames.head.forward(rng.normal((0, 10, 40), (30, 35, 25), (1, 3)))[0]
        else:
            neighbor = select_item(list(organs.values()), rng)
            center = neighbor.center + rng.normal(0, 1, 3) * (neighbor.size / 3 + 9)
        max_radius_mm = 10 if anatomy.site.host == "prostate" else 28
        yield sample_lump(center, sample_log_uniform(1.5, max_radius_mm, rng), rng)


def _sample_inner_point(solid: Solid, rng: np.random.Generator) -> np.ndarray:
    return solid.center + rng.uniform(0, 0.8) * (solid.hull[rng.integers(len(solid.hull))] - solid.center)


def _derive_from_organs(
    organs: Mapping[str, Solid], targets: Sequence[Solid], rng: np.random.Generator
) -> Iterator[LabeledSolid]:
    """Yield margins, subtractions, walls, parts and unions of organs, and a second contour of one."""
    names = list(organs)
    for organ in select_names(names, 1 + len(names) // 8, _ORGANS_WITH_MARGINS, rng):
        if not organ.startswith(("Lung", "Liver")) and organ != "Brain":
            margin_mm = rng.choice([3, 4, 5, 5, 7, 10] if organs[organ].size.max() > 45 else [2, 3, 3, 5])
            yield LabeledSolid(organs[organ].add_margin(margin_mm), parent=organ, is_computed=True)
    for organ in select_names(names, 2, _CROPPED_ORGANS, rng):
        target = select_item(targets, rng).add_margin(rng.uniform(0, 8))
        if (remainder := organs[organ] - target) is not organs[organ]:
            cropped = remainder if rng.random() < 0.7 else organs[organ] & target
            yield LabeledSolid(cropped, parent=organ, is_computed=True)
    for organ in select_names(names, 1, _ORGANS_WITH_WALLS, rng):
        solid = organs[organ]
        wall_mm = rng.uniform(2, 5) if rng.random() < 0.6 else None
        if wall_mm is None or rng.random() < 0.2:
            offset = np.eye(3)[rng.integers(3)] * rng.choice([-1, 1]) * solid.size * rng.uniform(0.8, 1.2)
            solid &= create_ellipsoid(solid.center + offset, solid.size, 6)
        elif rng.random() < 0.4:
            solid = solid.add_margin(wall_mm)
        yield LabeledSolid(solid, parent=organ, is_computed=True, wall_mm=wall_mm)

    paired = [ORGAN_TABLE[organ].root for organ in names if organ.endswith("_L") and f"{organ[:-1]}R" in organs]
    for root in select_names(paired, 2, ("Lung", "Parotid", "Kidney"), rng):
        pair = organs[f"{root}_L"] | organs[f"{root}_R"]
        yield LabeledSolid(pair - targets[0] if root == "Lung" and rng.random() < 0.4 else pair, is_computed=True)
    first, *others = select_item(_UNIONS, rng)
    if all(organ in organs for organ in (first, *others)) and rng.random() < 0.5:
        union = organs[first] | organs[others[0]] | organs[others[-1]]
        yield LabeledSolid(union.add_margin(rng.choice([0, 3])), parent=first, is_computed=True)
    for organ in select_names(names, 1, (), rng):
        yield LabeledSolid(organs[organ], organ, organ)
