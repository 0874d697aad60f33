"""Sequences as byte ranges.

pydicom parses a sequence of undefined length as soon as it meets it, and builds a `Dataset` for each item, which
takes most of the time of reading an RTSTRUCT. This module only finds where items and elements start and end.
"""

import struct
from typing import NamedTuple

from pydicom.valuerep import EXPLICIT_VR_LENGTH_32

from ...errors import InputError

UNDEFINED_LENGTH = 0xFFFFFFFF
CUT_SHORT = "The DICOM file is cut short: it ends inside an element."
MALFORMED = "The DICOM file is damaged: its elements cannot be parsed."

_ITEM, _ITEM_DELIMITER, _SEQUENCE_DELIMITER = 0xFFFEE000, 0xFFFEE00D, 0xFFFEE0DD
_MAX_DEPTH = 32
_LONG_VRS = {vr.value.encode() for vr in EXPLICIT_VR_LENGTH_32}
_HEADERS = {True: struct.Struct("<HHL"), False: struct.Struct(">HHL")}


class Encoding(NamedTuple):
    is_implicit_vr: bool
    is_little_endian: bool


class ElementRange(NamedTuple):
    """The value of an element is `data[start:stop]`. `items` is set if its length is undefined."""

    vr: bytes
    start: int
    stop: int
    items: "list[RawItem] | None"


class RawItem:
    """The data set that starts at `data[start]`, and ends at `stop` or at an item delimiter. It is parsed on demand."""

    __slots__ = ("_data", "_elements", "_encoding", "_start", "_stop")

    def __init__(self, data: bytes, start: int, stop: int, encoding: Encoding) -> None:
        self._data, self._start, self._stop, self._encoding = data, start, stop, encoding
        self._elements: dict[int, ElementRange] | None = None

    def get_elements(self) -> dict[int, ElementRange]:
        if self._elements is None:
            self._elements, _ = _parse_elements(self._data, self._start, self._stop, self._encoding, 0)
        return self._elements

    def get_bytes(self, tag: int) -> bytes:
        """Return the value of `tag` without padding, or b"" if it is absent."""
        element = self.get_elements().get(tag)
        return self._data[element.start : element.stop].strip(b" \0") if element else b""

    def get_items(self, tag: int) -> "list[RawItem]":
        """Return the items of the sequence `tag`, or none if it is absent."""
        element = self.get_elements().get(tag)
        if element is None:
            return []
        if element.items is not None:
            return element.items
        return parse_sequence(self._data, element.start, element.stop, element.vr, self._encoding)


class DelimitedValue(bytes):
    """The value of a sequence of undefined length, with the `items` that were parsed to find its end."""

    items: list[RawItem]


def parse_sequence(data: bytes, start: int, stop: int, vr: bytes, encoding: Encoding) -> list[RawItem]:
    """Return the items of the sequence whose value is `data[start:stop]`."""
    if isinstance(data, DelimitedValue):
        return data.items
    return _parse_items(data, start, stop, _get_item_encoding(vr, encoding), 0, is_delimited=False)[0]


def _get_item_encoding(vr: bytes, encoding: Encoding) -> Encoding:
    return Encoding(True, True) if vr == b"UN" else encoding


def _parse_elements(
    data: bytes, offset: int, stop: int, encoding: Encoding, depth: int
) -> tuple[dict[int, ElementRange], int]:
    """Return the elements up to `stop` or an item delimiter, and the offset that follows."""
    unpack_header = _HEADERS[encoding.is_little_endian].unpack_from
    elements: dict[int, ElementRange] = {}
    while offset + 8 <= stop:
        group, number, length = unpack_header(data, offset)
        tag, vr, start = group << 16 | number, b"", offset + 8
        if tag == _ITEM_DELIMITER and depth:
            return elements, start
        if group == 0xFFFE:
            raise InputError(MALFORMED)
        # Some writers switch to implicit VR inside an explicit file, so an invalid VR means implicit.
        if not encoding.is_implicit_vr and (code := data[offset + 4 : offset + 6]).isalpha() and code.isupper():
            vr, start = code, start + 4 * (code in _LONG_VRS)
            length_bytes = data[start - (4 if code in _LONG_VRS else 2) : start]
            length = int.from_bytes(length_bytes, "little" if encoding.is_little_endian else "big")
        if length == UNDEFINED_LENGTH:
            items, offset = _parse_items(data, start, stop, _get_item_encoding(vr, encoding), depth, is_delimited=True)
            elements[tag] = ElementRange(vr, start, offset - 8, items)
        else:
            offset = start + length
            elements[tag] = ElementRange(vr, start, offset, None)
    if offset > stop or depth:
        raise InputError(CUT_SHORT if stop == len(data) else MALFORMED)
    return elements, offset


def _parse_items(
    data: bytes, offset: int, stop: int, encoding: Encoding, depth: int, is_delimited: bool
) -> tuple[list[RawItem], int]:
    """Return the items up to `stop` or a sequence delimiter, and the offset that follows."""
    unpack_header = _HEADERS[encoding.is_little_endian].unpack_from
    items: list[RawItem] = []
    while offset + 8 <= stop:
        group, number, length = unpack_header(data, offset)
        tag, offset = group << 16 | number, offset + 8
        if tag == _SEQUENCE_DELIMITER and (is_delimited or offset == stop):
            return items, offset
        if tag != _ITEM or depth > _MAX_DEPTH:
            raise InputError(MALFORMED)
        item = RawItem(data, offset, offset + length, encoding)
        if length == UNDEFINED_LENGTH:
            item._elements, offset = _parse_elements(data, offset, stop, encoding, depth + 1)
        else:
            offset += length
        items.append(item)
    if is_delimited or offset != stop:
        raise InputError(CUT_SHORT if is_delimited and stop == len(data) else MALFORMED)
    return items, offset
