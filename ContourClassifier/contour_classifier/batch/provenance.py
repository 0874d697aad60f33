"""Whether an existing copy belongs to a source, and what the copy tells about earlier decisions."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from .. import io
from ..errors import InputError
from ..geometry import Structure
from ..progress import Progress
from .audit import LoggedCopy, iter_logged_copies
from .discovery import has_source, scan_archive
from .failures import SetError
from .output_directory import AUDIT_FILE
from .records import (
    BOUND_COUNT,
    SAME_BOUNDS_MM,
    Copy,
    Decision,
    Record,
    Source,
    compute_hash,
    is_same_contour,
    measure_signature,
)
from .staging import compute_file_checksum, get_copy_format, get_copy_path, verify_files

if TYPE_CHECKING:
    from ..io import SourceMetadata

MAX_EDIT_DISTANCE_MM = 10.0
"""A contour whose bounds moved by at most this much is an edit of the same contour, if the headers match too."""
MIN_IDENTIFIER_DIGITS = 4

OTHER_SOURCE = (
    "The copy at its path may belong to another source, and was kept. "
    "Use another output directory for this archive, or remove that copy to have it replaced."
)


def compute_patient_hash(metadata: "SourceMetadata") -> str:
    return compute_hash(metadata.patient_name, metadata.patient_id, metadata.patient_birth_date)


def list_identifiers(metadata: "SourceMetadata", path: str) -> tuple[str, ...]:
    """The words of the header's patient name, and the numbers in its ID, in its birth date and in `path`."""
    date = metadata.patient_birth_date
    year, month, day = date[:4], date[4:6], date[6:]
    text = " ".join([metadata.patient_id, path, date, year, day + month, month + day])
    numbers = re.findall(rf"\d{{{MIN_IDENTIFIER_DIGITS},}}", text)
    words = re.findall(r"[^\W\d_]{2,}", f"{metadata.patient_name} {metadata.patient_id}")
    return tuple(sorted({*words, *numbers, *(number.lstrip("0") for number in numbers)} - {""}))


def verify_against_copy(record: Record, input_directory: Path, output_directory: Path) -> Record:
    """Refuse a source that is not the one from which the existing copy was made, and complete the decisions."""
    copy, classification = record.copy, record.classification
    assert classification
    is_changed = copy is not None and copy.source_checksum != classification.source_checksum
    if not copy or not (is_changed or record.needs_recovery):
        return record
    if not any((output_directory / name).is_file() for name in copy.files):
        return replace(record, needs_recovery=False)
    verify_files(copy.files, record.written_files, output_directory)
    copy_path, format_name = output_directory / get_copy_path(record.source), get_copy_format(record.source)
    try:
        structures, metadata = (
            list(io.read_structures(copy_path, format_name)),
            io.read_metadata(copy_path, format_name),
        )
    except InputError:
        raise SetError(OTHER_SOURCE) from None
    if is_changed and not _is_same_source(record, structures, metadata, input_directory):
        raise SetError(OTHER_SOURCE)
    decisions = _fill_signatures(record, structures)
    if record.needs_recovery:
        decisions = (*_infer_decisions(record, structures), *decisions)
    return replace(record, decisions=decisions, needs_recovery=False)


def _is_same_source(
    record: Record, structures: list[Structure], metadata: "SourceMetadata", input_directory: Path
) -> bool:
    """Whether the source is a newer version of the copy that holds `structures` and `metadata`."""
    classification, source = record.classification, record.source
    assert classification and record.copy
    if compute_patient_hash(metadata) != classification.patient_hash:
        return False
    previous_directory = Path(record.copy.archive_directory or input_directory)
    is_moved = previous_directory != input_directory
    if is_moved and _is_mounted(previous_directory):
        return _find_checksum(previous_directory, source) == classification.source_checksum
    frames = io.read_metadata(input_directory / source.path, source.format_name).frames_of_reference
    is_identified = not is_moved and bool(metadata.patient_id and frames & metadata.frames_of_reference)
    old_signatures = list(filter(None, map(measure_signature, structures)))
    new_signatures = [entry.signature for entry in classification.entries if entry.signature]
    if not old_signatures or not new_signatures:
        return is_identified or not (is_moved or old_signatures)
    # Two patients can lie within millimeters of each other, so without a header only unchanged bounds are evidence.
    tolerance_mm, min_count = (
        (MAX_EDIT_DISTANCE_MM, BOUND_COUNT) if is_identified else (SAME_BOUNDS_MM, BOUND_COUNT - 1)
    )
    matched_count = sum(
        any(old.count_matching_bounds(new, tolerance_mm) >= min_count for new in new_signatures)
        for old in old_signatures
    )
    return 2 * matched_count >= min(len(old_signatures), len(new_signatures))


def _is_mounted(directory: Path) -> bool:
    """False for a directory that was moved away, and for the empty mount point that it may leave."""
    with suppress(OSError):
        return any(directory.iterdir())
    return False


def _find_checksum(directory: Path, source: Source) -> str | None:
    with suppress(InputError, OSError):
        return io.compute_checksum(directory / source.path, source.format_name)
    return None


def _fill_signatures(record: Record, structures: list[Structure]) -> tuple[Decision, ...]:
    """Give each migrated decision, which has no signature, that of its structure in the copy."""
    assert record.copy
    new_names = {rename.structure_id: rename.new_name for rename in record.copy.renames or ()}
    copy_ids = io.get_renamed_ids(new_names, record.source.format_name)
    signatures = {structure.id: measure_signature(structure) for structure in structures}
    return tuple(
        replace(decision, signature=signatures.get(copy_ids.get(decision.structure_id, decision.structure_id)))
        if decision.signature is None and decision.source_checksum == record.copy.source_checksum
        else decision
        for decision in record.decisions
    )


def _infer_decisions(record: Record, structures: list[Structure]) -> Iterator[Decision]:
    """A decision for each structure whose name in the copy is not its default name."""
    classification = record.classification
    assert classification
    signatures = {structure.id: measure_signature(structure) for structure in structures}
    for entry in classification.entries:
        candidates = [s for s in structures if is_same_contour(signatures[s.id], entry.signature)]
        candidates = [s for s in candidates if s.id == entry.id] or candidates
        if len(candidates) == 1 and (name := candidates[0].name) != (entry.default_name or entry.name):
            new_name = "" if name == entry.name else name
            yield Decision(new_name, entry.id, entry.name, entry.signature, classification.source_checksum)


def find_logged_copies(input_directory: Path, output_directory: Path, progress: Progress) -> Iterator[Record]:
    """A record for each copy in `output_directory` that the audit log describes, for when all other state is lost."""
    logged_copies = {logged.checksum: logged for logged in iter_logged_copies(output_directory / AUDIT_FILE)}
    for found in scan_archive(output_directory, None, progress).sources if logged_copies else ():
        if logged := logged_copies.get(_find_checksum(output_directory, found) or ""):
            copy = _describe_copy(found, logged, output_directory)
            yield Record(_find_source(found, input_directory), copy=copy, needs_recovery=logged.may_have_decisions)


def _describe_copy(found: Source, logged: LoggedCopy, output_directory: Path) -> Copy:
    paths = io.list_disk_files(output_directory / found.path, found.format_name)
    files = {path.relative_to(output_directory).as_posix(): compute_file_checksum(path) for path in paths}
    return Copy(files, logged.checksum, logged.source_checksum, logged.model_checksum, logged.release, renames=None)


def _find_source(copy: Source, input_directory: Path) -> Source:
    """The source of a copy: at the same path, unless the copy of its format gets a suffix."""
    path = PurePosixPath(copy.path)
    while path.suffix and not has_source(input_directory / path):
        path = path.with_suffix("")
    with suppress(InputError, OSError):
        source = Source(str(path), io.resolve_source(input_directory / path).format_name)
        if get_copy_path(source) == copy.path:
            return source
    return copy
