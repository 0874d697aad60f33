"""Writing a table as CSV or as an Excel workbook."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path

from .delimited import write_csv
from .workbook import write_workbook


def write_table(
    path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]], numeric_columns: Collection[str] = ()
) -> None:
    """Write a table in constant memory. The write is not atomic.

    Args:
        path: The output file: a workbook if its suffix is `.xlsx`, and otherwise UTF-8 CSV.
        columns: The headings, in order.
        rows: For each row, heading → value. A missing heading or None is an empty cell.
        numeric_columns: The columns whose numbers a workbook stores as numbers. All other cells are text.

    Raises:
        InputError: For a workbook, if openpyxl is not installed or the rows exceed Excel's limit.

    >>> write_table(Path("names.csv"), ["name", "accept"], [{"name": "=lt par"}])
    >>> Path("names.csv").read_text("utf-8-sig").splitlines()
    ['name,accept', "'=lt par,"]
    """
    records = ([row.get(column) for column in columns] for row in rows)
    if path.suffix.lower() == ".xlsx":
        write_workbook(path, columns, records, numeric_columns)
    else:
        with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as stream:
            write_csv(stream, chain([columns], records))
