"""A real case's contours as solids, and the warps that transfer anatomy between patients."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....anatomy.organs import ORGAN_TABLE, swap_side
from ....cases import Case, read_labeled_structures
from ....geometry import SliceStack
from . import atlas
from .solid import Solid, create_solid_from_stack
from .warp import MIRROR, Warp, create_affine_warp, create_height_warp

HEAD_LANDMARKS = {name: organ.landmarks["head"] for name, organ in ORGAN_TABLE.items() if "head" in organ.landmarks}

SCAN_END_TOLERANCE_MM = 4.0
_ALIGNMENT_Z_MM = np.array([-270.0, -140, 0, 150, 310])
_ALIGNMENT_BANDWIDTH_MM = 55.0
_TARGET_NAME = re.compile(r"[GCIP]TV", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Patient:
    """One case. It is picklable until one of its cached warps is used."""

    organs: dict[str, SliceStack]
    others: dict[str, SliceStack]
    """The structures that are no organ, by name."""
    solids: dict[str, Solid]
    """Those of `organs` and of `others`."""
    image_box_mm: np.ndarray | None = None

    @classmethod
    def from_stacks(
        cls, organs: dict[str, SliceStack], others: dict[str, SliceStack], image_box_mm: np.ndarray | None = None
    ) -> "Patient":
        solids = {name: create_solid_from_stack(stack) for name, stack in (others | organs).items()}
        return cls(organs, others, solids, image_box_mm)

    @cached_property
    def mirror_image(self) -> "Patient":
        organs, others = ({swap_side(n): _mirror_stack(s) for n, s in p.items()} for p in (self.organs, self.others))
        solids = {swap_side(name): solid.apply_warp(MIRROR) for name, solid in self.solids.items()}
        box = None if self.image_box_mm is None else np.sort(self.image_box_mm * (-1, 1, 1), axis=0)
        return Patient(organs, others, solids, box)

    @cached_property
    def target_names(self) -> list[str]:
        return [name for name in self.others if _TARGET_NAME.search(name)]

    @cached_property
    def head_organs(self) -> list[str]:
        return [organ for organ in self.organs if ORGAN_TABLE[organ].region == "head"]

    @property
    def has_head(self) -> bool:
        """Whether enough organs determine the head's pose for other patients' organs to be fitted into it."""
        return len(self.head_organs) >= 3

    @cached_property
    def brainstem_lps_mm(self) -> np.ndarray:
        """The origin of the head coordinates: the precision-weighted mean of the head organs' estimates."""
        landmarks = [HEAD_LANDMARKS[organ] for organ in self.head_organs]
        estimates = self._head_centers_mm - [landmark.position_lps_mm for landmark in landmarks]
        return np.average(estimates, axis=0, weights=np.array([mark.spread_mm for mark in landmarks], float) ** -2)

    @cached_property
    def frames(self) -> atlas.Frames:
        """The warps from the atlas into this patient, who must have a head organ."""
        neck = self._fit_neck_warp()
        return atlas.Frames(self._fit_head_warp(), neck, atlas.TRUNK_TO_NECK >> neck)

    @cached_property
    def trunk_solids(self) -> dict[str, Solid]:
        """All solids in trunk coordinates; empty unless at least three trunk landmarks align them."""
        stacks = self.others | self.organs
        names = [name for name in atlas.TRUNK_LANDMARKS_MM if name in stacks]
        if len(names) < 3:
            return {}
        typical = np.array([atlas.TRUNK_LANDMARKS_MM[name] for name in names])
        offsets = np.array([stacks[name].center_lps_mm for name in names]) - typical
        # A Cauchy kernel extrapolates from the nearest landmarks. The center of a truncated structure is biased.
        weights = (1 + ((_ALIGNMENT_Z_MM[:, None] - typical[:, 2]) / _ALIGNMENT_BANDWIDTH_MM) ** 2) ** -3
        weights *= [0.02 if any(self.find_truncated_ends(name)) else 1 for name in names]
        warp = create_height_warp(_ALIGNMENT_Z_MM, weights @ offsets / weights.sum(axis=1, keepdims=True)).inverse
        return {name: solid.apply_warp(warp) for name, solid in self.solids.items()}

    def find_truncated_ends(self, name: str) -> tuple[bool, bool]:
        """Return whether the structure `name` reaches the inferior and the superior end of the scan."""
        if self.image_box_mm is None:
            return False, False
        stack = self.organs.get(name) or self.others[name]
        low, high = (stack.bounds_lps_mm[:, 2] - self.image_box_mm[:, 2]) * (1, -1)
        return bool(low < SCAN_END_TOLERANCE_MM), bool(
            high < SCAN_END_TOLERANCE_MM + np.diff(stack.slabs_mm[-1])[0] / 2
        )

    def transfer_solid(self, donor: "Patient", name: str, *, along_spine: bool = False) -> Solid:
        """Return the structure `name` of `donor` at the same anatomical position in this patient."""
        source, target = (p.frames.neck if along_spine else p.frames.head for p in (donor, self))
        return donor.solids[name] if donor is self else donor.solids[name].apply_warp(source.inverse >> target)

    @property
    def _head_centers_mm(self) -> np.ndarray:
        return np.array([self.organs[organ].center_lps_mm for organ in self.head_organs])

    def _fit_head_warp(self) -> Warp:
        """Fit a rotation and a scale to the head organs' centers, regularized toward the identity."""
        if not self.has_head:
            return create_affine_warp(np.eye(3), target=self.brainstem_lps_mm)
        typical = np.array([HEAD_LANDMARKS[organ].position_lps_mm for organ in self.head_organs], float)
        actual = self._head_centers_mm
        source, target, prior = typical - typical.mean(axis=0), actual - actual.mean(axis=0), 30.0**2
        left, singular_values, right = np.linalg.svd(target.T @ source + prior * np.eye(3))
        scale = np.clip(singular_values.sum() / ((source**2).sum() + 3 * prior), 0.85, 1.15)
        return create_affine_warp(scale * left @ right, typical.mean(axis=0), actual.mean(axis=0))

    def _fit_neck_warp(self) -> Warp:
        """Follow the patient's spinal cord, and the typical curve beyond its ends."""
        typical_z = atlas.CORD_Z_MM - atlas.BRAINSTEM_IN_TRUNK_MM[2]
        typical_y = atlas.CORD_Y_MM - atlas.BRAINSTEM_IN_TRUNK_MM[1]
        z_mm = np.arange(typical_z[0], typical_z[-1], 10)
        shifts = np.column_stack([0 * z_mm, np.interp(z_mm, typical_z, typical_y), 0 * z_mm])
        if cord := self.organs.get("SpinalCord") or self.organs.get("SpinalCanal"):
            x, y, z = (cord.slice_centers_lps_mm - self.brainstem_lps_mm).T
            shifts[:, 0] += np.interp(z_mm, z, x)
            shifts[:, 1] += np.interp(z_mm, z, y - np.interp(z, typical_z, typical_y))
        return create_height_warp(z_mm, shifts + self.brainstem_lps_mm)


def create_patient(case: Case) -> Patient | None:
    """Read `case` and compute its distance grids; return None if it has no organ."""
    labeled = [(s.name, s.stack, organ) for s, organ in read_labeled_structures(case) if s.stack]
    organs = {organ: stack for _, stack, organ in labeled if organ}
    others = {name: stack for name, stack, organ in labeled if not organ}
    return Patient.from_stacks(organs, others, case.image_box_mm) if organs else None


def _mirror_stack(stack: SliceStack) -> SliceStack:
    corner_mm = np.array([-stack.bounds_lps_mm[1, 0], stack.corner_mm[1]])
    return SliceStack(stack.occupancy[:, :, ::-1], stack.z_mm, corner_mm, stack.pixel_mm)
