"""Finding the decisions of a set that was moved within the archive, or exported again under another file name."""

from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path, PurePosixPath

from ..io import SourceMetadata
from .discovery import has_source
from .provenance import compute_patient_hash
from .records import Decision, Entry, Record

_NO_PATIENT_HASHES = ("", compute_patient_hash(SourceMetadata()))


class PredecessorIndex:
    """The stored decisions, by each property that a set at another path shares with their source.

    If that source is gone, the set must have its checksum, or its patient and either one decided structure or its
    directory. If it is still there, the set must have its patient, one decided structure and its directory.
    """

    def __init__(self, records: Iterable[Record], input_directory: Path) -> None:
        """`records` are ordered oldest first, so that the latest of several predecessors counts."""
        self._decisions: dict[Hashable, tuple[Decision, ...]] = {}
        for record in records:
            is_gone = bool(record.decisions) and not has_source(input_directory / record.source.path)
            for decision in record.decisions:
                structure_key = _get_structure_key(decision.patient_hash, decision)
                directory_key = _get_directory_key(decision.patient_hash, record)
                keys: list[Hashable] = [decision.source_checksum, structure_key, directory_key] if is_gone else []
                keys += [(structure_key, directory_key)] if structure_key and directory_key else []
                self._decisions |= dict.fromkeys(filter(None, keys), record.decisions)

    def find_decisions(self, record: Record) -> tuple[Decision, ...]:
        """Return the decisions on the predecessor of a classified set; empty if it has none."""
        return next(filter(None, map(self._decisions.get, _iter_lookup_keys(record))), ())


def _iter_lookup_keys(record: Record) -> Iterator[Hashable]:
    """The keys of a set, the most specific first."""
    if classification := record.classification:
        structure_keys = [_get_structure_key(classification.patient_hash, entry) for entry in classification.entries]
        directory_key = _get_directory_key(classification.patient_hash, record)
        yield from ((key, directory_key) for key in structure_keys)
        yield from (classification.source_checksum, *structure_keys, directory_key)


def _get_structure_key(patient_hash: str, structure: Decision | Entry) -> Hashable:
    """The patient, the name and the bounds in whole millimeters; None for a structure without a volume."""
    signature = structure.signature
    return (patient_hash, structure.name, *map(round, signature.bounds_lps_mm)) if signature else None


def _get_directory_key(patient_hash: str, record: Record) -> Hashable:
    """The patient and the directory; None for a set whose header states no patient."""
    return None if patient_hash in _NO_PATIENT_HASHES else (patient_hash, PurePosixPath(record.source.path).parent)
