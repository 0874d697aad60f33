"""The text header of a NRRD or MetaImage file, and the separate data file that it may name."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ...errors import InputError
from .. import paths
from .file_names import get_volume_stem, is_nifti, is_nrrd

ANATOMICAL_SPACES = (
    "left-posterior-superior",
    "right-anterior-superior",
    "left-anterior-superior",
    "lps",
    "ras",
    "las",
)
"""The values of NRRD's `space` field that determine left and right."""

_MAX_HEADER_BYTES = 20_000_000
_NRRD_FIELD = re.compile(rb"([a-zA-Z ]+): (.*?)\s*")
_METAIMAGE_FIELD = re.compile(rb"\s*(\w+)\s*[=:]\s*(.*?)\s*")


@dataclass(frozen=True)
class TextHeader:
    """The `lines` of the file at `path` before its voxels, with their line ends."""

    path: Path
    lines: list[bytes]

    @property
    def byte_count(self) -> int:
        return sum(map(len, self.lines))

    @cached_property
    def fields(self) -> dict[str, str]:
        """The values by field name, in lower case and without spaces."""
        return {name: os.fsdecode(match[2]) for name, match in filter(None, map(self._match_field, self.lines))}

    @property
    def has_orientation(self) -> bool:
        if is_nrrd(self.path):
            return self.fields.get("space", "").lower() in ANATOMICAL_SPACES and "spacedirections" in self.fields
        return bool({"transformmatrix", "orientation", "rotation"} & self.fields.keys())

    def get_data_path(self) -> Path | None:
        """Return the file that holds the voxels, or None if they follow the header."""
        name = self.fields.get(self._data_field_name)
        if name is None or name.upper() == "LOCAL":
            return None
        if name.startswith("LIST") or re.search(r"%\d*d", name):
            raise InputError("The voxels are in one file for each slice; save the volume as one file.")
        data_path = self.path.parent / name
        if "\0" in name or len(name) > 255 or not paths.is_file(data_path):
            raise InputError("The data file that the header names is missing.")
        return data_path

    def replace_data_file(self, name: str) -> bytes:
        """Return the header with `name` as its data file."""
        lines = list(self.lines)
        for index, (field_name, match) in enumerate(self._match_field(line) or ("", None) for line in self.lines):
            if match and field_name == self._data_field_name:
                lines[index] = match.string[: match.start(2)] + os.fsencode(name) + match.string[match.end(2) :]
        return b"".join(lines)

    @property
    def _data_field_name(self) -> str:
        return "datafile" if is_nrrd(self.path) else "elementdatafile"

    def _match_field(self, line: bytes) -> tuple[str, re.Match[bytes]] | None:
        match = (_NRRD_FIELD if is_nrrd(self.path) else _METAIMAGE_FIELD).fullmatch(line[:4096])
        return (match[1].decode().lower().replace(" ", ""), match) if match else None


def read_text_header(path: Path) -> TextHeader:
    """Return the header of the NRRD or MetaImage file at `path`."""
    lines, remaining, ends_at_blank_line = [], _MAX_HEADER_BYTES, is_nrrd(path)
    with paths.open_file(path) as stream:
        while line := stream.readline(remaining):
            lines.append(line)
            remaining -= len(line)
            if not line.strip() if ends_at_blank_line else line.lstrip().startswith(b"ElementDataFile"):
                break
    return TextHeader(path, lines)


def list_volume_files(path: Path) -> list[Path]:
    """Return `path` and the data file that its header names, if any."""
    data_path = None if is_nifti(path) else read_text_header(path).get_data_path()
    return [path, data_path] if data_path else [path]


def copy_volume_file(path: Path, output_path: Path) -> None:
    """Copy the volume file at `path`. A separate data file is copied too, and named after `output_path`."""
    _, *data_paths = list_volume_files(path)
    if not data_paths:
        paths.copy_file(path, output_path)
        return
    data_suffix = {".gz": ".raw.gz", ".zraw": ".zraw"}.get(data_paths[0].suffix.lower(), ".raw")
    data_name = get_volume_stem(output_path) + data_suffix
    output_path.write_bytes(read_text_header(path).replace_data_file(data_name))
    paths.copy_file(data_paths[0], output_path.with_name(data_name))
