"""Renaming segments and reverting them, as one transaction. Voxels and contours are never changed."""

from collections.abc import Mapping
from dataclasses import replace

import slicer

from ..anatomy.organs import ORGAN_TABLE
from ..errors import InputError
from ..io.terminology import update_terminology_entry
from ..naming import standardize_name
from ..result import Result
from . import tags
from .frames import Node
from .read import SegmentationSnapshot, has_same_shape
from .review import validate_names
from .segments import get_segment_names, get_segments
from .tags import SegmentLabel
from .views import is_in_scene

LabelChanges = Mapping[str, tuple[SegmentLabel, SegmentLabel | None]]
"""Segment ID → the label to write, and the original label to store in the tags."""


def apply_names(node: Node, result: Result, new_names: Mapping[str, str], use_standard_colors: bool) -> dict[str, str]:
    """Give the segments `new_names` (by segment ID) and matching terminology, and return the names written."""
    segments = get_segments(node)
    _check_unchanged(node, result, new_names)
    names, errors = validate_names(result, get_segment_names(node), new_names)
    if errors:
        raise InputError(next(iter(errors.values())))
    changes = {}
    for segment_id, name in names.items():
        current = tags.read_label(segments[segment_id])
        original = tags.read_original(segments[segment_id]) or current
        standard_name = standardize_name(name, result.profile) or name
        organ = ORGAN_TABLE.get(standard_name.partition("^")[0])
        label = replace(
            current,
            raw_name=name.encode(),
            terminology=update_terminology_entry(current.terminology, standard_name, current.name),
            color=organ.color if organ and use_standard_colors else current.color,
            is_name_generated=False,
            is_color_generated=False,
        )
        changes[segment_id] = label, original
    _write_transaction(node, changes)
    return names


def revert_names(node: Node) -> dict[str, str]:
    """Restore each segment's label from before its first Apply, and return the restored names by segment ID."""
    originals = read_original_labels(node)
    _write_transaction(node, {segment_id: (original, None) for segment_id, original in originals.items()})
    return {segment_id: original.name for segment_id, original in originals.items()}


def read_original_labels(node: Node) -> dict[str, SegmentLabel]:
    return {id_: label for id_, segment in get_segments(node).items() if (label := tags.read_original(segment))}


def _check_unchanged(node: Node, result: Result, new_names: Mapping[str, str]) -> None:
    """Raise `InputError` if a segment to rename, or one of the anchor, has changed since `result` was computed."""
    if not is_in_scene(node):
        raise InputError("The segmentation is no longer in the scene.")
    if unknown_ids := new_names.keys() - {entry.id for entry in result}:
        raise InputError(f"The result has no segment with the ID “{min(unknown_ids)}”.")
    segment_ids = {*new_names, *(segment_id for anchor in result.anchors for segment_id in anchor.structure_ids)}
    structures = {structure.id: structure for structure in SegmentationSnapshot(node, segment_ids).read_structures()}
    for classified in (entry.structure for entry in result if entry.id in segment_ids):
        current = structures.get(classified.id)
        if current is None:
            cause = "is not in this segmentation any more"
        elif not has_same_shape(classified.stack, current.stack):
            cause = "was edited or moved since it was classified"
        elif classified.id in new_names and current.name not in (classified.name, new_names[classified.id]):
            cause = "was renamed since it was classified"
        else:
            continue
        raise InputError(f"“{classified.name}” {cause}, so nothing was changed: classify again.")


def _write_transaction(node: Node, changes: LabelChanges) -> None:
    """Write `changes`, and roll them back if any write fails."""
    segments = get_segments(node)
    rollback = {id_: (tags.read_label(segments[id_]), tags.read_original(segments[id_])) for id_ in changes}

    def write_labels(labels: LabelChanges) -> None:
        for segment_id, (label, original) in labels.items():
            tags.write_original(segments[segment_id], original)
            tags.write_label(segments[segment_id], label)

    with slicer.util.NodeModify(node):
        try:
            write_labels(changes)
        except BaseException:
            write_labels(rollback)
            raise
