"""A training sample: the structures of one set, posed and rasterized, with their labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ....anatomy.organs import OTHER
from ....classifier.relations import is_duplicate
from ....classifier.shape import ShapeFeatures, compute_shape_features
from ....geometry import SliceStack
from . import atlas
from .anatomy import Anatomy, compose_anatomy
from .lumps import sample_phantom_shape, sample_substitute_lump
from .negatives import sample_anatomical_negatives
from .patient import Patient
from .planning import LabeledSolid, sample_planning_structures
from .rasterization import Scan, rasterize_solid
from .sampling import sample_log_uniform, select_names
from .sites import SITES, Site
from .solid import Solid
from .warp import IDENTITY, Warp, create_affine_warp, sample_elastic_warp, sample_rotation

MAX_STRUCTURE_COUNT = 96
MIN_LOG_VOLUME_RATIO = 0.3
"""A structure derived from an organ must differ this much from it in volume to count as a negative."""

_SLICE_SPACINGS_MM = (1.0, 1.25, 1.5, 2.0, 2.5, 3.0, 5.0)
_PLANNING_SPACING_PROBABILITIES = (0.04, 0.04, 0.05, 0.2, 0.32, 0.29, 0.06)
_DIAGNOSTIC_SPACING_PROBABILITIES = (0.02, 0.03, 0.17, 0.08, 0.12, 0.2, 0.38)


@dataclass(frozen=True, eq=False)
class TrainingSample:
    """Parallel lists with an entry for each structure."""

    shapes: list[ShapeFeatures] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    """The index of the organ that the structure is derived from, or -1."""
    replaces: list[int] = field(default_factory=list)
    """The index of the organ whose position the structure takes, or -1. A set holds one of the two."""
    image_box_mm: np.ndarray | None = None
    site: str = ""
    """A key of `SITES`; empty for a real case."""

    @property
    def organs(self) -> dict[str, SliceStack]:
        return {label: shape.stack for label, shape in zip(self.labels, self.shapes, strict=True) if label != OTHER}

    def add_structure(self, shape: ShapeFeatures, label: str = OTHER, parent: int = -1, replaces: int = -1) -> None:
        self.shapes.append(shape)
        self.labels.append(label)
        self.parents.append(parent)
        self.replaces.append(replaces)


def create_real_sample(patient: Patient) -> TrainingSample:
    """Return the case as it was contoured."""
    sample = TrainingSample(image_box_mm=patient.image_box_mm)
    for label, stack in (*patient.organs.items(), *((OTHER, stack) for stack in patient.others.values())):
        sample.add_structure(compute_shape_features(stack), label)
    return sample


def generate_synthetic_sample(
    patients: Sequence[Patient], rng: np.random.Generator, site: str | None = None
) -> TrainingSample:
    """Return a new, non-empty structure set for `site`, a key of `SITES`, or for a random site.

    Templates replace the trunk organs that `patients` lack. Head sites need a patient with a head organ.
    """
    if site is None:
        has_head = any(patient.head_organs for patient in patients)
        weights = np.array([s.weight if has_head or s.host != "head" else 0 for s in SITES.values()])
        site = str(rng.choice(list(SITES), p=weights / weights.sum()))
    scan = _sample_scan(SITES[site], rng)
    sample = TrainingSample(site=site)
    if SITES[site].host == "none":
        _add_structures(sample, _sample_phantom(rng), IDENTITY, scan, rng)
    else:
        sample = _add_patient_structures(sample, patients, scan, rng)
    return sample if sample.shapes else generate_synthetic_sample(patients, rng, site)


def _add_patient_structures(
    sample: TrainingSample, patients: Sequence[Patient], scan: Scan, rng: np.random.Generator
) -> TrainingSample:
    site = SITES[sample.site]
    anatomy = compose_anatomy(site, patients, (scan.low_z_mm, scan.high_z_mm), rng)
    pose = _sample_pose(anatomy, rng)
    for organ, solid in anatomy.organs.items():
        posed = solid.apply_warp(pose)
        stack = rasterize_solid(posed, scan, rng, rng.uniform(0.2, 1.4))
        if stack and _is_contoured(stack, posed, site):
            sample.add_structure(compute_shape_features(stack), organ)
    stacks = sample.organs
    anatomy = replace(anatomy, organs={organ: anatomy.organs[organ] for organ in stacks})

    candidates = [organ for organ in stacks if organ != "Body"]
    for organ in select_names(candidates, 1 + len(candidates) // 6, ("Glnd_Submand", "Parotid", "Larynx"), rng):
        lump = sample_substitute_lump(organ, stacks[organ], rng)
        if stack := rasterize_solid(lump, scan, rng, max(rng.uniform(-0.6, 1.6), 0)):
            sample.add_structure(compute_shape_features(stack), replaces=sample.labels.index(organ))
    _add_structures(sample, sample_planning_structures(anatomy, sample.site, patients, rng), pose, scan, rng)
    _add_structures(sample, map(LabeledSolid, sample_anatomical_negatives(anatomy, patients, rng)), pose, scan, rng)

    box = anatomy.head_host.image_box_mm if anatomy.head_host else None
    if box is not None:
        box = box - box.mean(axis=0) + pose.forward(box.mean(axis=0, keepdims=True))
    return replace(sample, image_box_mm=box)


def _add_structures(
    sample: TrainingSample, items: Iterator[LabeledSolid], pose: Warp, scan: Scan, rng: np.random.Generator
) -> None:
    """Rasterize `items`, and add those whose label can be inferred from their geometry."""
    for item in items:
        roughness = 0.15 if item.is_computed else rng.uniform(0.2, 2.2)
        stack = rasterize_solid(item.solid.apply_warp(pose), scan, rng, roughness, item.wall_mm)
        if stack and len(sample.shapes) < MAX_STRUCTURE_COUNT:
            shape, parent = compute_shape_features(stack), sample.labels.index(item.parent) if item.parent else -1
            if _is_label_fair(sample, shape, item.label, parent):
                sample.add_structure(shape, item.label, parent)


def _sample_scan(site: Site, rng: np.random.Generator) -> Scan:
    """Coarse pixels occur at every site, so that a blocky outline identifies no organ."""
    is_coarse = rng.random() < (0.25 if site.host == "head" else 0.12)
    pixel_mm = rng.uniform(2.8, 5.2) if is_coarse else rng.uniform(0.5, 1.4 if site.host == "head" else 1.7)
    probabilities = _DIAGNOSTIC_SPACING_PROBABILITIES if site.is_diagnostic else _PLANNING_SPACING_PROBABILITIES
    spacing_mm = rng.choice(_SLICE_SPACINGS_MM, p=probabilities)
    return Scan(pixel_mm, spacing_mm, rng.uniform(*site.low_z_mm), rng.uniform(*site.high_z_mm))


def _sample_pose(anatomy: Anatomy, rng: np.random.Generator) -> Warp:
    """Return the warp of all structures together into the scan: another size, build and position on the couch."""
    if host := anatomy.head_host:
        is_long_scan = anatomy.trunk_source.z_range_mm[0] < 100
        angles = np.array([7, 2.5, 3.5]) * (0.4 if is_long_scan else 2 if rng.random() < 0.12 else 1)
        matrix = sample_rotation(angles, rng) * rng.lognormal(-0.02, 0.06) * rng.lognormal(0, 0.04, 3)
        return create_affine_warp(
            matrix, host.brainstem_lps_mm, atlas.BRAINSTEM_IN_TRUNK_MM + rng.uniform(-2.5, 2.5, 3)
        )
    center = np.array([0, 0, np.mean(anatomy.trunk_source.z_range_mm)])
    matrix = sample_rotation((4, 2.5, 4), rng) * rng.lognormal(0, 0.055) * rng.lognormal(0, (0.055, 0.085, 0.06))
    amplitudes_mm = np.array([5, 7, 8]) * rng.uniform(0.4, 1.4) * (0.5 if center[2] < -130 else 1)
    return sample_elastic_warp(amplitudes_mm, 320, rng) >> create_affine_warp(matrix, center, center)


def _sample_phantom(rng: np.random.Generator) -> Iterator[LabeledSolid]:
    """Yield the outline of a test phantom, which planning systems call the body, and inserts within it."""
    radii_mm = rng.uniform(75, 200) * rng.lognormal(0, 0.2, 3)
    if rng.random() < 0.5:
        radii_mm[1] = radii_mm[0]
    yield LabeledSolid(sample_phantom_shape(np.zeros(3), radii_mm, rng), "Body", is_computed=True)
    for _ in range(12):
        insert_mm = np.full(3, sample_log_uniform(2, 0.6 * radii_mm.min(), rng))
        if rng.random() < 0.6:
            insert_mm[rng.integers(3)] = sample_log_uniform(2, 0.9 * radii_mm.min(), rng)
        center = rng.uniform(-0.6, 0.6, 3) * (radii_mm - insert_mm) * (rng.random(3) < 0.6)
        yield LabeledSolid(sample_phantom_shape(center, insert_mm, rng), is_computed=True)


def _is_contoured(stack: SliceStack, solid: Solid, site: Site) -> bool:
    """Whether enough of the organ is within the scan. Only segmentations of whole scans include slivers."""
    if solid.size[2] < 45:
        return stack.volume_cc > 0.02 and stack.length_mm > 0.4 * solid.size[2] - 6
    return stack.volume_cc > 1 and stack.length_mm > (14 if site.is_diagnostic else min(0.4 * solid.size[2], 28))


def _is_label_fair(sample: TrainingSample, shape: ShapeFeatures, label: str, parent: int) -> bool:
    """Whether a second contour resembles its organ, and a negative differs from every organ."""
    if label != OTHER:
        return parent < 0 or is_duplicate(shape, sample.shapes[parent])
    volume_cc = shape.stack.volume_cc
    if parent >= 0:
        return abs(np.log(volume_cc / sample.shapes[parent].stack.volume_cc)) > MIN_LOG_VOLUME_RATIO
    return not any(
        label != OTHER and 0.6 < organ.stack.volume_cc / volume_cc < 1.6 and is_duplicate(shape, organ)
        for organ, label in zip(sample.shapes, sample.labels, strict=True)
    )
