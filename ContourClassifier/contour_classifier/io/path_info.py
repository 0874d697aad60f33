"""What the formats need to know to recognize a path, each fact read at most once."""

from functools import cached_property
from pathlib import Path

from . import paths

_HEAD_BYTES = 1024


class PathInfo:
    """An existing file or directory at `path`."""

    def __init__(self, path: Path, is_directory: bool = False) -> None:
        self.path, self.is_directory = path, is_directory

    @cached_property
    def head(self) -> bytes:
        """The first bytes of a file."""
        return b"" if self.is_directory else paths.read_bytes(self.path, _HEAD_BYTES)

    @property
    def is_dicom(self) -> bool:
        """Whether the file has the DICOM preamble or, without one, starts with the first group of a data set."""
        return self.head[128:132] == b"DICM" or self.head[:2] in (b"\x02\x00", b"\x08\x00", b"\x00\x08")

    @cached_property
    def sop_class(self) -> str:
        """The SOP Class UID, or "" if the file is not DICOM."""
        if not self.is_dicom:
            return ""
        from .dicom.files import read_sop_class

        return read_sop_class(self.path, self.head)
