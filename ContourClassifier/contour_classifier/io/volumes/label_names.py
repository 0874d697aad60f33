"""The label names in TotalSegmentator's NIfTI extension, nnU-Net's `dataset.json` and ITK-SNAP label files."""

import json
import re
from collections import Counter
from pathlib import Path

from ...errors import InputError
from .. import paths
from ..errors import SourceError, attach_file_name
from .file_names import get_volume_stem

MAX_SIDECAR_BYTES = 20_000_000
MAX_LABEL_FILE_CANDIDATES = 20

_DATASET_FILE = "dataset.json"
_LABEL_FILE_SUFFIXES = (".txt", ".label", ".labels")
_ITK_SNAP_LINE = re.compile(r'\s*(\d{1,10})(?:\s+[\d.]+){6}\s+"(.*)"\s*')


def parse_caret_extension(content: bytes) -> dict[int, str]:
    """Return the label table of the NIfTI extension `content`, or nothing if it has none."""
    if b"<LabelTable" not in content:
        return {}
    from xml.etree import ElementTree

    try:
        labels = ElementTree.fromstring(content.strip(b"\0 \r\n")).iter("Label")
        return {int(label.attrib["Key"]): (label.text or "").strip() for label in labels}
    except (ElementTree.ParseError, LookupError, ValueError):
        raise InputError("The file is damaged: the label table in its NIfTI extension is not valid.") from None


def find_dataset_file(directory: Path) -> Path | None:
    """Return the `dataset.json` that gives labels to the files of `directory`, each of which is then one case."""
    absolute = directory.absolute()
    candidates = [directory] + [absolute.parent] * absolute.name.startswith(("labels", "gt_segmentations"))
    return next(filter(None, map(_get_dataset_file, candidates)), None)


def is_dataset_image_directory(directory: Path) -> bool:
    """Return whether `directory` is `imagesTr` or `imagesTs` of an nnU-Net data set."""
    absolute = directory.absolute()
    return absolute.name in ("imagesTr", "imagesTs") and _get_dataset_file(absolute.parent) is not None


def find_sidecar(path: Path) -> Path | None:
    """Return the file that names the labels of the label map at `path`, if any."""
    stem = get_volume_stem(path)
    same_stem = (path.with_name(stem + suffix) for suffix in _LABEL_FILE_SUFFIXES)
    sidecar = next((file for file in same_stem if paths.is_file(file) and _parse_itk_snap_file(file)), None)
    return sidecar or find_dataset_file(path.parent) or _find_shared_label_file(path)


def read_sidecar_names(path: Path) -> dict[int, str]:
    """Return the label names in the file at `path`, which `find_sidecar` returned."""
    with attach_file_name(path):
        return _parse_dataset_file(path) if path.name == _DATASET_FILE else _parse_itk_snap_file(path)


def _get_dataset_file(directory: Path) -> Path | None:
    path = directory / _DATASET_FILE
    return path if paths.is_file(path) and b'"labels"' in _read_sidecar(path) else None


def _find_shared_label_file(path: Path) -> Path | None:
    """Return the ITK-SNAP label file of the directory of `path`, unless it has the stem of another volume."""
    names = [name for name in paths.list_names(path.parent) if not name.startswith(".")]
    candidates = [path.with_name(name) for name in names if name.lower().endswith(_LABEL_FILE_SUFFIXES)]
    if not 0 < len(candidates) <= MAX_LABEL_FILE_CANDIDATES:
        return None
    volume_stems = {get_volume_stem(Path(name)) for name in names}
    files = [file for file in candidates if file.stem not in volume_stems and paths.is_file(file)]
    tables = {tuple(table.items()): file for file in files if (table := _parse_itk_snap_file(file))}
    if len(tables) > 1:
        raise SourceError(path.name, "Several ITK-SNAP label files are beside it; give the right one the same stem.")
    return next(iter(tables.values()), None)


def _parse_itk_snap_file(path: Path) -> dict[int, str]:
    """Return nothing if the file at `path` is any other text."""
    lines = _read_sidecar(path).decode("utf-8-sig", "replace").splitlines()
    matches = [_ITK_SNAP_LINE.fullmatch(line) for line in lines if line.strip() and not line.lstrip().startswith("#")]
    return {int(match[1]): match[2] for match in filter(None, matches)} if all(matches) else {}


def _parse_dataset_file(path: Path) -> dict[int, str]:
    try:
        document = json.loads(_read_sidecar(path))
    except (ValueError, RecursionError):
        raise InputError("The file is not valid JSON, so the label names cannot be read.") from None
    labels = document.get("labels") if isinstance(document, dict) else None
    pairs = []
    for key, value in labels.items() if isinstance(labels, dict) else ():
        value = value[0] if isinstance(value, list) and len(value) == 1 else value  # A longer list is a region.
        # nnU-Net 2 maps names to values, and nnU-Net 1 values to names.
        for label, name in ((str(value), key), (key, value)):
            if label.isdecimal() and len(label) <= 10 and isinstance(name, str):
                pairs.append((int(label), name))
                break
    name_counts = Counter(label for label, _ in pairs)
    return {label: name for label, name in pairs if name_counts[label] == 1}


def _read_sidecar(path: Path) -> bytes:
    return paths.read_bytes(path) if paths.get_size(path) <= MAX_SIDECAR_BYTES else b""
