"""The state of a set after a run, in the forms that the report and the tables need."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..naming import Profile, find_broken_rule, find_conflict
from .failures import Failure
from .records import Record
from .report_input import SetView, StructureView
from .resolution import Choice
from .row_keys import format_report_key, format_table_key

STRUCTURE_COLUMNS = (
    *("path", "id", "name", "status", "proposed_name", "accept", "new_name", "organ", "confidence", "attention"),
    *("reason", "volume_cc", "roi_type", "is_compliant", "output_name", "is_output_compliant"),
    *("decision", "open", "set", "key"),
)
GLAND_COLUMNS = (
    *("path", "name", "flagged", "status", "volume_cc", "existing_volume_cc", "agreement", "predicted_dice"),
    *("compared_with", "side_swapped", "dice", "hausdorff_mm", "hd95_mm", "surface_dice", "reason", "set"),
)

_YES_NO = {True: "yes", False: "no", None: ""}


@dataclass(frozen=True)
class SetResult:
    view: SetView
    table_rows: list[dict[str, Any]]
    failure: Failure | None = None
    notices: tuple[str, ...] = ()


def create_set_result(
    record: Record,
    set_id: str,
    choices: Sequence[Choice],
    profile: Profile,
    failure: Failure | None = None,
    is_applied: bool = True,
) -> SetResult:
    """The result of a set that was classified. Unless `is_applied`, its structures are shown with their old names."""
    classification = record.classification
    assert classification
    path = record.source.path
    structures, table_rows = [], create_problem_result(path, set_id, failure).table_rows if failure else []
    for index, choice in enumerate(choices):
        key = format_report_key(set_id, classification, index)
        structure = _create_structure_view(choice, key, profile, is_applied)
        structures.append(structure)
        table_rows.append({"path": path, "set": set_id} | _create_table_row(choice, structure))
    has_current_glands = record.glands and record.glands.source_checksum == classification.source_checksum
    view = SetView(
        id=set_id,
        path=path,
        structures=structures,
        error=failure.redacted_message if failure else "",
        gland_rows=record.gland_rows if has_current_glands else (),
        identifiers=classification.identifiers,
    )
    return SetResult(view, table_rows, failure)


def create_problem_result(path: str, set_id: str, failure: Failure, status: str = "failed") -> SetResult:
    """The result of a path without structures. Only the `status` "failed" counts as a failure."""
    is_failure = status == "failed"
    view = SetView(id=set_id, path=path, error=failure.redacted_message, is_failure=is_failure)
    row = {"path": path, "set": set_id, "status": status, "attention": status, "reason": failure.message}
    return SetResult(view, [row], failure if is_failure else None)


def _create_structure_view(choice: Choice, key: str, profile: Profile, is_applied: bool) -> StructureView:
    entry, is_renamed = choice.entry, is_applied and choice.is_renamed
    conflict = find_conflict(choice.output_name, entry.contour, profile) if is_renamed else None
    problem = conflict or (find_broken_rule(choice.output_name, profile) if is_renamed else None) or ""
    return StructureView(
        key=key,
        id=entry.id,
        name=entry.name,
        output_name=choice.output_name if is_renamed else entry.name,
        proposed_name=entry.proposed_name,
        reason=problem or entry.reason,
        status=entry.status,
        attention=entry.priority,
        organ=entry.organ,
        confidence=entry.confidence,
        votes=entry.votes,
        volume_cc=entry.signature.volume_cc if entry.signature else None,
        sketch=entry.sketch,
        is_compliant=entry.is_compliant,
        is_output_compliant=not problem if is_renamed and entry.is_compliant is not None else entry.is_compliant,
        has_output_conflict=conflict is not None if is_renamed else entry.has_conflict,
        decision=choice.decision,
    )


def _create_table_row(choice: Choice, structure: StructureView) -> dict[str, Any]:
    entry, chosen_name = choice.entry, choice.chosen_name
    new_name = chosen_name if chosen_name != entry.proposed_name else ""
    is_accepted = False if choice.decision == "rejected" else True if chosen_name and not new_name else None
    return {
        "id": entry.id,
        "name": entry.name,
        "status": entry.status,
        "proposed_name": entry.proposed_name,
        "accept": _YES_NO[is_accepted],
        "new_name": new_name,
        "organ": entry.organ,
        "confidence": round(entry.confidence, 2) if entry.organ else None,
        "attention": "conflict" if structure.category == "conflict" else entry.priority,
        "reason": structure.reason,
        "volume_cc": structure.volume_cc and round(structure.volume_cc, 2),
        "roi_type": entry.interpreted_type,
        "is_compliant": _YES_NO[structure.is_compliant],
        "is_output_compliant": _YES_NO[structure.is_output_compliant],
        "output_name": structure.output_name,
        "decision": choice.decision,
        "open": structure.category if structure.category != "rejected" else "",
        "key": format_table_key(structure.key, entry.proposed_name or "", is_accepted, new_name),
    }
