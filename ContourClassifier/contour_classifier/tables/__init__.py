"""Reading and writing tables: CSV, Excel workbooks and aligned text."""

from .accept import parse_accept
from .delimited import format_csv
from .reading import Row, Table, read_table
from .text import escape_control_characters, format_text_table
from .workbook import is_xlsx_available
from .writing import write_table

__all__ = [
    "Row",
    "Table",
    "escape_control_characters",
    "format_csv",
    "format_text_table",
    "is_xlsx_available",
    "parse_accept",
    "read_table",
    "write_table",
]
