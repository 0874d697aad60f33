"""The gland contours of labeled cases, at their full resolution."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import SimpleITK as sitk

from ..cases import Case, read_labeled_structures
from ..io import read_native_masks
from ..io.ct import read_ct
from .gland_types import GLANDS

COMPLETE_SOURCES = ("deepmind",)
"""Sources whose observers drew every gland that the patient has. In other sources a missing contour means nothing."""


@dataclass(frozen=True)
class ContouredScan:
    """One CT with the gland contours of every case that has it."""

    ct: sitk.Image
    contours: dict[Case, dict[str, sitk.Image]]


def read_contours(case: Case, organs: Collection[str], ct: sitk.Image | None) -> dict[str, sitk.Image]:
    """Organ → mask on its own grid. Planar contours are filled on the grid of `ct`, or omitted without one."""
    ids = {s.id: organ for s, organ in read_labeled_structures(case) if organ and organ in organs and s.stack}
    return {ids[id]: mask for id, mask in read_native_masks(case.path, ids, ct).items()}


def group_by_patient(cases: Sequence[Case]) -> list[list[Case]]:
    """The cases that have a CT, in one list for each patient."""
    groups = defaultdict(list)
    for case in cases:
        if case.ct_path:
            groups[case.patient].append(case)
    return list(groups.values())


def read_contoured_scans(cases: Sequence[Case]) -> list[ContouredScan]:
    """The distinct CTs of one patient's `cases` that have a gland contour."""
    scans: dict[object, ContouredScan] = {}
    for case in cases:
        ct = read_ct(case.ct_path) if case.ct_path else None
        if ct is not None and (contours := read_contours(case, GLANDS, ct)):
            key = sitk.Hash(ct), ct.GetOrigin(), ct.GetSpacing(), ct.GetDirection()
            scans.setdefault(key, ContouredScan(ct, {})).contours[case] = contours
    return list(scans.values())


def find_removed_glands(cases: Sequence[Case]) -> dict[str, list[str]]:
    """Patient → the glands that the patient is known not to have."""
    contoured: dict[str, set[str | None]] = defaultdict(set)
    for case in cases:
        contoured[case.patient].update((case.organs or {}).values())
    complete = {case.patient for case in cases if case.source in COMPLETE_SOURCES}
    return {
        patient: [name for name in GLANDS if patient in complete and name not in organs]
        for patient, organs in contoured.items()
    }
