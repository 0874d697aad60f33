"""The name that each structure gets: by its own decision, else by that on its spelling, else by default."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from ..naming import Profile, find_conflict, get_spelling_key, resolve_name_collisions
from .decisions import RowDecision, SpellingDecisions
from .failures import SetError
from .records import Classification, Decision, Entry, Record, is_same_contour
from .row_keys import compute_proposal_tag
from .spellings import choose_name


@dataclass(frozen=True)
class NamingRules:
    """What applies to every set of a run."""

    profile: Profile
    spelling_decisions: SpellingDecisions

    def choose_by_spelling(self, entry: Entry) -> str | None:
        """The name that the decision on its spelling gives to `entry`; None if no decision covers it."""
        decision = self.spelling_decisions.get(get_spelling_key(entry.name)) if self.spelling_decisions else None
        if not decision:
            return None

        def is_contradicted(name: str) -> bool:
            return find_conflict(name, entry.contour, self.profile) is not None

        return choose_name(decision[1], entry.proposed_name, entry.has_conflict, is_contradicted)


@dataclass(frozen=True)
class Choice:
    """The outcome for one structure."""

    entry: Entry
    chosen_name: str
    """Empty if the structure keeps its name."""
    output_name: str
    """The name in the copy: `chosen_name`, numbered if that is in use."""
    decided_by: Literal["default", "person", "spelling", "lapsed"]

    @property
    def is_renamed(self) -> bool:
        return self.output_name != self.entry.name

    @property
    def decision(self) -> str:
        if self.decided_by in ("person", "spelling"):
            return "accepted" if self.chosen_name else "rejected"
        return "lapsed" if self.decided_by == "lapsed" else ""


def choose_names(record: Record, rules: NamingRules) -> list[Choice]:
    """A choice for each entry. A structure whose decision has lapsed keeps its name until it is decided again."""
    entries = record.classification.entries if record.classification else ()
    valid, lapsed = match_decisions(record)
    choices = []
    for entry in entries:
        if entry.id in valid:
            choices.append(Choice(entry, valid[entry.id].new_name, entry.name, "person"))
        elif entry.id in lapsed:
            choices.append(Choice(entry, "", entry.name, "lapsed"))
        elif (name := rules.choose_by_spelling(entry)) is not None:
            choices.append(Choice(entry, name, entry.name, "spelling"))
        else:
            choices.append(Choice(entry, entry.default_name, entry.name, "default"))
    chosen_names = {choice.entry.id: choice.chosen_name for choice in choices if choice.chosen_name}
    new_names = resolve_name_collisions({entry.id: entry.name for entry in entries}, chosen_names)
    return [replace(c, output_name=new_names[c.entry.id]) if c.entry.id in new_names else c for c in choices]


def match_decisions(record: Record) -> tuple[dict[str, Decision], dict[str, Decision]]:
    """Structure id → decision: those that are valid, and those that lapsed because their structure has changed."""
    valid: dict[str, Decision] = {}
    lapsed: dict[str, Decision] = {}
    if not (classification := record.classification):
        return valid, lapsed
    unmatched = []
    for decision in reversed(_list_effective_decisions(record)):
        if decision.source_checksum == classification.source_checksum:
            valid.setdefault(decision.structure_id, decision)
        elif decision.patient_hash in ("", classification.patient_hash):
            unmatched.append(decision)
    for matches, is_match in ((valid, _is_unchanged), (lapsed, _has_same_name), (lapsed, _is_rejection_at_risk)):
        for decision in list(unmatched):
            free_entries = (e for e in classification.entries if e.id not in valid and e.id not in lapsed)
            # A file that was saved again may number its structures otherwise, so an equal id is only preferred.
            if ids := [entry.id for entry in free_entries if is_match(entry, decision)]:
                matches[decision.structure_id if decision.structure_id in ids else ids[0]] = decision
                unmatched.remove(decision)
    return valid, lapsed


def _list_effective_decisions(record: Record) -> list[Decision]:
    """The decisions, without the presumed rejections that block no default rename. Those structures stay open."""
    assert record.classification
    renamed_names = {entry.name for entry in record.classification.entries if entry.default_name}
    return [decision for decision in record.decisions if not decision.is_presumed or decision.name in renamed_names]


def _has_same_name(entry: Entry, decision: Decision) -> bool:
    return entry.name == decision.name


def _is_unchanged(entry: Entry, decision: Decision) -> bool:
    return _has_same_name(entry, decision) and is_same_contour(entry.signature, decision.signature)


def _is_rejection_at_risk(entry: Entry, decision: Decision) -> bool:
    """Whether `entry` is the structure of a rejection under another name, and would be renamed by default."""
    has_same_contour = entry.signature is not None and is_same_contour(entry.signature, decision.signature)
    return (
        not decision.new_name and bool(entry.default_name) and (has_same_contour or entry.id == decision.structure_id)
    )


def _list_dormant_decisions(record: Record, valid: dict[str, Decision]) -> list[Decision]:
    """The decisions on earlier versions of the source that do not apply now. They apply again if it is reverted."""
    assert record.classification
    checksum = record.classification.source_checksum
    return [d for d in _list_effective_decisions(record) if d.source_checksum != checksum and d not in valid.values()]


def describe_lapses(record: Record) -> list[str]:
    """A sentence for each decision that has lapsed; for a structure that is gone, only until the copy is replaced."""
    assert record.classification
    valid, lapsed = match_decisions(record)
    copied_checksum = record.copy.source_checksum if record.copy else None
    sentences = []
    for decision in _list_dormant_decisions(record, valid):
        if decision in lapsed.values():
            cause = "the structure has changed; it keeps its name until it is decided again"
        elif decision.source_checksum != copied_checksum:
            continue
        elif decision.patient_hash in ("", record.classification.patient_hash):
            cause = "the set no longer has a structure of that name"
        else:
            cause = "the header states another patient name, ID or birth date"
        sentences.append(f'The decision on "{decision.name}" ({describe_new_name(decision.new_name)}) lapsed: {cause}.')
    return sentences


def update_decisions(record: Record, rows: Iterable[RowDecision], rules: NamingRules) -> tuple[Record, list[str]]:
    """Add the decisions of `rows`, and tie the valid ones to the present source.

    Returns the record, and a sentence for each earlier decision that a row contradicts.
    """
    classification = record.classification
    assert classification
    valid, lapsed = match_decisions(record)
    dormant = _list_dormant_decisions(record, valid)
    sentences = []
    for row in rows:
        entry, new_name = _resolve_row(row, classification)
        previous = valid.get(entry.id)
        if previous and previous.new_name != new_name:
            # An unedited row is a stale copy of the table, unless the file of that decision was edited back.
            is_replaced = row.is_edited or row.table_path == previous.table_path
            outcome = f"was changed to {describe_new_name(new_name)}" if is_replaced else "outranks an unedited row"
            sentences.append(f'The decision on "{entry.name}" ({describe_new_name(previous.new_name)}) {outcome}.')
            if is_replaced:
                del valid[entry.id]
        if row.is_edited or (
            not row.is_blank
            and entry.id not in valid
            and entry.id not in lapsed
            and rules.choose_by_spelling(entry) is None
            and new_name != entry.default_name
        ):
            valid[entry.id] = Decision(new_name, entry.id, entry.name, None, "", table_path=row.table_path)
            dormant = [decision for decision in dormant if decision is not lapsed.get(entry.id)]
    current = [_attach_decision(valid[e.id], e, classification) for e in classification.entries if e.id in valid]
    return replace(record, decisions=(*dormant, *current)), sentences


def _resolve_row(row: RowDecision, classification: Classification) -> tuple[Entry, str]:
    key = row.key
    source_hash = classification.content_hash if key.proposal_tag else classification.source_checksum
    if not source_hash.startswith(key.source_hash) or key.structure_index >= len(classification.entries):
        raise SetError("Its rows in the decisions were refused, because it has changed since they were written.")
    entry = classification.entries[key.structure_index]
    if row.new_name is not None:
        return entry, row.new_name
    if key.proposal_tag != compute_proposal_tag(classification, key.structure_index):
        raise SetError("Its rows in the decisions were refused, because a proposal has changed since the report.")
    return entry, entry.proposed_name or ""


def _attach_decision(decision: Decision, entry: Entry, classification: Classification) -> Decision:
    return replace(
        decision,
        structure_id=entry.id,
        name=entry.name,
        signature=entry.signature,
        source_checksum=classification.source_checksum,
        patient_hash=classification.patient_hash,
        is_presumed=False,
    )


def describe_new_name(new_name: str) -> str:
    return f"rename to {new_name}" if new_name else "no rename"
