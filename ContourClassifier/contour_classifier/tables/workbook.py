"""Excel workbooks (.xlsx), streamed through openpyxl."""

import importlib.util
import io
import re
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import InputError
from .accept import ACCEPT_COLUMN

ZIP_SIGNATURE = b"PK\x03\x04"
MAX_ROW_COUNT = 1_048_576
MAX_EXPANSION_FACTOR = 10
"""The limit for the uncompressed XML, as a multiple of the limit for the file."""

_TEXT_FORMAT = "@"
_DEFAULT_COLUMN_WIDTH = 18
_COLUMN_WIDTHS = {"path": 40, "reason": 70, "synonyms": 50, "spelling": 26, "geometry": 36}
# Characters that XML cannot hold, and an underscore that would be read as the start of their escape, _xHHHH_.
_ESCAPE_PATTERN = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def is_xlsx_available() -> bool:
    """Return whether openpyxl is installed. The pip package depends on it; Slicer does not bundle it."""
    return importlib.util.find_spec("openpyxl") is not None


def _require_openpyxl(file_name: str) -> None:
    if not is_xlsx_available():
        raise InputError(
            f'{file_name} is an Excel workbook, which needs the package openpyxl; use a "CSV UTF-8" file, '
            'or run slicer.util.pip_install("openpyxl") in Slicer\'s Python console.'
        )


def read_worksheets(content: bytes, file_name: str, max_bytes: int) -> dict[str, Iterator[tuple[int, list[str]]]]:
    """Return the title of each visible worksheet, with a lazy iterator over its row numbers and cells."""
    _require_openpyxl(file_name)
    from openpyxl import load_workbook

    with _translate_errors(file_name):
        xml_bytes = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
        if xml_bytes > (max_xml_bytes := MAX_EXPANSION_FACTOR * max_bytes):
            raise InputError(f"{file_name} is larger than the limit of {max_xml_bytes / 1e6:g} MB when uncompressed.")
        workbook = load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    return {
        sheet.title: _iter_worksheet_records(sheet, file_name)
        for sheet in workbook.worksheets
        if sheet.sheet_state == "visible"
    }


def _iter_worksheet_records(sheet: Any, file_name: str) -> Iterator[tuple[int, list[str]]]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # Some applications store a range that omits rows.
    rows = enumerate(sheet.iter_rows(values_only=True), start=1)
    while True:
        with _translate_errors(file_name):
            row = next(rows, None)
        if row is None:
            return
        yield row[0], ["" if value is None else unescape(str(value)) for value in row[1]]


@contextmanager
def _translate_errors(file_name: str) -> Iterator[None]:
    try:
        # openpyxl warns of each feature that it would drop on saving.
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on the errors of zipfile, zlib and the XML parser.
        raise InputError(f"{file_name} is not a valid .xlsx workbook ({type(error).__name__}).") from error


def write_workbook(
    path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]], numeric_columns: Collection[str]
) -> None:
    """Write one worksheet with a filter, a frozen header and a yes/no list in `accept`."""
    _require_openpyxl(path.name)
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("table")
    sheet.freeze_panes = "A2"
    letters = {column: get_column_letter(number) for number, column in enumerate(columns, start=1)}
    # A write-only sheet serializes each row at once, so one styled cell for each column serves all rows.
    header_cells, cells = [WriteOnlyCell(sheet) for _ in columns], [WriteOnlyCell(sheet) for _ in columns]
    for column, header_cell, cell in zip(columns, header_cells, cells, strict=True):
        dimension = sheet.column_dimensions[letters[column]]
        dimension.width = _COLUMN_WIDTHS.get(column, max(_DEFAULT_COLUMN_WIDTH, len(column) + 4))
        header_cell.font, header_cell.number_format = Font(bold=True), _TEXT_FORMAT
        if column not in numeric_columns:
            dimension.number_format = cell.number_format = _TEXT_FORMAT
    sheet.append(list(map(_set_text, header_cells, columns)))
    row_count = 1
    for row in rows:
        if (row_count := row_count + 1) > MAX_ROW_COUNT:
            sheet.close()
            raise InputError(f"{path.name} would exceed Excel's limit of {MAX_ROW_COUNT:,} rows.")
        sheet.append(
            [
                value if column in numeric_columns and isinstance(value, int | float) else _set_text(cell, value)
                for column, cell, value in zip(columns, cells, row, strict=True)
            ]
        )
    sheet.auto_filter.ref = f"A1:{letters[columns[-1]]}{row_count}"
    if letter := letters.get(ACCEPT_COLUMN):
        cell_range = f"{letter}2:{letter}{max(row_count, 2)}"
        sheet.data_validations.append(DataValidation("list", '"yes,no"', allow_blank=True, sqref=cell_range))
    workbook.save(path)


def _set_text(cell: Any, value: object) -> Any:
    """Return `cell` holding `value` as text, never as a formula, or None for an empty value."""
    if value is None or value == "":
        return None
    cell.value = _ESCAPE_PATTERN.sub(lambda match: f"_x{ord(match[0]):04X}_", str(value))
    cell.data_type = "s"
    return cell
