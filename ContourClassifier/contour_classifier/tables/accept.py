"""The `accept` column, in which a reviewer records a decision."""

from ..errors import InputError

ACCEPT_COLUMN = "accept"

# Both sets include Excel's Boolean literals in its most common locales.
_TRUE_VALUES = {"yes", "y", "x", "1", "1.0", "ok", "accept", "true", "wahr", "vrai", "verdadero", "vero", "waar"}
_FALSE_VALUES = {"no", "n", "0", "0.0", "reject", "false", "falsch", "faux", "falso", "onwaar"}


def parse_accept(cell: str) -> bool | None:
    """Parse a cell of the `accept` column.

    Args:
        cell: The text of the cell, in any letter case.

    Returns:
        True for an acceptance, False for a rejection, and None for an empty cell.

    Raises:
        InputError: If `cell` holds any other value.

    >>> parse_accept("Yes"), parse_accept("FALSCH"), parse_accept("")
    (True, False, None)
    """
    value = cell.strip().lower()
    if value and value not in _TRUE_VALUES and value not in _FALSE_VALUES:
        raise InputError(f'accept is "{cell}"; write yes or no, or leave it empty.')
    return value in _TRUE_VALUES if value else None
