"""The terminology list that our segments cite.

Slicer's own lists lack several of the organs, and its picker drops the side of a type that it cannot find. The list
is derived from the entries that `io.terminology` writes, so it cannot differ from them.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import slicer

from ..anatomy.organs import ORGAN_TABLE
from ..io.terminology import TERMINOLOGY_CONTEXT, create_terminology_entry
from ..naming import STANDARD_NAMES

SCHEMA_ID = "https://raw.githubusercontent.com/qiicr/dcmqi/master/doc/schemas/segment-context-schema.json#"
"""Slicer identifies the format by this string; nothing is downloaded."""

EMPTY_CODE = "^^"


def load_terminology() -> None:
    """Load the list into Slicer's Terminologies module, which reads lists only from files."""
    with tempfile.TemporaryDirectory(dir=slicer.app.temporaryPath) as directory:
        path = Path(directory, "ContourClassifier.term.json")
        path.write_text(json.dumps(create_terminology_list()), "ascii")
        slicer.modules.terminologies.logic().LoadTerminologyFromFile(str(path))


def create_terminology_list() -> dict[str, Any]:
    """Return the list in dcmqi's segment context format: categories, their types, and the types' modifiers."""
    root: dict[str, Any] = {}
    for name in dict.fromkeys([*ORGAN_TABLE, *sorted(STANDARD_NAMES)]):
        if (entry := create_terminology_entry(name)) is None:
            continue
        _context, category_code, type_code, modifier_code, *_region = entry.split("~")
        category = _add_code(root, "Category", category_code)
        category["showAnatomy"] = False
        concept = _add_code(category, "Type", type_code)
        if modifier_code != EMPTY_CODE:
            concept = _add_code(concept, "Modifier", modifier_code)
        concept.setdefault("3dSlicerLabel", name)
        if organ := ORGAN_TABLE.get(name):
            concept["recommendedDisplayRGBValue"] = [round(255 * channel) for channel in organ.color]
    return {"@schema": SCHEMA_ID, "SegmentationCategoryTypeContextName": TERMINOLOGY_CONTEXT, "SegmentationCodes": root}


def _add_code(parent: dict[str, Any], key: str, code: str) -> dict[str, Any]:
    """Return the item for `code` (scheme^value^meaning) in the list `parent[key]`, appending it if it is absent."""
    item = dict(zip(("CodingSchemeDesignator", "CodeValue", "CodeMeaning"), code.split("^"), strict=True))
    items = parent.setdefault(key, [])
    if existing := next((other for other in items if other["CodeValue"] == item["CodeValue"]), None):
        return existing
    items.append(item)
    return item
