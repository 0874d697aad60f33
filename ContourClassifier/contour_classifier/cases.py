"""Directories of cases with known organs, and their patient-wise partition for validation."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .anatomy.organs import ORGAN_TABLE
from .errors import InputError
from .geometry import Structure
from .io import find_case_ct, is_structure_set_file, read_structure_set
from .naming import read_name

SPLITS = ("train", "test")
INDEX_FILE_NAME = "cases.json"
VALIDATION_FRACTION = 0.14
MAX_FEMORAL_HEAD_LENGTH_MM = 150.0

MIN_SOURCE_PATIENT_COUNT = 4
"""A source with fewer patients is left to cross-validation, since training cannot spare any of them."""

# Clinics also use these names for the body, the heart and the femoral head.
_AMBIGUOUS_ROOTS = ("External", "Skin", "Pericardium", "Femur")

# Scans that PDDCA and OpenKBP both publish, each under its own patient identifier.
_SAME_SCAN_PATIENTS = {
    "openkbp-131": "0522c0017",
    "openkbp-211": "0522c0190",
    "openkbp-146": "0522c0253",
    "openkbp-129": "0522c0328",
    "openkbp-040": "0522c0433",
    "openkbp-197": "0522c0555",
    "openkbp-105": "0522c0746",
    "openkbp-010": "0522c0878",
}


@dataclass(frozen=True, eq=False)
class Case:
    """One structure set of one patient."""

    name: str
    patient: str
    """Equal for all cases of one person, across collections."""
    split: str
    path: Path
    """The argument for `read_structure_set`."""
    ct_path: Path | None
    source: str = ""
    organs: dict[str, str | None] | None = None
    """Structure name → TG-263 name or None, from the index. Without an index, the names are the ground truth."""
    image_box_mm: np.ndarray | None = None
    """The minimum (row 0) and maximum (row 1) x, y and z of the scan, from the index."""
    collection: str = ""
    """The name of the subdirectory whose own index lists the case; empty for the top directory."""


def find_cases(directory: Path) -> list[Case]:
    """Return the cases of `directory`.

    If it has a `cases.json`, these are the listed cases, then those of each subdirectory with a `cases.json` of its
    own. Otherwise each subdirectory or structure set file is a case, and those inside `test` are the test split.
    Such cases are numbered, since their file names may identify patients.
    """
    if not directory.is_dir():
        raise InputError(f"There is no folder at {directory}.")
    if (directory / INDEX_FILE_NAME).exists():
        collections = ["", *sorted(path.parent.name for path in directory.glob(f"*/{INDEX_FILE_NAME}"))]
        return [case for collection in collections for case in _read_index(directory, collection)]
    entries = [("train", entry) for entry in sorted(directory.iterdir()) if entry.name.lower() not in SPLITS]
    for child in sorted(directory.iterdir()):
        if child.name.lower() in SPLITS and child.is_dir():
            entries += [(child.name.lower(), entry) for entry in sorted(child.iterdir())]
    entries = [(split, e) for split, e in entries if e.name[0] != "." and (e.is_dir() or is_structure_set_file(e))]
    if not entries:
        raise InputError(f"The folder {directory.name} holds no cases: give each patient a folder or a structure set.")
    return [
        Case(
            f"case-{number}", f"case-{number}", split, _find_subdirectory(entry, "masks") or entry, find_case_ct(entry)
        )
        for number, (split, entry) in enumerate(entries, 1)
    ]


def split_cases(
    cases: Sequence[Case], validation_fraction: float = VALIDATION_FRACTION, seed: int = 0
) -> tuple[list[Case], list[Case]]:
    """Partition the `train` split by patient into training and validation cases; `test` cases are in neither.

    Validation patients are stratified by source and by organ count. At least one patient is on each side.
    """
    cases = [case for case in cases if case.split == "train"]
    ranked = _rank_patients(cases, seed)
    if len(ranked) < 2:
        raise InputError(f"Training needs at least two patients outside the test split, but there are {len(ranked)}.")
    source_sizes = Counter(source for source, _ in {(case.source, case.patient) for case in cases})
    scarce = {case.patient for case in cases if source_sizes[case.source] < MIN_SOURCE_PATIENT_COUNT}
    candidates = [patient for patient in ranked if patient not in scarce] or ranked
    count = min(max(1, round(validation_fraction * len(candidates))), len(ranked) - 1)
    validation = {candidates[int((index + 0.5) * len(candidates) / count)] for index in range(count)}
    return [c for c in cases if c.patient not in validation], [c for c in cases if c.patient in validation]


def create_folds(cases: Sequence[Case], fold_count: int, seed: int = 0) -> list[frozenset[str]]:
    """Partition the patients of `cases` into `fold_count` sets to leave out in turn, stratified by source."""
    ranked = _rank_patients(cases, seed)
    if not 2 <= fold_count <= len(ranked):
        raise InputError(f"Cross-validation of {len(ranked)} patients cannot have {fold_count} folds.")
    return [frozenset(ranked[index::fold_count]) for index in range(fold_count)]


def read_labeled_structures(case: Case) -> list[tuple[Structure, str | None]]:
    """Return each structure of `case` with its true organ, or with None if it is not in `ORGAN_TABLE`.

    A structure whose name does not determine that, such as "ROI_7" or "Parotid_L old", is omitted.
    """
    try:
        structures = read_structure_set(case.path)
    except InputError as error:
        raise InputError(f"In {case.name}, counted in alphabetical order: {error}") from error
    if case.organs is not None:
        return [(s, _find_organ(case.organs[s.name], s)) for s in structures if s.name in case.organs]
    labeled = []
    for structure in structures:
        parsed = read_name(structure.name)
        organ = _find_organ(parsed.anatomy_name, structure) if parsed.is_plain else None
        if organ or not (parsed.kind == "placeholder" or (parsed.kind == "anatomy" and _may_be_organ(parsed.root))):
            labeled.append((structure, organ))
    return labeled


def _find_organ(name: str | None, structure: Structure) -> str | None:
    """Return the organ of the TG-263 `name`. A femur that the scan truncates is what clinics call a femoral head."""
    if name in ("Femur_L", "Femur_R") and structure.stack and structure.stack.length_mm <= MAX_FEMORAL_HEAD_LENGTH_MM:
        return name.replace("Femur", "Femur_Head")
    return "Body" if name == "External" else name if name in ORGAN_TABLE else None


def _may_be_organ(root: str) -> bool:
    return root in ORGAN_TABLE or f"{root}_L" in ORGAN_TABLE or root in _AMBIGUOUS_ROOTS


def _rank_patients(cases: Sequence[Case], seed: int) -> list[str]:
    """Sort patients by sources and organ count, so that an evenly spaced selection is stratified; ties are shuffled."""
    sources: dict[str, set[str]] = defaultdict(set)
    organs: dict[str, set[str | None]] = defaultdict(set)
    for case in cases:
        sources[case.patient].add(f"{case.source}/{case.collection}")
        organs[case.patient].update((case.organs or {}).values())
    shuffled = np.random.default_rng(seed).permutation(sorted(sources)).tolist()
    return sorted(shuffled, key=lambda patient: (sorted(sources[patient]), len(organs[patient] - {None})))


def _read_index(root_directory: Path, collection: str) -> list[Case]:
    directory = root_directory / collection
    try:
        return [
            Case(
                entry["case"],
                _SAME_SCAN_PATIENTS.get(entry["patient"], entry["patient"]),
                entry["split"],
                directory / "cases" / entry["case"] / "masks",
                directory / "cases" / entry["case"] / "ct.nrrd" if entry.get("has_ct") else None,
                entry.get("source", ""),
                entry["structures"],
                _compute_image_box(entry["grid"]) if "grid" in entry else None,
                collection,
            )
            for entry in json.loads((directory / INDEX_FILE_NAME).read_bytes())
        ]
    except (ValueError, KeyError, TypeError) as error:
        index_path = Path(collection, INDEX_FILE_NAME)
        raise InputError(f"{index_path} is not a list of cases with case, patient, split and structures.") from error


def _compute_image_box(grid: dict[str, list[float]]) -> np.ndarray:
    extent = np.reshape(grid["direction"], (3, 3)) @ np.multiply(grid["size"], grid["spacing"])
    return np.sort([grid["origin"], grid["origin"] + extent], axis=0)


def _find_subdirectory(entry: Path, name: str) -> Path | None:
    children = entry.iterdir() if entry.is_dir() else ()
    return next((path for path in children if path.name.lower() == name and path.is_dir()), None)
