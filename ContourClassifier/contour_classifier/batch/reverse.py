"""Restoring the old names of copies, for when the originals are gone."""

from collections import defaultdict, deque
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from .. import io
from ..api import AnyPath
from ..errors import InputError
from ..io.permissions import find_readers
from ..progress import Progress, ignore_progress
from . import migration
from .audit import iter_logged_copies
from .discovery import scan_archive
from .failures import SetError, describe_failure
from .output_directory import JOURNAL_FILE, WORK_DIRECTORY, check_directories, clean_temporary_files
from .records import Rename, Source
from .staging import Stage, get_copy_path
from .store import iter_journal_records
from .summary import Summary
from .workers import run_all


@dataclass(frozen=True)
class Reversal:
    """The renames that made one copy."""

    renames: tuple[Rename, ...]
    has_placeholders: bool = False
    """Whether the old names are from a log of format version 1."""


class History:
    """The renames of every copy, by its checksum. Different sets can have copies with the same bytes."""

    def __init__(self, log_path: Path, journal_paths: Iterable[Path]) -> None:
        self._by_path: dict[str, dict[str, Reversal]] = defaultdict(dict)
        self._by_set_id: dict[str, dict[str, Reversal | None]] = defaultdict(dict)
        for logged in iter_logged_copies(log_path):
            reversal = Reversal(logged.renames, logged.format_version == migration.FORMAT_VERSION)
            self._by_set_id[logged.checksum][logged.set_id] = None if logged.is_redacted else reversal
        if not self._by_set_id:
            raise InputError(f"{log_path.name} does not exist, or has no line of an audit log.")
        for record in (record for path in journal_paths for record in iter_journal_records(path)):
            if record.copy and record.copy.renames is not None:
                self._by_path[record.copy.checksum][get_copy_path(record.source)] = Reversal(record.copy.renames)

    def find_reversal(self, path: str, checksum: str) -> Reversal:
        by_path, by_set_id = self._by_path.get(checksum, {}), self._by_set_id.get(checksum, {})
        if reversal := by_path.get(path) or by_set_id.get(migration.compute_unkeyed_set_id(path)):
            return reversal
        candidates: set[Reversal | None] = set(by_path.values() or by_set_id.values())
        if not candidates:
            raise SetError("The audit log has no copy with its checksum; it was edited, or no run wrote it.")
        if None in candidates:
            raise SetError(
                f"Its old names are only in {JOURNAL_FILE}; put that file beside the audit log, "
                "or run batch on the output directory again to restore it."
            )
        if len(candidates) > 1:
            raise SetError("Several sets had a copy with these bytes; move it back to the path that the run gave it.")
        return next(filter(None, candidates))


def reverse_archive(
    folder: AnyPath,
    out: AnyPath,
    audit_log: AnyPath,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = ignore_progress,
) -> Summary:
    """Write the copies of earlier runs again, with the names that their sources had.

    Args:
        folder: The copies. Each is identified by its checksum, so it may have been moved, but not edited.
        out: A new or empty output directory.
        audit_log: The log of those runs. The full names are read from `private-journal.jsonl` beside it or in `folder`.
        workers: The number of processes; by default, one for each core.
        scheduler: The address of a Dask scheduler to use instead of local processes.
        progress: Called with the completed fraction; an exception from it cancels the run.

    Returns:
        The counts and the failures.

    >>> from contour_classifier import curate_archive
    >>> from contour_classifier.demo import write_phantom
    >>> write_phantom(Path("archive/patient/RS.dcm"))
    >>> curated = curate_archive("archive", "curated", workers=1)
    >>> reverse_archive("curated", "restored", curated.audit_log, workers=1).renamed == curated.renamed
    True
    """
    input_directory, output_directory, log_path = Path(folder).resolve(), Path(out).resolve(), Path(audit_log).resolve()
    check_directories(input_directory, output_directory, can_resume=False)
    history = History(log_path, dict.fromkeys([input_directory / JOURNAL_FILE, log_path.with_name(JOURNAL_FILE)]))
    inventory = scan_archive(input_directory, output_directory, progress)
    summary = Summary(sets=len(inventory.sources) + len(inventory.unprocessed), skipped=[*inventory.skipped.items()])
    summary.failures += inventory.unprocessed.items()
    reversals: dict[Source, Reversal] = {}
    for source in inventory.sources:
        progress(0.0)
        try:
            checksum = io.compute_checksum(input_directory / source.path, source.format_name)
            reversals[source] = history.find_reversal(source.path, checksum)
        except (InputError, OSError) as error:
            summary.failures.append((source.path, describe_failure(error).message))
    if not reversals:
        cause = " ".join(f"{path}: {cause}" for path, cause in summary.failures[:1])
        raise InputError(f"The directory holds no copy that the audit log can restore. {cause}".strip())

    def create_job(source: Source) -> tuple[Stage, Reversal]:
        return Stage.create_stage(source, input_directory, output_directory), reversals[source]

    (output_directory / WORK_DIRECTORY).mkdir(parents=True, exist_ok=True)
    find_readers([input_directory], output_directory).restrict_path(output_directory)
    outcomes = run_all(
        _restore_set, deque(reversals), create_job, workers=workers, scheduler=scheduler, progress=progress
    )
    with clean_temporary_files(output_directory), closing(outcomes):
        for source, outcome in outcomes:
            if isinstance(outcome, BaseException):
                summary.failures.append((source.path, describe_failure(outcome).message))
            else:
                outcome.move_files(outcome.list_files())
                summary.written += 1
                summary.renamed += len(reversals[source].renames)
    return summary


def _restore_set(job: tuple[Stage, Reversal]) -> Stage:
    stage, reversal = job
    format_name = stage.source.format_name
    copy_ids = io.get_renamed_ids({rename.structure_id: rename.new_name for rename in reversal.renames}, format_name)
    old_names = {copy_ids[rename.structure_id]: rename.old_name for rename in reversal.renames}
    if reversal.has_placeholders:
        metadata = io.read_metadata(stage.source_path, format_name)
        old_names = {id_: migration.fill_placeholders(name, metadata) for id_, name in old_names.items()}
    stage.write_copy(old_names, restore=True)
    return stage
