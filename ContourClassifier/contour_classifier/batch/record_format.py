"""The stored keys of records, in the journal and in `progress.sqlite`. Renaming a field changes no file."""

from base64 import b64decode, b64encode
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ..naming import ContourEvidence
from .records import Classification, Copy, Decision, Entry, GlandOutput, Record, Rename, Signature, Source

FORMAT_VERSION = 2

Stored = dict[str, Any]


def encode_state(record: Record) -> Stored:
    """The part of a record that cannot be computed again, for the journal."""
    copy, glands = record.copy, record.glands
    return {
        **_encode_source(record.source),
        "decisions": list(map(_encode_decision, record.decisions)),
        "needs_recovery": record.needs_recovery,
        "copy": _encode_copy(copy) if copy else None,
        "glands": {"files": glands.files, "source_checksum": glands.source_checksum, "input_hash": glands.input_hash}
        if glands
        else None,
    }


def decode_state(stored: Stored) -> Record:
    glands = stored["glands"]
    return Record(
        source=_decode_source(stored),
        decisions=tuple(map(_decode_decision, stored["decisions"])),
        needs_recovery=stored["needs_recovery"],
        copy=_decode_copy(stored["copy"]) if stored["copy"] else None,
        glands=GlandOutput(glands["files"], glands["source_checksum"], glands["input_hash"]) if glands else None,
    )


def encode_cache(record: Record) -> Stored:
    """The part of a record that a run can compute again, for `progress.sqlite`."""
    return {
        "classification": _encode_classification(record.classification) if record.classification else None,
        "gland_rows": [row | {"picture": b64encode(row.get("picture") or b"").decode()} for row in record.gland_rows],
    }


def decode_cache(stored: Stored, record: Record) -> Record:
    """`record` with the cached results."""
    return replace(
        record,
        classification=_decode_classification(stored["classification"]) if stored["classification"] else None,
        gland_rows=tuple(row | {"picture": b64decode(row["picture"]) or None} for row in stored["gland_rows"]),
    )


def _encode_source(source: Source) -> Stored:
    return {"path": source.path, "format": source.format_name}


def _decode_source(stored: Stored) -> Source:
    return Source(stored["path"], stored["format"])


def _encode_signature(signature: Signature | None) -> Stored | None:
    return {"volume_cc": signature.volume_cc, "bounds_lps_mm": list(signature.bounds_lps_mm)} if signature else None


def _decode_signature(stored: Stored | None) -> Signature | None:
    return Signature(stored["volume_cc"], tuple(stored["bounds_lps_mm"])) if stored else None


def _encode_decision(decision: Decision) -> Stored:
    return {
        "id": decision.structure_id,
        "name": decision.name,
        "new_name": decision.new_name,
        "signature": _encode_signature(decision.signature),
        "source_checksum": decision.source_checksum,
        "patient_hash": decision.patient_hash,
        "table": decision.table_path,
        "is_presumed": decision.is_presumed,
    }


def _decode_decision(stored: Stored) -> Decision:
    return Decision(
        structure_id=stored["id"],
        name=stored["name"],
        new_name=stored["new_name"],
        signature=_decode_signature(stored["signature"]),
        source_checksum=stored["source_checksum"],
        patient_hash=stored["patient_hash"],
        table_path=stored["table"],
        is_presumed=stored["is_presumed"],
    )


def _encode_copy(copy: Copy) -> Stored:
    renames = [{"id": id_, "old_name": old, "new_name": new} for id_, old, new in copy.renames or ()]
    return {
        "files": copy.files,
        "checksum": copy.checksum,
        "source_checksum": copy.source_checksum,
        "model_checksum": copy.model_checksum,
        "release": copy.release,
        "renames": None if copy.renames is None else renames,
        "archive": copy.archive_directory,
        "notices": list(copy.notices),
    }


def decode_renames(stored: Iterable[Stored]) -> tuple[Rename, ...]:
    """The renames of a copy in the journal or of a line of the audit log, which have the same keys."""
    return tuple(Rename(item["id"], item["old_name"], item["new_name"]) for item in stored)


def _decode_copy(stored: Stored) -> Copy:
    return Copy(
        files=stored["files"],
        checksum=stored["checksum"],
        source_checksum=stored["source_checksum"],
        model_checksum=stored["model_checksum"],
        release=stored["release"],
        renames=None if stored["renames"] is None else decode_renames(stored["renames"]),
        archive_directory=stored["archive"],
        notices=tuple(stored["notices"]),
    )


def _encode_classification(classification: Classification) -> Stored:
    return {
        "source_checksum": classification.source_checksum,
        "configuration_hash": classification.configuration_hash,
        "content_hash": classification.content_hash,
        "patient_hash": classification.patient_hash,
        "identifiers": classification.identifiers,
        "entries": list(map(_encode_entry, classification.entries)),
        "undecodable_names": dict(classification.undecodable_names),
        "parts": None if classification.parts is None else list(map(_encode_source, classification.parts)),
    }


def _decode_classification(stored: Stored) -> Classification:
    return Classification(
        source_checksum=stored["source_checksum"],
        configuration_hash=stored["configuration_hash"],
        content_hash=stored["content_hash"],
        patient_hash=stored["patient_hash"],
        identifiers=tuple(stored["identifiers"]),
        entries=tuple(map(_decode_entry, stored["entries"])),
        undecodable_names=tuple(stored["undecodable_names"].items()),
        parts=None if stored["parts"] is None else tuple(map(_decode_source, stored["parts"])),
    )


def _encode_entry(entry: Entry) -> Stored:
    return {
        "id": entry.id,
        "name": entry.name,
        "signature": _encode_signature(entry.signature),
        "roi_type": entry.interpreted_type,
        "organ": entry.organ,
        "confidence": entry.confidence,
        "votes": entry.votes,
        "contour": entry.contour.to_dict() if entry.contour else None,
        "proposed_name": entry.proposed_name,
        "reason": entry.reason,
        "status": entry.status,
        "attention": entry.priority,
        "is_compliant": entry.is_compliant,
        "sketch": entry.sketch,
    }


def _decode_entry(stored: Stored) -> Entry:
    return Entry(
        id=stored["id"],
        name=stored["name"],
        signature=_decode_signature(stored["signature"]),
        interpreted_type=stored["roi_type"],
        organ=stored["organ"],
        confidence=stored["confidence"],
        votes=stored["votes"],
        contour=ContourEvidence.from_dict(stored["contour"]) if stored["contour"] else None,
        proposed_name=stored["proposed_name"],
        reason=stored["reason"],
        status=stored["status"],
        priority=stored["attention"],
        is_compliant=stored["is_compliant"],
        sketch=stored["sketch"],
    )
