"""POSIX permissions that keep an output from being readable by more users than its inputs.

On Windows an output has the access control list of its directory, and nothing here has an effect.
"""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_PRIVATE_MODE = 0o700


@dataclass(frozen=True)
class Readers:
    """The users besides the owner who may read an output.

    `group_ids` is None if every user may. Otherwise a user must be a member of all of these groups.
    """

    group_ids: frozenset[int] | None = None

    def __and__(self, other: "Readers") -> "Readers":
        if self.group_ids is None or other.group_ids is None:
            return other if self.group_ids is None else self
        return Readers(self.group_ids | other.group_ids)

    def restrict_path(self, path: Path) -> None:
        """Remove from the mode of `path` what these readers exclude. No permission is ever added."""
        if self.group_ids is None:
            return
        status = path.stat()
        mode = stat.S_IMODE(status.st_mode) & ~stat.S_IRWXO
        if self.group_ids != {status.st_gid} and not (mode & stat.S_IRWXG and self._assign_group(path)):
            mode &= ~stat.S_IRWXG
        # File systems without modes (FAT, some network mounts) refuse this, and so does a file of another owner.
        if mode != stat.S_IMODE(status.st_mode):
            with suppress(OSError):
                path.chmod(mode)

    def _assign_group(self, path: Path) -> bool:
        if self.group_ids and len(self.group_ids) == 1 and (group_id := min(self.group_ids)) >= 0:
            with suppress(OSError):
                os.chown(path, -1, group_id)
                return True
        return False


_OWNER_ONLY = Readers(frozenset({-1}))


def find_readers(input_paths: Iterable[Path], output_path: Path) -> Readers:
    """Who can read all of `input_paths`, each through its parent directories.

    A directory that also holds `output_path` protects both alike, and is left out. An input that does not exist, such
    as a member of a zip file, counts by its nearest existing parent.
    """
    readers = Readers()
    if os.name != "posix":
        return readers
    visited = set(output_path.resolve().parents)
    for input_path in input_paths:
        resolved_path = input_path.resolve()
        readers &= _read_mode(resolved_path, stat.S_IROTH)
        for directory in resolved_path.parents:
            if directory in visited:
                break
            visited.add(directory)
            readers &= _read_mode(directory, stat.S_IXOTH)
    return readers


def _read_mode(path: Path, other_bit: int) -> Readers:
    try:
        status = path.stat()
    except OSError:
        return Readers()
    other_bit = other_bit if stat.S_ISDIR(status.st_mode) else stat.S_IROTH
    has_group_bit = status.st_mode & (other_bit << 3)
    if has_group_bit and status.st_mode & other_bit:
        return Readers()
    return Readers(frozenset({status.st_gid})) if has_group_bit and not _has_acl(path) else _OWNER_ONLY


def _has_acl(path: Path) -> bool:
    """With an access control list, the group bits are its mask and say nothing about the owning group."""
    with suppress(OSError):
        return hasattr(os, "listxattr") and "system.posix_acl_access" in os.listxattr(path)
    return False


def create_private_directory(path: Path) -> None:
    """Create a directory for unfinished outputs that only its owner can enter."""
    # On Windows, a file would keep the access control list of a private directory when it is moved out.
    path.mkdir(_PRIVATE_MODE if os.name == "posix" else 0o777, parents=True)
