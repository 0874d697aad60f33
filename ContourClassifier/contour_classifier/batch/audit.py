"""The audit log: a line of JSON for each copy that was ever written. It holds nothing that identifies a patient."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from ..naming import Profile, redact_name
from .json_lines import iter_lines
from .record_format import decode_renames
from .records import Record, Rename
from .resolution import Choice

FORMAT_VERSION = 2
MAX_NUMERIC_ID_LENGTH = 3


class LoggedCopy(NamedTuple):
    """One line of the log."""

    format_version: int
    set_id: str
    checksum: str
    source_checksum: str
    model_checksum: str
    release: str
    renames: tuple[Rename, ...]
    is_redacted: bool
    """Whether `renames` differs from the real ids and names, other than by the placeholders of format version 1."""
    may_have_decisions: bool


def format_audit_line(record: Record, set_id: str, choices: Sequence[Choice], profile: Profile) -> str:
    copy, classification = record.copy, record.classification
    assert copy and classification

    def redact_text(name: str) -> str:
        return redact_name(name, profile, classification.identifiers)

    renames: list[dict[str, Any]] = []
    for choice in (choice for choice in choices if choice.is_renamed):
        entry = choice.entry
        # An ROI number or a label value. Other ids can be names, such as the stem of a mask file.
        is_number = entry.id.isdecimal() and len(entry.id) <= MAX_NUMERIC_ID_LENGTH and entry.id != entry.name
        renames.append(
            {
                "id": entry.id if is_number else redact_text(entry.id),
                "old_name": redact_text(entry.name),
                "new_name": redact_text(choice.output_name),
                "decided_by": choice.decided_by,
                "organ": entry.organ,
                "confidence": entry.confidence,
                "votes": entry.votes,
                "reason": entry.reason,
            }
        )
    return json.dumps(
        {
            "format_version": FORMAT_VERSION,
            "time": datetime.now(UTC).isoformat(timespec="seconds"),
            "release": copy.release,
            "model_checksum": copy.model_checksum,
            "set": set_id,
            "source_checksum": copy.source_checksum,
            "copy_checksum": copy.checksum,
            "has_decisions": any(choice.decided_by != "default" for choice in choices),
            "is_redacted": decode_renames(renames) != copy.renames,
            "renames": renames,
        }
    )


def iter_logged_copies(path: Path) -> Iterator[LoggedCopy]:
    """The lines of a log of any format version, oldest first."""
    for _, stored in iter_lines(path, FORMAT_VERSION):
        try:
            # Version 1 does not record rejections, so a line without any rename may stem from them.
            is_default = {rename["decided_by"] for rename in stored["renames"]} == {"default"}
            yield LoggedCopy(
                format_version=stored["format_version"],
                set_id=stored["set"],
                checksum=stored["copy_checksum"],
                source_checksum=stored["source_checksum"],
                model_checksum=stored["model_checksum"],
                release=stored["release"],
                renames=decode_renames(stored["renames"]),
                is_redacted=stored.get("is_redacted", False),
                may_have_decisions=stored.get("has_decisions", not is_default),
            )
        except (KeyError, TypeError):
            raise InputError(f"{path.name} is not an audit log.") from None
