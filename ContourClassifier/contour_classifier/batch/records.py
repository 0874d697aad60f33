"""The state of one structure set in an output directory. `record_format` maps it to its stored keys."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..geometry import Structure
from ..naming import ContourEvidence

BOUND_COUNT = 6
SAME_VOLUME_FRACTION = 0.001
SAME_BOUNDS_MM = 0.1

WrittenFiles = frozenset[tuple[str, str]]
"""Pairs of a path under the output directory and a SHA-256."""


@dataclass(frozen=True, order=True)
class Source:
    """A structure set in the archive."""

    path: str
    """Relative to the archive, with forward slashes."""
    format_name: str


class Signature(NamedTuple):
    """The measurements that identify a contour in a file that was saved again."""

    volume_cc: float
    bounds_lps_mm: tuple[float, ...]
    """The minimum x, y and z, then the maximum."""

    def count_matching_bounds(self, other: "Signature", tolerance_mm: float) -> int:
        """Return how many of the six bounds differ from those of `other` by at most `tolerance_mm`."""
        pairs = zip(self.bounds_lps_mm, other.bounds_lps_mm, strict=True)
        return sum(abs(first - second) <= tolerance_mm for first, second in pairs)


def measure_signature(structure: Structure) -> Signature | None:
    """The signature of a structure; None if it has no volume."""
    if not structure.stack:
        return None
    return Signature(structure.stack.volume_cc, tuple(structure.stack.bounds_lps_mm.round(3).ravel().tolist()))


def is_same_contour(first: Signature | None, second: Signature | None) -> bool:
    """Whether two signatures differ by no more than the rounding of coordinates in a file."""
    if first is None or second is None:
        return first is second
    has_same_volume = abs(first.volume_cc - second.volume_cc) <= SAME_VOLUME_FRACTION * first.volume_cc
    return has_same_volume and first.count_matching_bounds(second, SAME_BOUNDS_MM) == BOUND_COUNT


@dataclass(frozen=True)
class Entry:
    """One structure: the fields of its `StructureResult` that a run needs, without the geometry."""

    id: str
    name: str
    signature: Signature | None
    interpreted_type: str
    organ: str | None
    confidence: float
    votes: dict[str, int]
    contour: ContourEvidence | None
    proposed_name: str | None
    reason: str
    status: str
    priority: str
    """A key of `result.ATTENTION`."""
    is_compliant: bool | None
    sketch: dict[str, Any]

    @property
    def has_conflict(self) -> bool:
        return self.priority in ("swapped", "conflict")

    @property
    def default_name(self) -> str:
        """The name that is written without a decision; empty if the structure keeps its name."""
        return (self.proposed_name or "") if self.status == "rename" else ""


@dataclass(frozen=True)
class Classification:
    """What was read from a source. It is a cache: a run computes it again if it is lost."""

    source_checksum: str
    configuration_hash: str
    """Covers what the entries depend on besides the source: release, model and profile."""
    content_hash: str = ""
    """Covers the patient, the names and the contours, but not the bytes of the file."""
    patient_hash: str = ""
    identifiers: tuple[str, ...] = ()
    """Words and numbers that identify the patient, which are redacted even if they resemble anatomy or a dose."""
    entries: tuple[Entry, ...] = ()
    undecodable_names: tuple[tuple[str, str], ...] = ()
    """The id and the lossless name of each structure whose name is not valid in the encoding of its file."""
    parts: tuple[Source, ...] | None = None
    """For a directory of volumes that is not one structure set: its files that are sets by themselves."""


@dataclass(frozen=True)
class Decision:
    """A person's decision for one structure, and the state of the structure at that time."""

    new_name: str
    """Empty if the structure keeps its name."""
    structure_id: str
    name: str
    signature: Signature | None
    source_checksum: str
    patient_hash: str = ""
    table_path: str = ""
    """The file from which the decision was read."""
    is_presumed: bool = False
    """True for a review that format version 1 stored as not accepted: rejected or open. It blocks a default rename."""


class Rename(NamedTuple):
    structure_id: str
    """The id in the source."""
    old_name: str
    new_name: str


@dataclass(frozen=True)
class Copy:
    """The renamed copy of a set."""

    files: dict[str, str]
    """Path under the output directory → SHA-256."""
    checksum: str
    """The checksum of the copy as a structure set."""
    source_checksum: str
    model_checksum: str
    release: str
    renames: tuple[Rename, ...] | None
    """None if only the audit log has them."""
    archive_directory: str = ""
    """Where the archive was when the source last matched the copy."""
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class GlandOutput:
    """The files of drawn glands for a set."""

    files: dict[str, str]
    """Path under the output directory → SHA-256."""
    source_checksum: str
    input_hash: str
    """Covers everything that the files were made from."""


@dataclass(frozen=True)
class Record:
    source: Source
    decisions: tuple[Decision, ...] = ()
    copy: Copy | None = None
    glands: GlandOutput | None = None
    needs_recovery: bool = False
    """Whether the names in the copy are the only evidence of a person's decisions."""
    classification: Classification | None = None
    gland_rows: tuple[dict[str, Any], ...] = ()
    """A cache, like `classification`."""
    written_files: WrittenFiles = field(default=frozenset(), compare=False)
    """The `files` of every stored state of the set. After an interrupted run, earlier ones are still on the disk."""

    @property
    def files(self) -> dict[str, str]:
        """Path under the output directory → SHA-256, for every file of the set."""
        return (self.copy.files if self.copy else {}) | (self.glands.files if self.glands else {})


def compute_hash(*values: object) -> str:
    """The SHA-256 of JSON-serializable values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()
