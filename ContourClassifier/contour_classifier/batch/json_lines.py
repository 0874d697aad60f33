"""Append-only files with one JSON object on each line."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..errors import InputError


def iter_lines(path: Path, max_format_version: int) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each line of the file, if it exists, with its object. A damaged line, as a power failure leaves, is skipped."""
    if not path.exists():
        return
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        for line in stream:
            try:
                stored = json.loads(line)
                is_newer = stored["format_version"] > max_format_version
            except (ValueError, KeyError, TypeError):
                continue
            if is_newer:
                raise InputError(f"A newer release of ContourClassifier wrote {path.name}.")
            yield line.strip(), stored


def append_lines(path: Path, lines: Iterable[str]) -> None:
    """Append lines and flush them to the disk. If that fails, the file keeps its previous content."""
    with path.open("ab+", buffering=0) as stream:
        size = stream.seek(0, os.SEEK_END)
        stream.seek(max(size - 1, 0))
        separator = b"" if stream.read(1) in (b"", b"\n") else b"\n"
        try:
            for line in lines:
                remaining = separator + line.encode() + b"\n"
                separator = b""
                while remaining:
                    remaining = remaining[stream.write(remaining) :]
            os.fsync(stream.fileno())
        except OSError:
            stream.truncate(size)
            raise
