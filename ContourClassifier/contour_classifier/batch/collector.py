"""Committing the outcomes of workers, and accounting for every path and every copy of a run."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..io.permissions import find_readers
from .discovery import Inventory
from .documents import ResultSpool
from .failures import Failure, SetError, describe_failure
from .job import Outcome, Settings
from .output_directory import JOURNAL_FILE
from .predecessors import PredecessorIndex
from .record_format import encode_state
from .records import Decision, Record, Source
from .store import Store
from .summary import Summary
from .views import SetResult, create_problem_result

if TYPE_CHECKING:
    from ..io import CtIndex

MISSING_SOURCE = "Its source is not in this archive; the copy was kept."
RETAINED_COPY = "The copy of an earlier run was kept."
INHERITED_DECISIONS = "The decisions on an earlier version of a set, at another path, were carried over."


@dataclass
class OutcomeCollector:
    store: Store
    spool: ResultSpool
    summary: Summary
    settings: Settings
    predecessors: PredecessorIndex
    _inherited_decisions: dict[Source, tuple[Decision, ...]] = field(default_factory=dict, init=False)

    def get_record(self, source: Source) -> Record:
        """The record from which the job of `source` starts."""
        record = self.store.get_record(source)
        return replace(record, decisions=self._inherited_decisions.get(source, record.decisions))

    def apply_outcome(self, source: Source, outcome: Outcome | BaseException) -> tuple[Source, ...]:
        """Store an outcome and move its files.

        Returns the sources that need a job: the parts of `source`, or `source` again if it has inherited decisions.
        """
        previous = self.store.get_record(source)
        try:
            if isinstance(outcome, BaseException):
                self._add_failure(previous, describe_failure(outcome))
                return ()
            if self._inherit_decisions(previous, outcome):
                return (source,)
            self._store_record(previous, outcome)
        except (SetError, OSError) as error:
            self._add_failure(previous, describe_failure(error))
            return ()
        summary, record = self.summary, outcome.record
        if outcome.result:
            self._add_result(outcome.result, None if outcome.is_copy_current else record)
        summary.written += outcome.audit_line is not None
        summary.up_to_date += outcome.is_copy_current and not outcome.audit_line
        summary.lapsed_decisions += [(source.path, sentence) for sentence in outcome.lapses]
        summary.contradicted_decisions += [(source.path, sentence) for sentence in outcome.contradictions]
        return (record.classification and record.classification.parts) or ()

    def find_ct(self, source: Source, ct_index: "CtIndex") -> Path | None:
        """The CT of a set. Its readers then limit those of the documents, which show pictures of it."""
        input_directory, ct_path = self.settings.input_directory, None
        with suppress(InputError, OSError):
            ct_path = ct_index.find_ct(input_directory / source.path, source.format_name, input_directory)
        if ct_path:
            self.store.restrict_readers(find_readers([ct_path], self.settings.output_directory / JOURNAL_FILE))
        return ct_path

    def add_remaining_paths(self, inventory: Inventory) -> None:
        """List the paths that were not processed, and the copies whose source was not found."""
        for path, cause in inventory.unprocessed.items():
            self._add_failure(self.store.get_record(Source(path, "")), Failure(cause, cause))
        for record in self.store.iter_states():
            if record.source.path not in self.spool and self._has_copy(record):
                self.summary.retained_copies.append((record.source.path, MISSING_SOURCE))
                self._add_notice(record.source.path, MISSING_SOURCE, "source missing")
        for path, cause in inventory.skipped.items():
            self.summary.skipped.append((path, cause))
            if path not in self.spool:
                self._add_notice(path, cause, "not processed")

    def _inherit_decisions(self, previous: Record, outcome: Outcome) -> bool:
        """Discard the outcome of a set that is new at its path, if its predecessor has decisions."""
        if previous.copy or previous.decisions or previous.source in self._inherited_decisions:
            return False
        if decisions := self.predecessors.find_decisions(outcome.record):
            self._inherited_decisions[previous.source] = decisions
            self.summary.notices[INHERITED_DECISIONS] += 1
            self.store.save_cache(outcome.record)
            outcome.stage.remove_directory()
        return bool(decisions)

    def _store_record(self, previous: Record, outcome: Outcome) -> None:
        """The record is stored before its files are moved, so that an interruption leaves an old file or a new one."""
        record, stage = outcome.record, outcome.stage
        if (record.classification, record.gland_rows) != (previous.classification, previous.gland_rows):
            self.store.save_cache(record)
        if self.settings.is_dry_run:
            return
        if outcome.audit_line and record.copy and not record.copy.files.keys() <= stage.list_files().keys():
            raise SetError("The worker's copy cannot be seen from here; all machines must share the output directory.")
        try:
            stage.check_destinations(record.files, previous.written_files)
        except SetError:
            self._save_state(previous, replace(record, copy=previous.copy, glands=previous.glands))
            raise
        self._save_state(previous, record, outcome.audit_line)
        stage.move_files(record.files)
        if outcome.is_copy_current:
            stage.remove_obsolete_files(record.files, previous.written_files)

    def _save_state(self, previous: Record, record: Record, audit_line: str | None = None) -> None:
        if audit_line or encode_state(record) != encode_state(previous):
            self.store.save_states([record], audit_line)

    def _add_failure(self, record: Record, failure: Failure) -> None:
        path = record.source.path
        self.store.remove_cache(path)
        self._add_result(create_problem_result(path, self.store.compute_set_id(path), failure), record)

    def _add_result(self, result: SetResult, record_with_old_copy: Record | None) -> None:
        if result.failure and record_with_old_copy and self._has_copy(record_with_old_copy):
            self.summary.retained_copies.append((result.view.path, RETAINED_COPY))
            result.table_rows[0]["status"] = "failed, copy retained"
        self.summary.sets += 1
        self.spool.add_result(result)

    def _add_notice(self, path: str, cause: str, status: str) -> None:
        set_id = self.store.compute_set_id(path)
        self.spool.add_result(create_problem_result(path, set_id, Failure(cause, cause), status))

    def _has_copy(self, record: Record) -> bool:
        names = record.copy.files if record.copy else ()
        return any((self.settings.output_directory / name).exists() for name in names)
