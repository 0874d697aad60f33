"""Leading a run: find the sets, hand them to workers, commit what comes back, and write the documents."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile

from .. import __version__, io
from ..api import AnyPath
from ..classifier.model import load_model
from ..errors import InputError
from ..io.permissions import Readers, find_readers
from ..naming import Profile, as_profile, format_profile_rows
from ..progress import Progress, ignore_progress
from ..template import read_template
from .collector import OutcomeCollector
from .decisions import DecisionFiles, SpellingDecisions, read_decision_files
from .discovery import Inventory, scan_archive
from .documents import DocumentWriter, ResultSpool, save_decided_profile, write_documents
from .job import Job, Settings, curate_set
from .output_directory import JOURNAL_FILE, WORK_DIRECTORY, check_directories, is_output_directory
from .predecessors import PredecessorIndex
from .provenance import find_logged_copies
from .records import Record, Source, compute_hash
from .report_input import SetView
from .report_page import ReportBuilder, ReportOptions
from .resolution import NamingRules, choose_names, describe_new_name
from .spellings import SpellingCollector, create_spelling_finder
from .store import Store, open_store
from .summary import Summary
from .views import create_set_result
from .workers import run_all


def curate_archive(
    folder: AnyPath,
    out: AnyPath,
    *,
    dry_run: bool = False,
    decisions: AnyPath | Iterable[AnyPath] | None = None,
    accept_all: bool = False,
    template: AnyPath | None = None,
    save_profile: AnyPath | None = None,
    glands: bool = False,
    add_glands: bool = False,
    model: AnyPath | None = None,
    profile: AnyPath | Profile | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    show_paths: bool = False,
    show_names: bool = False,
    progress: Progress = ignore_progress,
) -> Summary:
    """Write a renamed copy of every structure set in an archive, with review tables, a report and an audit log.

    The run may be stopped at any moment, and the same call resumes it.

    Args:
        folder: The archive, in any layout. It is only read.
        out: The output directory: new, empty, or that of an earlier run. It mirrors the tree of `folder`.
        dry_run: Write the report and the tables, but no copy, and store no decision.
        decisions: One or more reviewed tables of structures or spellings, or files downloaded from the report.
        accept_all: Accept the proposal of every spelling that the last run left open, except those in `decisions`.
        template: A table of the structures that a protocol requires.
        save_profile: Where to write `profile` with the decisions on spellings added, as CSV or .xlsx.
        glands: Draw and check the salivary glands of each set that has its CT.
        add_glands: As `glands`, and write a second copy of each such RTSTRUCT that holds the drawn glands.
        model: The directory of a trained classifier.
        profile: A naming profile.
        workers: The number of processes; by default, one for each core.
        scheduler: The address of a Dask scheduler to use instead of local processes.
        show_paths: Put paths in the report.
        show_names: Put the full structure names in the report.
        progress: Called with the completed fraction; an exception from it cancels the run.

    Returns:
        The counts, the failures and the paths of the documents.

    Raises:
        InputError: If an argument or a table cannot be used, or the disk is full. A set that fails raises nothing.

    >>> from contour_classifier.demo import write_phantom
    >>> write_phantom(Path("archive/patient/RS.dcm"))
    >>> summary = curate_archive("archive", "curated", workers=1)
    >>> summary.written, summary.failures, summary.table.name
    (1, [], 'structures.csv')
    """
    input_directory, output_directory = Path(folder).resolve(), Path(out).resolve()
    check_directories(input_directory, output_directory, can_resume=True)
    table_paths = _resolve_paths(decisions)
    input_paths = (
        table_paths + _resolve_paths(template) + _resolve_paths(None if isinstance(profile, Profile) else profile)
    )
    profile = as_profile(profile)
    required_structures = read_template(Path(template), profile) if template else None
    decision_files = read_decision_files(table_paths, profile)
    model_directory = Path(model).resolve() if model else None
    model_checksum = load_model(model_directory).checksum

    ct_index = io.CtIndex() if (glands or add_glands) and not dry_run else None
    inventory = scan_archive(input_directory, output_directory, progress, ct_index)
    if not (inventory.sources or inventory.unprocessed or is_output_directory(output_directory)):
        raise InputError("The archive holds no RTSTRUCT, segmentation or mask.")
    readers = _find_archive_readers(inventory, input_directory, output_directory)

    with open_store(output_directory, readers) as store, TemporaryFile(dir=output_directory / WORK_DIRECTORY) as stream:
        find_readers([input_directory], output_directory).restrict_path(output_directory)
        if store.is_rebuilt or not any(store.iter_states()):
            _restore_logged_copies(store, find_logged_copies(input_directory, output_directory, progress))
        summary = Summary(dry_run=dry_run, messages=[*store.messages, *profile.notices])
        summary.messages += required_structures.notices if required_structures else ()
        rules = _update_rules(store, decision_files, profile, inventory, summary, accept_all)
        settings = Settings(
            input_directory=input_directory,
            output_directory=output_directory,
            model_directory=model_directory,
            model_checksum=model_checksum,
            configuration_hash=compute_hash(__version__, model_checksum, format_profile_rows(profile)),
            rules=rules,
            is_dry_run=dry_run,
            checks_glands=ct_index is not None,
            adds_glands=add_glands,
        )
        predecessors = PredecessorIndex(store.iter_states(), input_directory)
        collector = OutcomeCollector(store, ResultSpool(stream), summary, settings, predecessors)

        def create_job(source: Source) -> Job:
            set_id = store.compute_set_id(source.path)
            ct_path = collector.find_ct(source, ct_index) if ct_index else None
            rows = decision_files.find_rows(source.path, set_id)
            return Job(settings, set_id, collector.get_record(source), rows, ct_path)

        pending = deque(inventory.sources)
        outcomes = run_all(curate_set, pending, create_job, workers=workers, scheduler=scheduler, progress=progress)
        with closing(outcomes):
            for source, outcome in outcomes:
                pending.extend(collector.apply_outcome(source, outcome))
        collector.add_remaining_paths(inventory)

        options = ReportOptions(
            store.compute_id, profile, dry_run, show_paths, show_names, rules.spelling_decisions.keys()
        )
        writer = DocumentWriter(store, input_paths)
        write_documents(writer, collector.spool, ReportBuilder(options, required_structures), settings, summary)
        if save_profile:
            save_decided_profile(writer, Path(save_profile).resolve(), rules, summary)
        for path, set_count in decision_files.count_unmatched_sets().items():
            summary.failures.append((path, f"Its rows for {set_count:,} sets match nothing in the archive."))
    return summary


def _resolve_paths(paths: AnyPath | Iterable[AnyPath] | None) -> list[Path]:
    return [Path(path).resolve() for path in ([paths] if isinstance(paths, str | PathLike) else paths or ()) if path]


def _restore_logged_copies(store: Store, logged_records: Iterable[Record]) -> None:
    """Store each copy that only the audit log describes, beside any decisions that the journal still has."""
    store.save_states(
        replace(stored, copy=logged.copy, needs_recovery=logged.needs_recovery)
        for logged in logged_records
        if not (stored := store.get_record(logged.source)).copy
    )


def _find_archive_readers(inventory: Inventory, input_directory: Path, output_directory: Path) -> Readers:
    """Who may read documents that cover the whole archive, and, through the journal, sources of earlier runs."""
    journal_path = output_directory / JOURNAL_FILE
    paths = [
        input_directory,
        journal_path,
        *((input_directory / path).parent for path in inventory.unprocessed if path != "."),
    ]
    for source in inventory.sources:
        with suppress(InputError, OSError):
            paths += io.list_disk_files(input_directory / source.path, source.format_name)
    return find_readers(paths, journal_path)


def _update_rules(
    store: Store,
    decision_files: DecisionFiles,
    profile: Profile,
    inventory: Inventory,
    summary: Summary,
    accept_all: bool,
) -> NamingRules:
    """The rules with the stored decisions on spellings and the new ones, which only a dry run does not store."""
    rules = NamingRules(profile, store.get_spelling_decisions())

    def iter_set_views() -> Iterator[SetView]:
        sources = list(inventory.sources)
        for source in sources:
            record = store.get_record(source)
            if record.classification:
                sources += record.classification.parts or ()
                set_id = store.compute_set_id(source.path)
                yield create_set_result(record, set_id, choose_names(record, rules), profile).view

    new_decisions = decision_files.resolve_spellings(profile, create_spelling_finder(iter_set_views, store.compute_id))
    if accept_all:
        open_spellings = _accept_open_spellings(iter_set_views())
        new_decisions = {k: v for k, v in open_spellings.items() if k not in rules.spelling_decisions} | new_decisions
    for key, (spelling, names) in new_decisions.items():
        if key in rules.spelling_decisions and rules.spelling_decisions[key][1] != names:
            outcome = describe_new_name(" or ".join(names))
            summary.messages.append(f'The decision on the spelling "{spelling}" was changed to {outcome}.')
    if not summary.dry_run:
        store.save_spelling_decisions(new_decisions)
    return NamingRules(profile, rules.spelling_decisions | new_decisions)


def _accept_open_spellings(set_views: Iterable[SetView]) -> SpellingDecisions:
    collector = SpellingCollector()
    for set_view in set_views:
        collector.add_set(set_view)
    if not (spellings := collector.get_spellings()):
        raise InputError(
            "--accept-all accepts the proposals of an earlier run; run with --dry-run and review it first."
        )
    return {s.key: (s.text, s.proposed_names) for s in spellings if s.open_count and s.proposed_names}
