"""Classifying and renaming from Python."""

import sys
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import tee
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .acceptance import resolve_decisions
from .classifier.predict import predict_organs
from .geometry import Structure, StructureSet
from .naming import Profile, as_profile, find_conflict
from .progress import Progress, ignore_progress
from .result import Result, create_structure_results

if TYPE_CHECKING:
    from pydicom import Dataset

AnyPath = str | PathLike[str]


@dataclass(frozen=True)
class Renamed:
    """What `rename` found and wrote."""

    result: Result
    names: dict[str, str]
    """Id → new name, for each structure whose name changed."""
    notices: list[str]
    """What the user should know about the copy."""
    conflicts: dict[str, str]
    """Id → how its name in the copy contradicts its contour."""
    accepted_ids: frozenset[str]
    """The structures that `accept` decided."""


def classify(
    source: "AnyPath | Dataset | Iterable[Structure]",
    *,
    model: AnyPath | None = None,
    profile: AnyPath | Profile | None = None,
    anchor: Mapping[str, str] | None = None,
    progress: Progress = ignore_progress,
) -> Result:
    """Find each structure's organ from its geometry, and propose its TG-263 name. Nothing is changed.

    Args:
        source: The path of an RTSTRUCT, a DICOM SEG, a `.seg.nrrd`, a label map or a directory of masks; a pydicom
            `Dataset` of an RTSTRUCT or a SEG; or a `StructureSet`.
        model: A directory that `train` wrote, instead of the bundled model.
        profile: A clinic's naming profile.
        anchor: Id → organ, to position the reference frame manually: `{"7": "Brain"}`.
        progress: Called with the completed fraction.

    >>> from contour_classifier.demo import phantom
    >>> next(entry.proposed_name for entry in classify(phantom()) if entry.name == "lt par")
    'Parotid_L'
    """
    profile = as_profile(profile)
    streamed, retained = tee(_iterate_structures(source))
    set_prediction = predict_organs(streamed, Path(model) if model else None, anchor, progress)
    entries = create_structure_results(StructureSet(tuple(retained)), set_prediction.predictions, profile)
    return Result(entries, set_prediction.anchors, set_prediction.model_checksum, profile)


def _iterate_structures(source: Any) -> Iterable[Structure]:
    # A caller that has a Dataset has imported pydicom, and other callers need not pay for that import.
    is_dataset = "pydicom" in sys.modules and isinstance(source, sys.modules["pydicom"].Dataset)
    if not is_dataset and not isinstance(source, str | PathLike):
        return source
    from .io import read_structures

    return read_structures(source if is_dataset else Path(source))


def rename(
    path: AnyPath,
    out: AnyPath,
    *,
    accept: Collection[str] | Mapping[str, str | None] = (),
    overwrite: bool = False,
    model: AnyPath | None = None,
    profile: AnyPath | Profile | None = None,
    anchor: Mapping[str, str] | None = None,
    progress: Progress = ignore_progress,
) -> Renamed:
    """Write a copy of a structure set with every `rename` and the accepted reviews applied.

    Args:
        path: The structure set, which is never changed.
        out: The path of the copy.
        accept: A mapping from id to the name to write; or texts, each an id, "ID=NAME", a comma-separated list of
            those, or "all" for every review that is not a conflict.
        overwrite: Whether to replace `out` if it is an existing file.
        model, profile, anchor, progress: As for `classify`.

    Raises:
        InputError: If an id is unknown or has no proposal, or a name is neither TG-263 nor in the profile.

    >>> from contour_classifier.demo import write_phantom
    >>> write_phantom("RS.dcm")
    >>> rename("RS.dcm", "RS.renamed.dcm", accept={"1": "External"}).names["1"]
    'External'
    """
    from .io import write_renamed
    from .io.atomic import check_output

    check_output(Path(out), Path(path), overwrite=overwrite)
    result = classify(path, model=model, profile=profile, anchor=anchor, progress=progress)
    decisions = resolve_decisions(accept, result)
    names = result.renames({entry.id: None for entry in result if entry.status == "rename"} | decisions)
    notices = write_renamed(Path(path), Path(out), names, overwrite=overwrite)
    conflicts: dict[str, str] = {}
    for entry in result:
        if entry.id not in names:
            conflicts |= {entry.id: entry.reason} if entry.conflict else {}
            continue
        requested_name = decisions.get(entry.id) or entry.proposed_name
        if names[entry.id].casefold() != (requested_name or "").casefold() and "^" in names[entry.id]:
            notices.append(f'"{entry.name}" became {names[entry.id]}, because {requested_name} is still in use.')
        if conflict := find_conflict(names[entry.id], entry.contour, result.profile):
            conflicts[entry.id] = conflict
            notices.append(f'"{entry.name}" became {names[entry.id]}, which is a conflict. {conflict}')
    return Renamed(result, names, [*result.profile.notices, *notices], conflicts, frozenset(decisions))
