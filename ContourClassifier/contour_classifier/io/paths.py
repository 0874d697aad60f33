"""File system access for which a zip file is a directory: `export.zip/RS.dcm` is the path of a member."""

import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from ..errors import InputError
from .errors import SourceError

if TYPE_CHECKING:
    from .zip_index import MemberKey, ZipIndex


def get_disk_path(path: Path) -> Path:
    """Return the zip file that is or contains `path`, or else `path`."""
    return _find_zip_file(path) or path


def is_file(path: Path) -> bool:
    """Return whether `path` is a file other than a zip file, or a member of a zip file."""
    if not (zip_path := _find_zip_file(path)):
        return path.is_file()
    if path == zip_path:
        return False
    index, key = _locate_member(path, zip_path)
    return key in index.members


def is_directory(path: Path) -> bool:
    """Return whether `path` is a directory, a zip file, or a directory in a zip file."""
    if not (zip_path := _find_zip_file(path)):
        return path.is_dir()
    if path == zip_path:
        return True
    index, key = _locate_member(path, zip_path)
    return key in index.children and key not in index.members


def require_path(path: Path) -> Path:
    """Return `path`, or its directory if it is a DICOMDIR index. Raise `InputError` if it does not exist."""
    if not (is_file(path) or is_directory(path)):
        raise SourceError(str(path), "There is no file or directory at this path.")
    return path.parent if path.name.upper() == "DICOMDIR" and is_file(path) else path


def list_names(directory: Path) -> list[str]:
    """Return the sorted names of all entries of `directory`."""
    if not (zip_path := _find_zip_file(directory)):
        return sorted(os.listdir(directory))  # noqa: PTH208 (no Path objects for large directories)
    index, key = _locate_member(directory, zip_path)
    return sorted(index.children.get(key, ()))


def list_files(directory: Path) -> list[Path]:
    """Return the sorted files of `directory` that are not hidden."""
    return [path for path in _list_visible_paths(directory) if is_file(path)]


def walk_subdirectories(directory: Path) -> Iterator[Path]:
    """Yield each visible and listable directory below `directory` once, following symbolic links."""
    pending, visited = [directory], {directory.resolve()}
    while pending:
        parent = pending.pop()
        with suppress(InputError, OSError):
            children = [path for path in _list_visible_paths(parent) if is_directory(path)]
            if parent != directory:
                yield parent
            for child in reversed(children):
                if (resolved := child.resolve()) not in visited:
                    visited.add(resolved)
                    pending.append(child)


def get_size(path: Path) -> int:
    """Return the size of the file at `path` in bytes, unpacked if it is a member of a zip file."""
    if not (zip_path := _find_zip_file(path)):
        return path.stat().st_size
    index, key = _locate_member(path, zip_path)
    return index.get_member(key).file_size


def get_file_version(path: Path) -> tuple[int, int]:
    """Return the size and modification time of the file on disk that holds `path`."""
    status = get_disk_path(path).stat()
    return status.st_size, status.st_mtime_ns


def open_file(path: Path) -> AbstractContextManager[BinaryIO]:
    """Open the file at `path` for binary reading."""
    if not (zip_path := _find_zip_file(path)):
        return path.open("rb")
    index, key = _locate_member(path, zip_path)
    return index.open_member(key)


def read_bytes(path: Path, size: int = -1) -> bytes:
    """Return the first `size` bytes of the file at `path`, by default all."""
    with open_file(path) as stream:
        return stream.read(size)


def copy_file(path: Path, output_path: Path, header: bytes = b"", offset: int = 0) -> None:
    """Write `header`, then the bytes of `path` from `offset` on, to `output_path`."""
    with open_file(path) as source, output_path.open("wb") as output:
        output.write(header)
        source.seek(offset)
        shutil.copyfileobj(source, output)


def _list_visible_paths(directory: Path) -> list[Path]:
    return [directory / name for name in list_names(directory) if not name.startswith(".")]


def _find_zip_file(path: Path) -> Path | None:
    if ".zip" not in str(path).lower():
        return None
    return next((part for part in (path, *path.parents) if part.suffix.lower() == ".zip" and part.is_file()), None)


def _locate_member(path: Path, zip_path: Path) -> tuple["ZipIndex", "MemberKey"]:
    from .zip_index import load_zip_index

    return load_zip_index(zip_path), path.parts[len(zip_path.parts) :]
