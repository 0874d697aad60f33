"""CSV as spreadsheet applications write and read it."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TextIO

from ..errors import InputError

SEPARATORS = ",;\t"
ENCODING_ADVICE = 'in Excel, save it as "CSV UTF-8" or as an .xlsx workbook'

# Text that a spreadsheet would evaluate as a formula, with any number of escaping apostrophes before it.
_FORMULA_PATTERN = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_UNDECODED_BYTE_PATTERN = re.compile("[\udc80-\udcff]")
_END_MARKER = "\ud800"  # No decoded text holds this surrogate.


def decode_text(content: bytes, file_name: str) -> str:
    """Decode UTF-8 or UTF-16. A byte of any other encoding becomes a surrogate, which `has_undecoded_bytes` finds."""
    try:
        return content.decode(json.detect_encoding(content), "surrogateescape")
    except UnicodeDecodeError:
        raise InputError(f"The encoding of {file_name} is neither UTF-8 nor UTF-16; {ENCODING_ADVICE}.") from None


def has_undecoded_bytes(text: str) -> bool:
    """Return whether `text` holds a byte that `decode_text` could not decode."""
    return not text.isascii() and bool(_UNDECODED_BYTE_PATTERN.search(text))


def iter_csv_records(text: str, separator: str, file_name: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the first line number and the cells of each record, without the formula escapes of `write_csv`."""
    # An unclosed quotation mark makes one cell of all later lines, including the end marker.
    reader = csv.reader(chain(io.StringIO(text, newline=""), [_END_MARKER]), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if cells == [_END_MARKER]:
                continue
            if cells and cells[-1].endswith(_END_MARKER):
                raise csv.Error("a quotation mark is not closed")
            yield line, [cell[1:] if cell[:1] == "'" and _FORMULA_PATTERN.match(cell) else cell for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"Line {line} of {file_name} is not CSV: {error}.") from error


def write_csv(stream: TextIO, rows: Iterable[Sequence[object]]) -> None:
    """Write `rows` to `stream`, with an apostrophe before any text that a spreadsheet would evaluate."""
    csv.writer(stream).writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA_PATTERN.match(cell) else cell for cell in row] for row in rows
    )


def format_csv(rows: Iterable[Sequence[object]]) -> str:
    """Format `rows` as CSV in which no text can run as a formula.

    Args:
        rows: The cells of each row, header included. None is an empty cell.

    Returns:
        The text. Excel reads it correctly if it is saved as "utf-8-sig" with `newline=""`.

    >>> format_csv([("=1+1", -2, None)])
    "'=1+1,-2,\\r\\n"
    """
    stream = io.StringIO()
    write_csv(stream, rows)
    return stream.getvalue()
