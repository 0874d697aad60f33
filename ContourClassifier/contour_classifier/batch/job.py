"""What a worker does for one structure set: classify it unless nothing has changed, and stage its files."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from .. import __version__, io
from ..errors import InputError
from .audit import format_audit_line
from .classification import classify_source
from .decisions import RowDecision
from .failures import Failure, SetError, describe_failure, is_disk_full
from .provenance import verify_against_copy
from .records import Copy, Record, Rename
from .resolution import Choice, NamingRules, choose_names, describe_lapses, update_decisions
from .staging import Stage, get_copy_format, verify_files
from .views import SetResult, create_set_result

NO_CT_NOTICE = "No glands were drawn, because no single CT belongs to the set."
NUMBERED_NAME_NOTICE = "A name that was still in use was given a number, as in Lens_R^2."


@dataclass(frozen=True)
class Settings:
    """The same for every set of a run. Paths are absolute, since the workers of a cluster start elsewhere."""

    input_directory: Path
    output_directory: Path
    model_directory: Path | None
    model_checksum: str
    configuration_hash: str
    rules: NamingRules
    is_dry_run: bool
    checks_glands: bool
    adds_glands: bool


@dataclass(frozen=True)
class Job:
    settings: Settings
    set_id: str
    previous_record: Record
    rows: tuple[RowDecision, ...]
    ct_path: Path | None
    """The CT on which to draw glands."""


@dataclass
class Outcome:
    """The new record of a set, and the stage that holds its new files, if any."""

    record: Record
    stage: Stage
    result: SetResult | None = None
    """None for a directory that is not one structure set."""
    audit_line: str | None = None
    """Given if the stage holds a new copy."""
    is_copy_current: bool = False
    """Whether the copy, new or not, has the names that the rules and the decisions give."""
    lapses: list[str] = field(default_factory=list)
    contradictions: list[str] = field(default_factory=list)


def curate_set(job: Job) -> Outcome:
    settings, rules = job.settings, job.settings.rules
    stage = Stage.create_stage(job.previous_record.source, settings.input_directory, settings.output_directory)
    record = _update_classification(job.previous_record, settings)
    if record.classification and record.classification.parts is not None:
        return Outcome(record, stage)
    record = verify_against_copy(record, settings.input_directory, settings.output_directory)
    outcome = Outcome(record, stage, lapses=describe_lapses(record))
    failure: Failure | None = None
    choices = None
    # Whatever succeeds before a failure is kept: the classification, the decisions, and the copy if glands fail.
    try:
        outcome.record, outcome.contradictions = update_decisions(record, job.rows, rules)
        outcome.lapses = describe_lapses(outcome.record)
        choices = choose_names(outcome.record, rules)
        if not settings.is_dry_run:
            _update_copy(outcome, choices, job)
            outcome.is_copy_current = True
            if job.ct_path:
                from .gland_check import write_gland_outputs

                outcome.record = write_gland_outputs(
                    outcome.record, stage, job.ct_path, settings.model_directory, settings.adds_glands
                )
    except (InputError, OSError) as error:
        if is_disk_full(error):
            raise
        failure = describe_failure(error)
    choices = choices or choose_names(outcome.record, rules)
    is_applied = outcome.is_copy_current or not failure
    notices = outcome.record.copy.notices if outcome.record.copy and outcome.is_copy_current else ()
    notices += (NO_CT_NOTICE,) * (settings.checks_glands and not job.ct_path)
    result = create_set_result(outcome.record, job.set_id, choices, rules.profile, failure, is_applied)
    outcome.result = replace(result, notices=notices)
    return outcome


def _update_classification(record: Record, settings: Settings) -> Record:
    source, cached = record.source, record.classification
    source_checksum = io.compute_checksum(settings.input_directory / source.path, source.format_name)
    if cached and (cached.source_checksum, cached.configuration_hash) == (source_checksum, settings.configuration_hash):
        return record
    classification = classify_source(
        source,
        settings.input_directory,
        source_checksum=source_checksum,
        configuration_hash=settings.configuration_hash,
        model_directory=settings.model_directory,
        model_checksum=settings.model_checksum,
        profile=settings.rules.profile,
    )
    return replace(record, classification=classification)


def _update_copy(outcome: Outcome, choices: Sequence[Choice], job: Job) -> None:
    """Write a new copy unless the existing one is complete and has the same source, names, model and release."""
    settings, stage, record = job.settings, outcome.stage, outcome.record
    assert record.classification
    old_names = dict(record.classification.undecodable_names)
    renamed = [choice for choice in choices if choice.is_renamed]
    expected_copy = Copy(
        files={},
        checksum="",
        source_checksum=record.classification.source_checksum,
        model_checksum=settings.model_checksum,
        release=__version__,
        renames=tuple(Rename(c.entry.id, old_names.get(c.entry.id, c.entry.name), c.output_name) for c in renamed),
        archive_directory=str(settings.input_directory),
    )
    if record.copy and verify_files(record.copy.files, record.written_files, settings.output_directory):
        copy = replace(record.copy, archive_directory=expected_copy.archive_directory)
        if replace(copy, files={}, checksum="", notices=()) == expected_copy:
            outcome.record = replace(record, copy=copy)
            return

    copy_path, notices = stage.write_copy({choice.entry.id: choice.output_name for choice in renamed})
    if io.compute_checksum(stage.source_path, record.source.format_name) != expected_copy.source_checksum:
        raise SetError("It changed while it was being read; run again.")
    notices += [NUMBERED_NAME_NOTICE] * any(choice.output_name != choice.chosen_name for choice in renamed)
    checksum = io.compute_checksum(copy_path, get_copy_format(record.source))
    copy = replace(expected_copy, files=stage.compute_checksums(), checksum=checksum, notices=tuple(notices))
    outcome.record = replace(record, copy=copy)
    outcome.audit_line = format_audit_line(outcome.record, job.set_id, choices, settings.rules.profile)
