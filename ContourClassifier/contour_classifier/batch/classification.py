"""Classifying a source, and reducing the result to what a run stores."""

import hashlib
from pathlib import Path

from .. import io
from ..api import classify
from ..naming import Profile
from ..result import ATTENTION, Result, StructureResult
from .failures import SetError
from .provenance import compute_patient_hash, list_identifiers
from .records import Classification, Entry, Source, compute_hash, measure_signature
from .sketch import create_sketch


def classify_source(
    source: Source,
    input_directory: Path,
    *,
    source_checksum: str,
    configuration_hash: str,
    model_directory: Path | None,
    model_checksum: str,
    profile: Profile,
) -> Classification:
    path = input_directory / source.path
    try:
        structures = io.read_structure_set(path, source.format_name)
    except io.AmbiguousInputError as error:
        found = map(io.resolve_source, error.choices)
        parts = tuple(Source(part.path.relative_to(input_directory).as_posix(), part.format_name) for part in found)
        return Classification(source_checksum, configuration_hash, parts=parts)
    result = classify(structures, model=model_directory, profile=profile)
    if result.model_checksum != model_checksum:
        raise SetError("The worker has another model than the run; install the same release on every machine.")
    metadata = io.read_metadata(path, source.format_name)
    patient_hash = compute_patient_hash(metadata)
    return Classification(
        source_checksum=source_checksum,
        configuration_hash=configuration_hash,
        content_hash=compute_hash(patient_hash, _compute_contour_hash(result) or source_checksum),
        patient_hash=patient_hash,
        identifiers=list_identifiers(metadata, source.path),
        entries=tuple(map(_create_entry, result)),
        undecodable_names=tuple(metadata.undecodable_names.items()),
    )


def _compute_contour_hash(result: Result) -> str | None:
    """A hash of the names and the contours; None without any contour, since names alone could be guessed."""
    stacks = [found.structure.stack for found in result]
    contours = [
        hashlib.sha256(stack.areas_mm2.round(1).tobytes() + (stack.bounds_lps_mm.round(1) + 0.0).tobytes()).hexdigest()
        if stack
        else None
        for stack in stacks
    ]
    return compute_hash([found.name for found in result], contours) if any(contours) else None


def _create_entry(found: StructureResult) -> Entry:
    return Entry(
        id=found.id,
        name=found.name,
        signature=measure_signature(found.structure),
        interpreted_type=found.structure.interpreted_type,
        organ=found.organ,
        confidence=round(found.confidence, 4),
        votes=found.votes,
        contour=found.contour,
        proposed_name=found.proposed_name,
        reason=found.reason,
        status=found.status,
        priority=list(ATTENTION)[found.attention],
        is_compliant=found.is_compliant,
        sketch=create_sketch(found),
    )
