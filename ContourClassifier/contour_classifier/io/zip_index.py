"""The members of a zip file as a directory tree, read without unpacking."""

import errno
import io
import lzma
import os
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import IO, BinaryIO

from ..errors import InputError
from ..geometry.limits import check_count
from .errors import translate_library_errors

MAX_UNPACKED_MB = 20_000
MAX_MEMBER_COUNT = 200_000

_BUFFER_BYTES = 2**16
_ENCRYPTED_FLAG = 1
_SUPPORTED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_DAMAGED_MEMBER = "The zip file is damaged: a member does not unpack to its recorded contents."

MemberKey = tuple[str, ...]


class ZipIndex:
    """The files (`members`) and directories (`children`) of the zip file at `path`, keyed by path components."""

    def __init__(self, path: Path) -> None:
        with translate_library_errors("zipfile", lambda _: "The zip file is cut short or its index is damaged."):
            self._archive = zipfile.ZipFile(_HandlelessFile(path))
        entries = [entry for entry in self._archive.infolist() if not entry.filename.endswith(("/", "\\"))]
        check_count(len(entries), MAX_MEMBER_COUNT, "files in the zip file")
        check_count(sum(entry.file_size for entry in entries) // 10**6, MAX_UNPACKED_MB, "megabytes in the zip file")
        self.members: dict[MemberKey, zipfile.ZipInfo] = {}
        children: dict[MemberKey, set[str]] = defaultdict(set, {(): set()})
        for entry in entries:
            key = _validate_entry(entry)
            if key[0] == "__MACOSX":
                continue
            if self.members.setdefault(key, entry) is not entry:
                raise InputError("The zip file holds two files with the same path.")
            for depth, name in enumerate(key):
                children[key[:depth]].add(name)
        self.children = dict(children)

    def get_member(self, key: MemberKey) -> zipfile.ZipInfo:
        if key not in self.members:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
        return self.members[key]

    @contextmanager
    def open_member(self, key: MemberKey) -> Iterator[BinaryIO]:
        entry = self.get_member(key)
        with translate_library_errors("zipfile", lambda _: _DAMAGED_MEMBER):
            member = self._archive.open(entry)
        with io.BufferedReader(_MemberStream(member), _BUFFER_BYTES) as stream:
            yield stream


def load_zip_index(path: Path) -> ZipIndex:
    """Return the index of the zip file at `path`, cached while the file is unchanged."""
    status = path.stat()
    return _load_cached_index(path.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=8)
def _load_cached_index(path: Path, *file_version: int) -> ZipIndex:
    return ZipIndex(path)


def _validate_entry(entry: zipfile.ZipInfo) -> MemberKey:
    """Return the path components of `entry`. They name outputs too, so they must stay below the zip file."""
    key = tuple(name for name in entry.filename.replace("\\", "/").split("/") if name not in ("", "."))
    if not key or any(name == ".." or PureWindowsPath(name).drive for name in key):
        raise InputError("The zip file holds a path that leads outside it.")
    if entry.flag_bits & _ENCRYPTED_FLAG:
        raise InputError("The zip file is encrypted; unpack it first.")
    if entry.compress_type not in _SUPPORTED_METHODS:
        raise InputError(f"The zip file uses compression method {entry.compress_type}; unpack it first.")
    return key


class _MemberStream(io.RawIOBase):
    """A zip member whose read errors are `InputError`, so that no parser reports them as its own."""

    name = ""  # pydicom expects it of a buffered reader

    def __init__(self, member: IO[bytes]) -> None:
        self._member = member

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        with self._translate_errors():
            data = self._member.read(min(len(buffer), 2**24))
        buffer[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        with self._translate_errors():
            return self._member.seek(offset, whence)

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except (zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError, OSError) as error:
            if isinstance(error, OSError) and error.errno:  # bz2 raises OSError without errno
                raise
            raise InputError(_DAMAGED_MEMBER) from error


class _HandlelessFile:
    """A read-only file that is open only during a read, so a cached index neither locks it nor shares its offset."""

    def __init__(self, path: Path) -> None:
        self._path, self._size, self._offset = path, path.stat().st_size, 0

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._offset

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._offset = min(max(offset + (0, self._offset, self._size)[whence], 0), self._size)
        return self._offset

    def read(self, size: int = -1) -> bytes:
        remaining = self._size - self._offset
        with self._path.open("rb") as stream:
            stream.seek(self._offset)
            data = stream.read(remaining if size < 0 else min(size, remaining))
        self._offset += len(data)
        return data
