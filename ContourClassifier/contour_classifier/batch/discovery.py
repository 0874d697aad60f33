"""Finding the structure sets in any directory layout, and everything else that may hold contours."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from .. import io
from ..errors import InputError
from ..io import paths
from ..progress import Progress
from .output_directory import GLAND_COPY_SUFFIX, GLANDS_SUFFIX, WORK_DIRECTORY, is_output_directory
from .records import Source

if TYPE_CHECKING:
    from ..io import CtIndex

READER_THREAD_COUNT = 8
"""Archives are often on network drives, where the latency of opening a file dominates."""


@dataclass
class Inventory:
    """The contents of an archive. Paths are relative to it, and causes hold no path."""

    sources: list[Source] = field(default_factory=list)
    unprocessed: dict[str, str] = field(default_factory=dict)
    """Path → why it cannot be processed, although it may hold contours."""
    skipped: dict[str, str] = field(default_factory=dict)
    """Path → why it is left out on purpose."""


def scan_archive(
    input_directory: Path, output_directory: Path | None, progress: Progress, ct_index: "CtIndex | None" = None
) -> Inventory:
    """Scan a directory tree. Links are followed, but each directory is scanned once; DICOM images go to `ct_index`."""
    inventory, pending_directories, visited = Inventory(), [input_directory], set()

    def get_relative_path(path: Path) -> str:
        return path.relative_to(input_directory).as_posix()

    with ThreadPoolExecutor(READER_THREAD_COUNT) as threads:
        while pending_directories:
            progress(0.0)
            directory = pending_directories.pop()
            resolved_directory = directory.resolve()
            if resolved_directory == output_directory:
                continue
            if cause := _find_skip_cause(directory, resolved_directory in visited, directory == input_directory):
                inventory.skipped[get_relative_path(directory)] = cause
                continue
            visited.add(resolved_directory)
            scan = io.scan_directory(directory, threads.map, lambda path: path.name == WORK_DIRECTORY)
            for path, format_name in scan.sources:
                if path.name.endswith((GLANDS_SUFFIX, GLAND_COPY_SUFFIX)):
                    inventory.skipped[get_relative_path(path)] = "Its name marks it as an output of --glands."
                else:
                    inventory.sources.append(Source(get_relative_path(path), format_name))
            for path, cause in scan.unprocessed:
                is_hidden = path.name.startswith(".") and path != input_directory
                (inventory.skipped if is_hidden else inventory.unprocessed)[get_relative_path(path)] = cause
            pending_directories += sorted(scan.subdirectories, reverse=True)
            if ct_index:
                ct_index.add_files(scan.dicom_files)
    return inventory


def _find_skip_cause(directory: Path, is_visited: bool, is_root: bool) -> str:
    if is_visited:
        return "This directory was already processed under another path."
    with suppress(OSError):  # `scan_directory` reports a directory that cannot be read.
        if not is_root and is_output_directory(directory):
            return "This is the output directory of another run."
    return ""


def has_source(path: Path) -> bool:
    """Whether a file, a directory or a member of a zip file exists at `path`."""
    with suppress(InputError, OSError):
        return paths.is_file(path) or paths.is_directory(path)
    return False
