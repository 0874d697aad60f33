"""The result of a classification, and its JSON form."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from .classifier.anchor import Anchor
from .classifier.prediction import OrganPrediction
from .errors import InputError
from .geometry import Structure, StructureSet
from .naming import ContourEvidence, Profile, check_typed_name, find_broken_rule, resolve_name_collisions
from .naming.collisions import get_collision_key
from .naming.proposal import Status
from .naming.propose import propose_names
from .tables import format_text_table

FORMAT_VERSION = 1

# The review priorities, most urgent first, each with its singular and plural label in the summary.
ATTENTION = {
    "swapped": ("side swapped", "sides swapped"),
    "conflict": ("conflict", "conflicts"),
    "review": ("to review", "to review"),
    "rename": ("to rename", "to rename"),
    "compliant": ("already right", "already right"),
    "keep": ("left alone", "left alone"),
    "skipped": ("skipped", "skipped"),
}


@dataclass(frozen=True)
class StructureResult:
    """One structure, its prediction (None if it has no volume), and its proposed name."""

    structure: Structure = field(repr=False)
    prediction: OrganPrediction | None = field(repr=False)
    status: Status
    proposed_name: str | None
    """None exactly when the status is `keep` or `skipped`."""
    reason: str
    side_swapped: bool = False
    """The name says one side and the contour lies on the other."""
    conflict: bool = False
    """Name and geometry disagree, by side or otherwise."""
    broken_rule: str | None = None
    """The rule that `name` breaks, if it is not compliant."""
    contour: ContourEvidence | None = field(default=None, repr=False)
    """The measurements that a name is checked against; None if the structure has no volume."""

    @property
    def id(self) -> str:
        return self.structure.id

    @property
    def name(self) -> str:
        return self.structure.name

    @property
    def organ(self) -> str | None:
        return self.prediction.organ if self.prediction else None

    @property
    def confidence(self) -> float:
        return self.prediction.confidence if self.prediction else 0.0

    @property
    def votes(self) -> dict[str, int]:
        return self.prediction.votes if self.prediction else {}

    @property
    def volume_cc(self) -> float:
        return self.contour.volume_cc if self.contour else 0.0

    @property
    def is_compliant(self) -> bool | None:
        """Whether `name` is valid TG-263 and fits the contour; None for a point or a line."""
        return None if self.structure.is_point_or_line else self.broken_rule is None

    @property
    def attention(self) -> int:
        """The index in `ATTENTION`: lower is more urgent."""
        return list(ATTENTION).index("swapped" if self.side_swapped else "conflict" if self.conflict else self.status)

    def to_dict(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "name": self.name,
            "organ": self.organ,
            "confidence": round(self.confidence, 4),
            "votes": self.votes,
            "proposed_name": self.proposed_name,
            "reason": self.reason,
            "status": self.status,
            "side_swapped": self.side_swapped,
            "conflict": self.conflict,
            "is_compliant": self.is_compliant,
            "broken_rule": self.broken_rule,
        }


def create_structure_results(
    structures: StructureSet, predictions: Mapping[str, OrganPrediction], profile: Profile | None = None
) -> tuple[StructureResult, ...]:
    """Check each structure's name against its contour, and propose a name.

    Args:
        structures: A whole set, since its structures are evidence for each other.
        predictions: What geometry found, by id, for each structure that has a volume.
        profile: A clinic's synonyms and output names.
    """
    proposals, contours = propose_names(structures, predictions, profile or Profile())
    name_counts = Counter(get_collision_key(structure.name) for structure in structures)
    entries = []
    for structure in structures:
        proposal = proposals[structure.id]
        broken_rule = proposal.reason if proposal.conflict else find_broken_rule(structure.name, profile)
        is_name_holder = proposal.name == structure.name
        if not broken_rule and name_counts[get_collision_key(structure.name)] > 1 and not is_name_holder:
            broken_rule = "A name is unique within its set, ignoring letter case."
        entries.append(
            StructureResult(
                structure=structure,
                prediction=predictions.get(structure.id),
                status=proposal.status,
                proposed_name=proposal.name,
                reason=proposal.reason,
                side_swapped=proposal.side_swapped,
                conflict=proposal.conflict,
                broken_rule=None if structure.is_point_or_line else broken_rule,
                contour=contours.get(structure.id),
            )
        )
    return tuple(entries)


def _format_reason(entry: StructureResult) -> str:
    """Without a proposal, the reason alone does not show that the name stays non-compliant."""
    return f"{entry.reason} Not TG-263." if entry.is_compliant is False and not entry.proposed_name else entry.reason


@dataclass(frozen=True, repr=False)
class Result:
    """An entry for every structure of the input, in the input's order."""

    structures: tuple[StructureResult, ...]
    anchors: tuple[Anchor, ...]
    """One for each frame of reference that holds a volume."""
    model_checksum: str
    profile: Profile = field(default_factory=Profile)

    def __iter__(self) -> Iterator[StructureResult]:
        return iter(self.structures)

    def __len__(self) -> int:
        return len(self.structures)

    def __repr__(self) -> str:
        return self.table()

    def sort_by_priority(self) -> list[StructureResult]:
        """Swapped sides first, then other conflicts, reviews, renames and the rest."""
        return sorted(self, key=lambda entry: entry.attention)

    def summary(self) -> str:
        """One line, such as "2 sides swapped, 14 to rename, 9 left alone"."""
        counts, labels = Counter(entry.attention for entry in self), list(ATTENTION.values())
        parts = [f"{count} {labels[index][count > 1]}" for index, count in sorted(counts.items())]
        return ", ".join(parts) or "No structures"

    def table(self, width: int = 120) -> str:
        """The summary, the anchor and a row for each structure, as plain text wrapped to `width`."""
        rows = [
            (e.id, e.name, e.proposed_name or "", e.status, f"{e.confidence:.0%}" if e.organ else "", _format_reason(e))
            for e in self.sort_by_priority()
        ]
        header = ("ID", "Name", "Proposed", "Status", "Conf.", "Reason")
        # The id of a mask file is its name.
        first = int(all(entry.id == entry.name for entry in self))
        body = format_text_table([row[first:] for row in (header, *rows)], width)
        anchors = "; ".join(f"{a.kind} ({a.frame} frame)" if a.frame else a.kind for a in self.anchors) or "none"
        return f"{self.summary()}. Anchor: {anchors}.\n\n{body}"

    def get_reviews_without_conflict(self) -> list[str]:
        """Return the ids that "accept all" stands for."""
        return [entry.id for entry in self if entry.status == "review" and not entry.conflict]

    def renames(self, accepted: Collection[str] | None = None) -> dict[str, str]:
        """Return id → new name for the accepted structures. A name that would be in use twice gets a number.

        Args:
            accepted: The ids whose proposals are applied, by default those with the status `rename`; or a mapping from
                id to a typed name, which must pass `check_typed_name`, or to None for the proposal.

        Raises:
            InputError: If a typed name is invalid, or its id is unknown.
        """
        if accepted is None:
            accepted = {entry.id for entry in self if entry.status == "rename"}
        current_names = {entry.id: entry.name for entry in self}
        typed = {id_: name for id_, name in accepted.items() if name} if isinstance(accepted, Mapping) else {}
        if unknown_ids := typed.keys() - current_names.keys():
            raise InputError(f"No structure has the id {min(unknown_ids)!r}.")
        # Typed names come first, so that they win a collision with a proposal.
        names = {
            id_: name if name == current_names[id_] else check_typed_name(name, self.profile)
            for id_, name in typed.items()
        }
        for entry in self:
            if entry.proposed_name and entry.id in accepted:
                names.setdefault(entry.id, entry.proposed_name)
        return resolve_name_collisions(current_names, names)

    def to_dict(self) -> dict[str, Any]:
        """What `contour-classifier classify --json` prints."""
        return {
            "format_version": FORMAT_VERSION,
            "model_checksum": self.model_checksum,
            "anchors": [
                {"kind": anchor.kind, "frame": anchor.frame, "structure_ids": list(anchor.structure_ids)}
                for anchor in self.anchors
            ],
            "structures": [entry.to_dict() for entry in self],
        }
