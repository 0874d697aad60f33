"""Outputs that appear whole or not at all, never replace an input, and are no more readable than their inputs."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from ..errors import InputError
from .permissions import create_private_directory, find_readers

PARTIAL_PREFIX = ".partial-"

_input_paths: ContextVar[tuple[Path, ...]] = ContextVar("input_paths", default=())


def check_output(output_path: Path, *input_paths: Path, overwrite: bool = False) -> None:
    """Refuse an output that is an input or holds one, and one that exists unless `overwrite` allows a file."""
    if not output_path.exists():
        return
    name = output_path.name or output_path
    for input_path in input_paths:
        candidates = (input_path, *input_path.resolve().parents)
        if any(path.exists() and output_path.samefile(path) for path in candidates):
            raise InputError(f"The output {name} would replace an input; choose another path for it.")
    if any(output_path.iterdir()) if output_path.is_dir() else not overwrite:
        raise InputError(f"The output {name} exists already; remove it or choose another name.")


@contextmanager
def inherit_permissions(*input_paths: Path) -> Iterator[None]:
    """Make each output that this thread writes in the block readable only by users who can read all `input_paths`.

    A directory stands for itself and the files directly in it. Nested blocks add their inputs.
    """
    files = [file for path in input_paths if path.is_dir() for file in path.iterdir() if file.is_file()]
    token = _input_paths.set((*_input_paths.get(), *input_paths, *files))
    try:
        yield
    finally:
        _input_paths.reset(token)


@contextmanager
def create_atomic_file(path: Path) -> Iterator[Path]:
    """Yield a temporary path with the same suffixes; it replaces `path` if the block raises no exception."""
    if path.is_dir():
        raise InputError(f"The output {path.name or path} is a directory, where a file name is needed.")
    with _create_temporary_path(path) as temporary_path:
        yield temporary_path
        _publish_output(temporary_path, path)


def write_atomically(path: Path, content: bytes) -> None:
    with create_atomic_file(path) as temporary_path:
        temporary_path.write_bytes(content)


@contextmanager
def create_atomic_directory(path: Path) -> Iterator[Path]:
    """Yield a directory to fill; it becomes `path`, which must be new or empty, if the block raises no exception."""
    path = path.resolve()
    with _create_temporary_path(path) as temporary_path:
        temporary_path.mkdir()
        yield temporary_path
        if path.exists():
            path.rmdir()
        _publish_output(temporary_path, path)


@contextmanager
def _create_temporary_path(path: Path) -> Iterator[Path]:
    directory = path.with_name(PARTIAL_PREFIX + secrets.token_hex(4))
    create_private_directory(directory)
    try:
        yield directory / path.name
    finally:
        shutil.rmtree(directory, ignore_errors=True)


def _publish_output(temporary_path: Path, path: Path) -> None:
    readers = find_readers(_input_paths.get(), path)
    for entry in (temporary_path, *temporary_path.rglob("*")):
        if entry.is_file():
            with entry.open("rb+") as stream:
                os.fsync(stream.fileno())
        readers.restrict_path(entry)
    temporary_path.replace(path)
