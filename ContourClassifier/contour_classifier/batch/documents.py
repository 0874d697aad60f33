"""The tables and the report of a run. None of them replaces a file that the user has edited."""

import pickle
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import IO

from .. import __version__
from ..io.atomic import create_atomic_file
from ..naming import write_profile
from ..tables import is_xlsx_available, write_table
from .job import Settings
from .output_directory import AUDIT_FILE, REPORT_FILE
from .records import compute_hash
from .report_page import ReportBuilder
from .resolution import NamingRules
from .spellings import SPELLING_COLUMNS, create_spelling_rows
from .staging import compute_file_checksum
from .store import Store
from .summary import Summary
from .views import GLAND_COLUMNS, STRUCTURE_COLUMNS, SetResult

MAX_WORKBOOK_ROWS = 1_048_575


class ResultSpool:
    """The results of a run in a temporary file, so that they can be read in order of path in constant memory."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._offsets: dict[str, int] = {}
        self.row_count = 0

    def __contains__(self, path: str) -> bool:
        return path in self._offsets

    def __iter__(self) -> Iterator[SetResult]:
        for path in sorted(self._offsets):
            self._stream.seek(self._offsets[path])
            yield pickle.load(self._stream)

    def add_result(self, result: SetResult) -> None:
        self._offsets[result.view.path] = self._stream.seek(0, 2)
        self.row_count += len(result.table_rows)
        pickle.dump(result, self._stream)


@dataclass(frozen=True)
class DocumentWriter:
    store: Store
    input_paths: Collection[Path]
    """The tables that this run has read, which are never replaced either."""

    def write_document(self, path: Path, write_content: Callable[[Path], None]) -> Path:
        """Write `path`, or `NAME-2.EXT` and so on beside a file that must be kept. Returns the path that was used."""
        paths = (path.with_stem(f"{path.stem}-{number}") if number > 1 else path for number in count(1))
        path = next(filter(self._is_replaceable, paths))
        with create_atomic_file(path) as temporary_path:
            write_content(temporary_path)
            self.store.readers.restrict_path(temporary_path)
            self.store.record_documents([compute_file_checksum(temporary_path)])
        return path

    def write_tables(
        self,
        path: Path,
        columns: Sequence[str],
        create_rows: Callable[[], Iterable[Mapping[str, object]]],
        row_count: int = 0,
        numeric_columns: Collection[str] = (),
    ) -> Path:
        """Write a table as CSV at `path`, and as .xlsx beside it where that is possible. Returns the CSV's path."""

        def write_content(temporary_path: Path) -> None:
            write_table(temporary_path, columns, create_rows(), numeric_columns)

        csv_path = self.write_document(path, write_content)
        if is_xlsx_available() and row_count <= MAX_WORKBOOK_ROWS:
            self._write_workbook(path.with_suffix(".xlsx"), csv_path, write_content)
        return csv_path

    def _write_workbook(self, path: Path, csv_path: Path, write_content: Callable[[Path], None]) -> None:
        """Keep the workbook at `path` if it was written beside an identical CSV, since a workbook is slow to write."""

        def compute_pair_checksum(workbook_path: Path) -> str:
            return compute_hash(__version__, *map(compute_file_checksum, (csv_path, workbook_path)))

        if path.is_file() and self._is_replaceable(path) and self.store.is_own_document(compute_pair_checksum(path)):
            self.store.readers.restrict_path(path)
        else:
            self.store.record_documents([compute_pair_checksum(self.write_document(path, write_content))])

    def _is_replaceable(self, path: Path) -> bool:
        if not path.exists() and not path.is_symlink():
            return True
        try:
            path.open("rb+").close()  # On Windows this fails while Excel has the table open.
        except OSError:
            return False
        return path not in self.input_paths and self.store.is_own_document(compute_file_checksum(path))


def write_documents(
    writer: DocumentWriter, spool: ResultSpool, builder: ReportBuilder, settings: Settings, summary: Summary
) -> None:
    """Write the tables and the report, and complete `summary` with their paths and the counts."""
    directory, gland_rows = settings.output_directory, []
    for result in spool:
        builder.add_set(result.view)
        summary.count_result(result)
        of_set = {"path": result.view.path, "set": result.view.id}
        gland_rows += [{**row, **of_set, "picture": None} for row in result.view.gland_rows]

    def iter_structure_rows() -> Iterator[Mapping[str, object]]:
        return (row for result in spool for row in result.table_rows)

    def iter_spelling_rows() -> Iterator[Mapping[str, object]]:
        names = {key: decision[1] for key, decision in settings.rules.spelling_decisions.items()}
        return create_spelling_rows(builder.get_spellings(), names)

    table_path = writer.write_tables(
        directory / "structures.csv", STRUCTURE_COLUMNS, iter_structure_rows, spool.row_count
    )
    summary.table = table_path
    summary.spellings_table = writer.write_tables(directory / "spellings.csv", SPELLING_COLUMNS, iter_spelling_rows)
    if matrix := builder.template_matrix:
        summary.template_table = writer.write_tables(
            directory / "template.csv", matrix.columns, matrix.iter_rows, numeric_columns=matrix.numeric_columns
        )
    if gland_rows:
        summary.gland_table = writer.write_document(
            directory / "glands.csv", lambda path: write_table(path, GLAND_COLUMNS, gland_rows)
        )
    summary.report = writer.write_document(
        directory / REPORT_FILE, lambda path: builder.write_page(path, table_path.name, [settings.model_checksum])
    )
    if (directory / AUDIT_FILE).exists() and not settings.is_dry_run:
        summary.audit_log = directory / AUDIT_FILE


def save_decided_profile(writer: DocumentWriter, path: Path, rules: NamingRules, summary: Summary) -> None:
    """Write the run's naming profile with the decisions on spellings added."""
    profile = rules.profile.add_synonyms(dict(rules.spelling_decisions.values()))
    summary.saved_profile = writer.write_document(path, partial(write_profile, profile))
    summary.messages += [
        f'The profile omits the decision on "{spelling}", which holds only for particular contours.'
        for key, (spelling, _) in rules.spelling_decisions.items()
        if key not in profile.synonyms
    ]
