"""The state and the audit log of format version 1, which releases before 0.2.0 wrote."""

import hashlib
import json
import os
import re
import sqlite3
import unicodedata
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..naming import resolve_name_collisions
from .record_format import Stored
from .records import Copy, Decision, GlandOutput, Record, Rename, Source, compute_hash

if TYPE_CHECKING:
    from ..io import SourceMetadata

FORMAT_VERSION = 1
RELEASE = "0.1.0"
DROP_TABLES = "DROP TABLE IF EXISTS sets; DROP TABLE IF EXISTS written_tables;"
MESSAGE = (
    "The output directory was migrated with its decisions. "
    "Lines of format_version 1 in audit.jsonl are unchanged, and can identify patients."
)

_PLACEHOLDER = re.compile(r"\{patient (\d+)\}")


def compute_unkeyed_set_id(path: str) -> str:
    """The id that tables and logs of format version 1 give to the set at `path`."""
    return "S" + hashlib.sha256(os.fsencode(path)).hexdigest()[:12]


def iter_table_checksums(database: sqlite3.Connection) -> Iterator[str]:
    return (checksum for (checksum,) in database.execute("SELECT sha256 FROM written_tables"))


def iter_records(database: sqlite3.Connection) -> Iterator[Record]:
    """The copies and decisions of each set. Classifications are computed again."""
    for (text,) in database.execute("SELECT record FROM sets"):
        stored = json.loads(text)
        glands = stored["glands"]
        yield Record(
            source=Source(stored["source"]["path"], stored["source"]["kind"]),
            decisions=_convert_decisions(stored),
            copy=_convert_copy(stored) if stored["copy"] else None,
            glands=GlandOutput(glands["files"], stored["checksum"], glands["basis"]) if glands else None,
            # A set that failed in the last run has no entries, and so no list of its rejected renames.
            needs_recovery=stored["decided"] is not None and not stored["entries"],
        )


def _convert_decisions(stored: Stored) -> tuple[Decision, ...]:
    """`decided` lists the accepted names, so any other default rename was rejected, and a review may have been."""
    if stored["decided"] is None:
        return ()
    names = {entry["id"]: entry["name"] for entry in stored["entries"]}
    new_names = dict.fromkeys(_get_default_names(stored), "") | stored["decided"]
    open_ids = [
        entry["id"] for entry in stored["entries"] if entry["status"] == "review" and entry["id"] not in new_names
    ]
    return tuple(
        Decision(new_names.get(id_, ""), id_, names.get(id_, ""), None, stored["checksum"], is_presumed=id_ in open_ids)
        for id_ in (*new_names, *open_ids)
    )


def _get_default_names(stored: Stored) -> dict[str, str]:
    return {entry["id"]: entry["proposed_name"] for entry in stored["entries"] if entry["status"] == "rename"}


def _convert_copy(stored: Stored) -> Copy:
    names = {entry["id"]: entry["name"] for entry in stored["entries"]}
    chosen_names = _get_default_names(stored) if stored["decided"] is None else stored["decided"]
    new_names = resolve_name_collisions(names, chosen_names) if names else {}
    is_current = stored["copy"]["basis"] == compute_hash(stored["checksum"], stored["recipe"], new_names)
    return Copy(
        files=stored["copy"]["files"],
        checksum=stored["copy"]["checksum"],
        source_checksum=stored["checksum"] if is_current else "",
        model_checksum=stored["model_checksum"],
        release=RELEASE,
        renames=tuple(Rename(id_, names[id_], name) for id_, name in new_names.items()) if is_current else None,
        notices=tuple(stored["copy"]["notices"]),
    )


def fill_placeholders(name: str, metadata: "SourceMetadata") -> str:
    """Replace each `{patient N}` in a name of the log by item N of the list that version 1 derived from the header."""
    birth_date = metadata.patient_birth_date
    year, month, day = birth_date[:4], birth_date[4:6], birth_date[6:]
    orders = [(year, month, day), (day, month, year), (month, day, year)] if day else []
    words = [word for word in re.split(r"[\W_]+", metadata.patient_name) if len(word) > word.isascii() + word.isdigit()]
    words += [*map(_strip_accents, words)] + [metadata.patient_id] * (len(metadata.patient_id) > 3)
    values = [form for word in words for form in (word, word.upper(), word.lower(), word.title())]
    values += [separator.join(order) for order in orders for separator in ("", "-", ".", "/")]
    return _PLACEHOLDER.sub(lambda match: values[int(match[1])] if int(match[1]) < len(values) else match[0], name)


def _strip_accents(text: str) -> str:
    """Part of the format: the normalization of names in `naming` may change."""
    return "".join(
        character for character in unicodedata.normalize("NFKD", text) if not unicodedata.combining(character)
    )
