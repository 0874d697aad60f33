"""Reading a table as users save it: CSV with any common separator, or an Excel workbook."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from ..errors import InputError
from .delimited import ENCODING_ADVICE, SEPARATORS, decode_text, has_undecoded_bytes, iter_csv_records
from .headings import Schema
from .workbook import ZIP_SIGNATURE, read_worksheets

MAX_TABLE_BYTES = 200_000_000
MAX_ROWS_ABOVE_HEADER = 20

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"

_Records = Iterator[tuple[int, list[str]]]
"""The line number and the cells of each row."""


@dataclass(frozen=True, slots=True)
class Row:
    """One row. `row["name"]` is a cell without surrounding whitespace, or "" if that optional column is absent."""

    line: int
    cells: dict[str, str]
    file_name: str

    def __getitem__(self, column: str) -> str:
        cell = self.cells[column]
        if has_undecoded_bytes(cell):
            raise InputError(
                f"{self.file_name} is not UTF-8, so the encoding of the non-ASCII text in its {column} column "
                f"is ambiguous; {ENCODING_ADVICE}."
            )
        return cell.strip()


@dataclass(frozen=True)
class Table:
    """The rows under the header, and the headings of the columns that hold data but were not requested."""

    rows: list[Row]
    ignored_headings: list[str]


class MissingHeaderError(InputError):
    """No row of a table holds the required headings."""


def read_table(
    path: Path,
    required: Collection[str],
    optional: Collection[str] = (),
    max_bytes: int = MAX_TABLE_BYTES,
    *,
    aliases: Mapping[str, str] | None = None,
    default_column: str | None = None,
) -> Table:
    """Read the rows under the first row that holds every required heading.

    Titles above the header, empty rows and repeats of the header are skipped.

    Args:
        path: A CSV file in UTF-8 or UTF-16, separated by commas, semicolons or tabs, or an .xlsx workbook. A CSV file
            in a legacy code page is readable as long as the cells that are accessed hold only ASCII.
        required: The columns that the header must hold.
        optional: The other columns to read.
        max_bytes: The limit for the file size.
        aliases: Another accepted heading → its column.
        default_column: If given, a file with one column and no header is read as this column.

    Raises:
        InputError: If the header is missing, repeats a column, or holds a misspelling of an absent column.

    >>> _ = Path("names.csv").write_text("Study 12\\n\\nNew Name;Note\\nParotid_L;checked\\n")
    >>> table = read_table(Path("names.csv"), ["new_name"])
    >>> table.rows[0].line, table.rows[0]["new_name"], table.ignored_headings
    (4, 'Parotid_L', ['Note'])
    """
    if path.stat().st_size > max_bytes:
        raise InputError(f"{path.name} is larger than the limit of {max_bytes / 1e6:g} MB for such a table.")
    content, schema = path.read_bytes(), Schema(required, optional, aliases or {})
    if content.startswith(_OLE_SIGNATURE):
        raise InputError(f"{path.name} is an .xls or a password-protected workbook; {ENCODING_ADVICE}.")
    if is_workbook := content.startswith(ZIP_SIGNATURE):
        candidates = read_worksheets(content, path.name, max_bytes)
    else:
        text = decode_text(content, path.name)
        candidates = {separator: iter_csv_records(text, separator, path.name) for separator in SEPARATORS}

    bodies: dict[str, tuple[list[str], _Records]] = {}
    headerless: list[_Records] = []
    problems: list[InputError] = []
    for label, records in candidates.items():
        records = (record for record in records if "".join(record[1]).strip())
        preamble: list[tuple[int, list[str]]] = []
        try:
            bodies[label] = _find_header(records, schema, path.name, preamble), records
        except InputError as error:
            problems.append(error)
            if preamble and not any("".join(cells[1:]).strip() for _, cells in preamble):
                headerless.append(chain(preamble, records))
    if is_workbook and len(bodies) > 1:
        raise InputError(f"{path.name} holds the table on several worksheets ({', '.join(bodies)}); keep only one.")
    if bodies:
        return _parse_rows(*next(iter(bodies.values())), schema, path.name)
    if specific_problems := [problem for problem in problems if not isinstance(problem, MissingHeaderError)]:
        raise specific_problems[0]
    if default_column and len(headerless) == (1 if is_workbook else len(SEPARATORS)):
        return _parse_rows([default_column], headerless[0], schema, path.name)
    raise InputError(f"{path.name} must be a CSV or .xlsx table with a header row that names {', '.join(required)}.")


def _find_header(records: _Records, schema: Schema, file_name: str, preamble: list[tuple[int, list[str]]]) -> list[str]:
    """Consume `records` up to the header and return it. The rows above it are appended to `preamble`."""
    for line, cells in islice(records, MAX_ROWS_ABOVE_HEADER + 1):
        if set(schema.required) <= set(schema.match_headings(cells)):
            _check_header(line, cells, schema, file_name)
            return cells
        preamble.append((line, cells))
    for line, cells in preamble:
        if set(schema.required) <= {*schema.match_headings(cells), *schema.find_misspellings(cells)}:
            _check_header(line, cells, schema, file_name)
    raise MissingHeaderError


def _check_header(line: int, headings: list[str], schema: Schema, file_name: str) -> None:
    for column, heading in schema.find_misspellings(headings).items():
        raise InputError(f'Line {line} of {file_name}: the heading "{heading}" is unknown; did you mean {column}?')
    columns = schema.match_headings(headings)
    for column in schema.columns:
        if columns.count(column) > 1:
            raise InputError(f"Line {line} of {file_name}: the header has more than one {column} column.")


def _parse_rows(headings: list[str], records: _Records, schema: Schema, file_name: str) -> Table:
    columns = schema.match_headings(headings)
    empty_cells = dict.fromkeys(schema.columns, "")
    unused_indices = {index for index, column in enumerate(columns) if not column}
    rows = []
    ignored_indices: set[int] = set()
    for line, cells in records:
        if cells == headings:
            continue
        if "".join(cells[len(columns) :]).strip():
            raise InputError(f"Line {line} of {file_name} has more cells than the header has columns.")
        ignored_indices |= {i for i in unused_indices - ignored_indices if i < len(cells) and cells[i].strip()}
        values = {column: cell for column, cell in zip(columns, cells, strict=False) if column}
        rows.append(Row(line, empty_cells | values, file_name))
    return Table(rows, [headings[index].strip() or f"column {index + 1}" for index in sorted(ignored_indices)])
