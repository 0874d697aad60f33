"""Aligned plain-text tables for a terminal."""

import textwrap
from collections.abc import Sequence

MAX_COLUMN_WIDTH = 40
MIN_LAST_COLUMN_WIDTH = 30


def escape_control_characters(text: str) -> str:
    """Replace each non-printable character of `text` with its escape sequence, which a terminal does not execute.

    >>> print(escape_control_characters("a\\tb"))
    a\\tb
    """
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def format_text_table(rows: Sequence[Sequence[str]], width: int = 120) -> str:
    """Format `rows` as aligned columns.

    Args:
        rows: The cells of each row, header first.
        width: The line width to which the last column wraps. If too little of it remains, that column starts on a
            line of its own.

    >>> print(format_text_table([("ID", "Name"), ("12", "Brain")]))
    ID  Name
    12  Brain
    """
    rows = [[escape_control_characters(cell) for cell in row] for row in rows]
    column_widths = [min(max(map(len, column)), MAX_COLUMN_WIDTH) + 2 for column in zip(*rows, strict=True)][:-1]
    is_last_column_inline = width - sum(column_widths) >= MIN_LAST_COLUMN_WIDTH
    indent = " " * (sum(column_widths) if is_last_column_inline else 4)
    lines = []
    for *cells, last_cell in rows:
        first_line = "".join(f"{cell}  ".ljust(size) for cell, size in zip(cells, column_widths, strict=True))
        wrapped = textwrap.wrap(last_cell, max(width - len(indent), MIN_LAST_COLUMN_WIDTH), break_on_hyphens=False)
        if is_last_column_inline and wrapped:
            first_line += wrapped.pop(0)
        lines += [first_line.rstrip(), *(indent + line for line in wrapped)]
    return "\n".join(lines)
