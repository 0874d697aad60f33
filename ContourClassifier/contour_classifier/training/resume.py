"""The check that a training run resumes only from checkpoints of the same cohort and settings."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..cases import Case
from ..errors import InputError
from ..io.atomic import write_atomically
from ..runtime import compute_checksum, map_in_threads

FORMAT_VERSION = 2
STATE_FILE_NAME = "settings.json"


def claim_work_directory(output_directory: Path, cohort_checksum: str, settings: Mapping[str, object]) -> Path:
    """Start a run for a new or empty `output_directory`, or confirm that the run which wrote to it is the same one.

    Args:
        output_directory: The model directory.
        cohort_checksum: The result of `compute_cohort_checksum`.
        settings: Everything else that affects the weights, as JSON values under their stored keys.

    Returns:
        The sibling `<output_directory>.work`, for checkpoints and cached patient data. Users share model directories,
        so it is not inside one.

    Raises:
        InputError: Either directory holds other files, or a run with another cohort, settings or format.
    """
    output_directory = output_directory.resolve()
    work_directory = output_directory.with_name(f"{output_directory.name}.work")
    state_path = work_directory / STATE_FILE_NAME
    content = json.dumps({"state_version": FORMAT_VERSION, "cohort": cohort_checksum, "settings": settings}, indent=1)
    # Listed first: another process of the same run may write `state_path` and further files at any moment.
    occupied = [path for path in (output_directory, work_directory) if path.is_file() or any(path.glob("[!.]*"))]
    if state_path.exists():
        if difference := _describe_difference(state_path, json.loads(content)):
            raise InputError(f"{work_directory.name} holds a run with {difference}; choose a new output directory.")
    elif occupied:
        raise InputError(
            f"{occupied[0].name} exists already and holds no resumable run; choose a new output directory."
        )
    else:
        write_atomically(state_path, content.encode())
    return work_directory


def compute_cohort_checksum(cases: Sequence[Case], *, include_ct: bool) -> str:
    """A checksum of the cases' file contents, labels, patients and splits. It does not depend on their location.

    Args:
        cases: The cases that training reads.
        include_ct: Whether training reads the CTs too.
    """

    def describe_case(case: Case) -> list[object]:
        ct_checksums = _compute_file_checksums(case.ct_path) if include_ct and case.ct_path else None
        return [case.patient, case.split, case.source, case.organs, _compute_file_checksums(case.path), ct_checksums]

    return compute_checksum(json.dumps(map_in_threads(describe_case, cases), sort_keys=True).encode())


def _compute_file_checksums(path: Path) -> dict[str, str]:
    """Relative path → checksum for the file or directory `path`. The name of a mask file is its label."""
    checksums = {}
    for file_path in filter(Path.is_file, [path, *path.rglob("[!.]*")]):
        with file_path.open("rb") as file:
            checksums[file_path.relative_to(path).as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
    return checksums


def _describe_difference(state_path: Path, expected: dict) -> str | None:
    try:
        stored = json.loads(state_path.read_bytes())
        if stored.get("state_version") != FORMAT_VERSION:
            return "the checkpoints of another release"
        if stored["cohort"] != expected["cohort"]:
            return "other cases"
        keys = sorted(stored["settings"].keys() | expected["settings"].keys())
    except (ValueError, KeyError, AttributeError):
        return f"a damaged {STATE_FILE_NAME}"
    changed_keys = [key for key in keys if stored["settings"].get(key) != expected["settings"].get(key)]
    return f"other settings ({', '.join(changed_keys)})" if changed_keys else None
