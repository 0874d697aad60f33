"""Recognizing the scan that lies beside masks or label maps."""

from functools import lru_cache
from pathlib import Path

from .. import paths
from . import read_volume_file
from .file_names import FIRST_CHANNEL_ENDING, get_volume_stem, get_volume_suffix, is_named_as_scan
from .labels import decode_masks


def is_scan_file(path: Path) -> bool:
    """Return whether `path` has a name reserved for the scan. For `*_0000`, which masks have too, the voxels decide."""
    is_first_channel = get_volume_suffix(path) and get_volume_stem(path).endswith(FIRST_CHANNEL_ENDING)
    return is_named_as_scan(path) or bool(is_first_channel and count_labels(path) is None)


def count_labels(path: Path) -> int | None:
    """Return the number of masks in the volume file at `path`, or None if it is an image."""
    return _count_cached_labels(path.absolute(), paths.get_file_version(path))


@lru_cache(maxsize=1024)
def _count_cached_labels(path: Path, file_version: tuple[int, int]) -> int | None:
    masks = decode_masks(read_volume_file(path))
    return None if masks is None else len(masks.values)
