"""Inputs for the report, the spellings table and the template matrix, built without a run."""

import hashlib
from dataclasses import replace

from contour_classifier.batch.report_input import SetView, StructureView
from contour_classifier.batch.report_page import ReportBuilder, ReportOptions
from contour_classifier.batch.sketch import create_sketch


def compute_id(text):
    return hashlib.blake2s(text.encode(errors="backslashreplace"), key=b"test", digest_size=6).hexdigest()


def create_structure_view(name, proposed_name=None, **fields):
    """A non-compliant structure of 10 cc: up for review if it has a proposal, and otherwise kept."""
    status = "review" if proposed_name else "keep"
    defaults = {
        **{"key": "", "id": name, "output_name": name, "reason": "A reason.", "status": status, "attention": status},
        **{"organ": None, "confidence": 0.5, "votes": {}, "volume_cc": 10.0, "sketch": {}},
        **{"is_compliant": False, "is_output_compliant": False, "has_output_conflict": False},
    }
    return StructureView(name=name, proposed_name=proposed_name, **defaults | fields)


def create_structure_views(result):
    """The structures of a classified set after the default renames."""
    renames = result.renames()
    return [
        create_structure_view(
            entry.name,
            entry.proposed_name,
            **{field: getattr(entry, field) for field in ("id", "reason", "status", "organ", "confidence", "votes")},
            output_name=renames.get(entry.id, entry.name),
            attention="swapped" if entry.side_swapped else "conflict" if entry.conflict else entry.status,
            volume_cc=entry.volume_cc if entry.contour else None,
            sketch=create_sketch(entry),
            is_compliant=entry.is_compliant,
            is_output_compliant=entry.id in renames or entry.is_compliant,
            has_output_conflict=entry.conflict,
        )
        for entry in result
    ]


def create_set_view(path, structures=(), **fields):
    set_id = f"S{compute_id(path)}"
    structures = [replace(structure, key=f"v1_{set_id}_{index}") for index, structure in enumerate(structures)]
    return SetView(set_id, path, structures, **fields)


def build_report(set_views, template=None, **options):
    builder = ReportBuilder(ReportOptions(compute_id, **options), template)
    for set_view in set_views:
        builder.add_set(set_view)
    return builder
