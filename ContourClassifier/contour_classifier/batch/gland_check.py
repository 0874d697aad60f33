"""Drawing the salivary glands on a set's CT, and checking the set's own contours against them."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from .. import io
from ..api import classify
from ..errors import InputError
from ..glands import Comparison, Gland, check_contours, compute_model_checksum, find_glands, select_worst_comparisons
from ..glands.picture import render_comparisons
from ..io.ct import compute_ct_fingerprint, read_ct
from .output_directory import GLAND_COPY_SUFFIX, GLANDS_SUFFIX
from .records import GlandOutput, Record, compute_hash
from .staging import Stage, verify_files


def write_gland_outputs(
    record: Record, stage: Stage, ct_path: Path, model_directory: Path | None, adds_glands: bool
) -> Record:
    """Stage the gland files of a set that has a copy, unless the existing ones are current. Returns its new record."""
    classification, previous = record.classification, record.glands
    assert classification and record.copy
    # A copy with glands that an earlier run wrote is kept up to date.
    adds_glands = adds_glands or any(name.endswith(GLAND_COPY_SUFFIX) for name in record.files)
    is_copied = adds_glands and io.can_add_masks(record.source.format_name)
    new_names = {rename.structure_id: rename.new_name for rename in record.copy.renames or ()} if is_copied else None
    inputs = (classification.source_checksum, record.copy.model_checksum, compute_ct_fingerprint(ct_path), new_names)
    input_hash = compute_hash(compute_model_checksum(), *inputs)
    is_complete = previous and verify_files(previous.files, record.written_files, stage.output_directory)
    if previous and is_complete and record.gland_rows and previous.input_hash == input_hash:
        return record

    copy_names = stage.list_files().keys()
    try:
        rows = _draw_glands(stage, ct_path, model_directory, new_names)
    except InputError as error:
        rows = ({"name": "CT", "flagged": True, "reason": io.get_redacted_message(error), "picture": None},)
    output = GlandOutput(stage.compute_checksums(copy_names), classification.source_checksum, input_hash)
    return replace(record, glands=output, gland_rows=rows)


def _draw_glands(
    stage: Stage, ct_path: Path, model_directory: Path | None, new_names: dict[str, str] | None
) -> tuple[dict[str, Any], ...]:
    """Write the glands, and a copy with them and `new_names` unless that is None. Returns a row for each gland."""
    path, format_name = stage.source_path, stage.source.format_name
    io.check_matches_ct(path, ct_path, format_name)
    ct = read_ct(ct_path)
    glands = find_glands(ct)
    comparisons = {}
    if masks := glands.masks():
        io.write_masks(masks, stage.get_path(GLANDS_SUFFIX), ct_path)
        if new_names is not None:
            output_path = stage.get_path(GLAND_COPY_SUFFIX)
            io.write_with_masks(path, output_path, masks, ct_path, new_names=new_names, format_name=format_name)
        result = classify(io.read_structure_set(path, format_name), model=model_directory)
        checked = check_contours(glands, result, lambda ids: io.read_masks_on_grid(path, ids, ct, format_name))
        comparisons = select_worst_comparisons(checked)
    pictures = {name: render_comparisons(ct, [each]) for name, each in comparisons.items() if each.outlier}
    return tuple(_create_row(gland, comparisons.get(gland.name), pictures.get(gland.name)) for gland in glands)


def _create_row(gland: Gland, comparison: Comparison | None, picture: bytes | None) -> dict[str, Any]:
    row = gland.to_dict() | {"flagged": gland.status == "review", "picture": picture}
    if comparison:
        reasons = [gland.reason] * (gland.status == "review") + [comparison.reason]
        row |= comparison.to_dict() | {
            "compared_with": comparison.structure_id,
            "flagged": row["flagged"] or comparison.outlier,
            "reason": " ".join(reasons),
        }
    return row
