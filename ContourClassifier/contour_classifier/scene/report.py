"""The stored format of the report on one segmentation, as JSON or CSV."""

import json
from collections.abc import Callable
from pathlib import Path

from ..errors import InputError
from ..io.atomic import check_output, write_atomically
from ..result import Result, StructureResult
from ..tables import format_csv
from .frames import Node
from .rtstruct import find_source_file

# CSV heading → cell value. New columns go last, so that the earlier ones keep their index.
CSV_COLUMNS: dict[str, Callable[[StructureResult], object]] = {
    "id": lambda entry: entry.id,
    "name": lambda entry: entry.name,
    "proposed_name": lambda entry: entry.proposed_name,
    "status": lambda entry: entry.status,
    "organ": lambda entry: entry.organ,
    "confidence": lambda entry: round(entry.confidence, 4),
    "reason": lambda entry: entry.reason,
    "is_compliant": lambda entry: {True: "yes", False: "no", None: ""}[entry.is_compliant],
    "broken_rule": lambda entry: entry.broken_rule,
    "volume_cc": lambda entry: round(entry.volume_cc, 3),
}


def find_input_files(node: Node) -> list[Path]:
    """Return the files that `node` was read from, whose permissions a report on it must not exceed."""
    storage = node.GetStorageNode()
    paths = find_source_file(node), storage and storage.GetFileName()
    return [Path(path) for path in paths if path and Path(path).is_file()]


def save_report(result: Result, path: Path, overwrite: bool) -> None:
    """Write `result` to `path`, whose suffix selects the format. An existing file needs `overwrite`."""
    if path.suffix.lower() == ".json":
        content = json.dumps(result.to_dict(), indent=2).encode()
    elif path.suffix.lower() == ".csv":
        rows = ([get_value(entry) for get_value in CSV_COLUMNS.values()] for entry in result)
        content = format_csv([list(CSV_COLUMNS), *rows]).encode("utf-8-sig")
    else:
        raise InputError(f"The file name of a report must end in .csv or .json, and {path.name} does not.")
    check_output(path, overwrite=overwrite)
    write_atomically(path, content)
