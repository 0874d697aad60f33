"""The layout of an output directory."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError
from ..io.atomic import PARTIAL_PREFIX

WORK_DIRECTORY = ".contour-classifier"
DATABASE_FILE = "progress.sqlite"
JOURNAL_FILE = "private-journal.jsonl"
AUDIT_FILE = "audit.jsonl"
REPORT_FILE = "report.html"
GLANDS_SUFFIX = "_drawn_glands.seg.nrrd"
GLAND_COPY_SUFFIX = "_with_drawn_glands.dcm"


def is_output_directory(directory: Path) -> bool:
    return (directory / WORK_DIRECTORY).is_dir() or (directory / JOURNAL_FILE).is_file()


def check_directories(input_directory: Path, output_directory: Path, *, can_resume: bool) -> None:
    """Refuse an `output_directory` in which a run could replace a file that it did not write."""
    if not input_directory.is_dir():
        raise InputError(f"There is no directory at {input_directory}.")
    if not output_directory.exists():
        return
    if any(output_directory.samefile(path) for path in (input_directory, *input_directory.parents)):
        raise InputError("The output directory must not be the archive itself, nor contain it.")
    if can_resume and (is_output_directory(output_directory) or (output_directory / AUDIT_FILE).is_file()):
        return
    if not output_directory.is_dir() or any(not path.name.startswith(".") for path in output_directory.iterdir()):
        raise InputError(f"The output directory must be new or empty{', or that of an earlier run' * can_resume}.")


def get_staging_directory(output_directory: Path) -> Path:
    return output_directory / WORK_DIRECTORY / "staging"


@contextmanager
def clean_temporary_files(output_directory: Path) -> Iterator[None]:
    """Remove unfinished outputs: those of a killed run before the block, and the block's own after it."""

    def remove_directories() -> None:
        for directory in (get_staging_directory(output_directory), *output_directory.glob(f"{PARTIAL_PREFIX}*")):
            shutil.rmtree(directory, ignore_errors=True)

    remove_directories()
    try:
        yield
    finally:
        remove_directories()
