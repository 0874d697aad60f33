"""The keys that tie a row of a decisions file to one structure. No spreadsheet converts them to a number or a date."""

import re
import zlib
from typing import NamedTuple

from .records import Classification, compute_hash

HASH_LENGTH = 12
TAG_LENGTH = 8

_VERSION_1_KEY = re.compile(
    r"v1_s(?P<set>[0-9a-f]{12})_(?P<hash>[0-9a-f]{12})_(?P<index>\d{1,4})_(?P<cell>[0-9a-f]{8})"
)
_VERSION_2_KEY = re.compile(
    r"v2_s(?P<set>[0-9a-f]{12})_(?P<hash>[0-9a-f]{12})_(?P<index>\d{1,4})_(?P<proposal>[0-9a-f]{8})"
    r"(?:_(?P<cell>[0-9a-f]{8})_(?P<state>[0-9a-f]{8}))?"
)


class RowKey(NamedTuple):
    set_id: str
    source_hash: str
    """A prefix of the content hash of the set; in format version 1, of its checksum."""
    structure_index: int
    proposal_tag: str
    """Identifies the proposal without revealing it; empty in format version 1."""
    proposal_cell_tag: str
    """Detects a `proposed_name` that was typed over or sorted away from its row; empty in a key of the report."""
    state_tag: str
    """Identifies `accept` and `new_name` as they were written; empty in a key of the report and in version 1."""


def parse_key(text: str) -> RowKey | None:
    match = _VERSION_2_KEY.fullmatch(text.lower()) or _VERSION_1_KEY.fullmatch(text.lower())
    if not match:
        return None
    tags = (match.groupdict().get(name) or "" for name in ("proposal", "cell", "state"))
    return RowKey("S" + match["set"], match["hash"], int(match["index"]), *tags)


def format_report_key(set_id: str, classification: Classification, index: int) -> str:
    """The key of a structure in the report. It holds no hash that a guessed name could be tested against."""
    content_hash = classification.content_hash[:HASH_LENGTH]
    return f"v2_{set_id}_{content_hash}_{index}_{compute_proposal_tag(classification, index)}"


def format_table_key(report_key: str, proposed_name: str, is_accepted: bool | None, new_name: str) -> str:
    return f"{report_key}_{compute_cell_tag(proposed_name)}_{compute_state_tag(is_accepted, new_name)}"


def compute_proposal_tag(classification: Classification, index: int) -> str:
    return compute_hash(classification.content_hash, classification.entries[index].proposed_name)[:TAG_LENGTH]


def compute_cell_tag(text: str) -> str:
    return f"{zlib.crc32(text.strip().encode(errors='replace')):08x}"


def compute_state_tag(is_accepted: bool | None, new_name: str) -> str:
    return compute_cell_tag(f"{is_accepted} {new_name}")
