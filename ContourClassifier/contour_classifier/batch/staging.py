"""A worker writes a set's files to a staging directory; the leading process moves them into the output tree."""

import hashlib
import secrets
import shutil
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from .. import io
from ..io.permissions import find_readers
from .failures import SetError
from .output_directory import get_staging_directory
from .records import Source, WrittenFiles


def compute_file_checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def get_copy_path(source: Source) -> str:
    """The path of a set's copy under the output directory."""
    return source.path + io.get_copy_suffix(source.format_name)


def get_copy_format(source: Source) -> str | None:
    """The format of a set's copy; None, so that it is detected, if it differs from that of the source."""
    return None if io.get_copy_suffix(source.format_name) else source.format_name


def verify_files(files: Mapping[str, str], written_files: WrittenFiles, output_directory: Path) -> bool:
    """Whether all `files` (path → SHA-256) are current. An edited one is an error, so that it is never replaced."""
    paths = {name: output_directory / name for name in files}
    checksums = {name: compute_file_checksum(path) for name, path in paths.items() if path.is_file()}
    if not checksums.items() <= written_files | files.items():
        raise SetError("Its output was changed after it was written; remove that to have it written again.")
    return checksums == files


@dataclass(frozen=True)
class Stage:
    """A directory that stands for the parent of a set's outputs. It keeps paths short, as Windows requires."""

    source: Source
    input_directory: Path
    output_directory: Path
    directory: Path

    @classmethod
    def create_stage(cls, source: Source, input_directory: Path, output_directory: Path) -> "Stage":
        directory = get_staging_directory(output_directory) / secrets.token_hex(4)
        return cls(source, input_directory, output_directory, directory)

    @property
    def source_path(self) -> Path:
        return self.input_directory / self.source.path

    def get_path(self, suffix: str = "") -> Path:
        """The staged path of the output that has the name of the set and `suffix`."""
        return self.directory / (PurePosixPath(self.source.path).name + suffix)

    def write_copy(self, new_names: Mapping[str, str], *, restore: bool = False) -> tuple[Path, list[str]]:
        """Write the renamed copy. Returns its staged path, and notices for the user."""
        format_name = self.source.format_name
        path = self.get_path(io.get_copy_suffix(format_name))
        return path, io.write_renamed(self.source_path, path, new_names, format_name=format_name, restore=restore)

    def list_files(self) -> dict[str, Path]:
        """Path under the output directory → staged file."""
        parent = PurePosixPath(self.source.path).parent
        paths = (path for path in self.directory.rglob("*") if path.is_file())
        return {str(parent / path.relative_to(self.directory).as_posix()): path for path in paths}

    def compute_checksums(self, ignored_names: Iterable[str] = ()) -> dict[str, str]:
        files = self.list_files()
        return {name: compute_file_checksum(files[name]) for name in sorted(files.keys() - ignored_names)}

    def check_destinations(self, names: Collection[str], written_files: WrittenFiles) -> None:
        """Refuse to move a staged file among `names` onto anything but one of `written_files`."""
        replaceable = {(name.casefold(), checksum) for name, checksum in written_files}
        for name in self.list_files().keys() & names:
            path = self.output_directory / name
            is_replaceable = path.is_file() and (name.casefold(), compute_file_checksum(path)) in replaceable
            has_file_as_parent = any((self.output_directory / parent).is_file() for parent in Path(name).parents)
            if has_file_as_parent or (path.exists() and not is_replaceable):
                raise SetError("Another file is at the path of its copy; move that file and run again.")

    def remove_obsolete_files(self, names: Collection[str], written_files: WrittenFiles) -> None:
        """Remove the unedited `written_files` that are not among `names`, once those are in the output tree."""
        current_paths = {name.casefold(): self.output_directory / name for name in names}
        for name, checksum in written_files:
            path, current_path = self.output_directory / name, current_paths.get(name.casefold())
            if name in names or not path.is_file() or compute_file_checksum(path) != checksum:
                continue
            if current_path and current_path.exists() and path.samefile(current_path):
                path.rename(current_path)  # A case-insensitive file system may keep the old letter case.
            else:
                path.unlink()

    def move_files(self, names: Iterable[str]) -> None:
        """Move the staged files among `names` into the output tree, and limit all to the readers of the source."""
        staged_files = self.list_files()
        input_paths = io.list_disk_files(self.source_path, self.source.format_name)
        readers = find_readers(input_paths, self.directory)
        for name in names:
            for parent in reversed(PurePosixPath(name).parents[:-1]):
                (directory := self.output_directory / parent).mkdir(exist_ok=True)
                find_readers([self.input_directory / parent], self.directory).restrict_path(directory)
            if name in staged_files:
                staged_files[name].replace(self.output_directory / name)
            if (self.output_directory / name).exists():
                readers.restrict_path(self.output_directory / name)
        self.remove_directory()

    def remove_directory(self) -> None:
        shutil.rmtree(self.directory, ignore_errors=True)
