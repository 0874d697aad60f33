"""A directory with one mask file for each structure; the stem of the file is its name."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from ...geometry import SliceStack, Structure, limits
from .. import paths
from ..atomic import create_atomic_directory
from ..errors import AmbiguousInputError, SourceError, attach_file_name, create_ambiguity_error
from ..grid import Volume
from ..path_info import PathInfo
from ..volumes import read_volume_file
from ..volumes.file_names import SCAN_STEMS, decode_stem, get_volume_stem, get_volume_suffix
from ..volumes.labels import decode_masks
from ..volumes.scans import count_labels, is_scan_file
from ..volumes.text_header import copy_volume_file, list_volume_files
from . import seg_nrrd
from .base import SourceMetadata, find_control_characters, raise_name_error, select_changed_names
from .masks import Mask, MaskFormat

_NOT_PORTABLE = re.compile(r'[<>:"/\\|?*\x00-\x1f]|^\.|^$|^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))', re.IGNORECASE)
_NOT_RESTORABLE = _NOT_PORTABLE if os.name == "nt" else re.compile(r"[/\x00]|^\.|^$")


class MaskDirectoryFormat(MaskFormat):
    def matches_path(self, info: PathInfo) -> bool:
        return info.is_directory

    def list_files(self, path: Path) -> list[Path]:
        return [file for mask_path in _list_mask_files(path) for file in _list_files_of_mask(mask_path)]

    def read_metadata(self, path: Path) -> SourceMetadata:
        stems = {key: get_volume_stem(file) for key, file in _map_ids_to_files(path).items()}
        return SourceMetadata(undecodable_names={key: stem for key, stem in stems.items() if key != stem})

    def iterate_masks(self, path: Path) -> Iterator[Mask]:
        """An image or a label map among the masks is listed without a volume."""
        mask_files, label_maps = [], []
        for mask_id, file in _map_ids_to_files(path).items():
            mask, is_label_map = _read_mask(mask_id, file)
            label_maps += [file] * is_label_map
            mask_files += [file] * (mask.volume is not None)
            yield mask
        if label_maps and len(label_maps) >= len(mask_files):
            raise create_ambiguity_error(path, sorted(label_maps + mask_files))
        if not mask_files:
            raise AmbiguousInputError("The directory holds no structure set or mask, only images.")

    def read_structures(self, path: Path) -> Iterator[Structure]:
        # One at a time, so that classification overlaps with reading.
        return (mask.to_structure() for mask in self.iterate_masks(path))

    def read_masks(self, path: Path, ids: Collection[str]) -> dict[str, Volume | SliceStack]:
        masks = (_read_mask(key, file)[0] for key, file in _map_ids_to_files(path).items() if key in ids)
        return {mask.id: mask.volume for mask in masks if mask.volume and mask.volume.voxels.size}

    def get_renamed_ids(self, new_names: Mapping[str, str]) -> dict[str, str]:
        return create_file_stems(new_names)

    def write_renamed(self, path: Path, output_path: Path, new_names: Mapping[str, str], restore: bool) -> list[str]:
        """Copy the masks byte for byte, under their new names."""
        files = _map_ids_to_files(path)
        old_stems = {key: get_volume_stem(file) for key, file in files.items()}
        changed = select_changed_names({key: decode_stem(stem) for key, stem in old_stems.items()}, new_names)
        if not restore:
            raise_name_error(changed, find_control_characters(changed))
        kept_stems = [stem for key, stem in old_stems.items() if key not in changed]
        stems = old_stems | create_file_stems(changed, kept_stems, restore)
        with create_atomic_directory(output_path) as partial:
            for key, file in files.items():
                copy_path = partial / (stems[key] + get_volume_suffix(file))
                if copy_path.exists():
                    raise SourceError(stems[key], "This file system does not tell two of the mask names apart.")
                copy_volume_file(file, copy_path)
        notices = {
            "A character that file names cannot hold was replaced by _.": any(
                stems[k] != n for k, n in changed.items()
            ),
            "Only the masks were copied.": bool({*paths.list_files(path)} - {*self.list_files(path)}),
        }
        return [notice for notice, applies in notices.items() if applies]


FORMAT = MaskDirectoryFormat()


def create_file_stems(names: Mapping[str, str], taken: Iterable[str] = (), restore: bool = False) -> dict[str, str]:
    """Return a file stem for each of `names` that Windows, macOS and Linux accept and tell apart from all others.

    With `restore`, the names were file stems before, and only this system has to accept them.
    """
    stems = {key: (_NOT_RESTORABLE if restore else _NOT_PORTABLE).sub("_", name) for key, name in names.items()}
    fold_case = str if restore else str.casefold
    counts = Counter(map(fold_case, (*stems.values(), *taken)))
    for stem in stems.values():
        if counts[fold_case(stem)] > 1:
            raise SourceError(stem, "Two masks would both be saved under this name.")
        if not restore and stem.lower() in SCAN_STEMS:
            raise SourceError(stem, "This file name is reserved for the scan beside the masks.")
    return stems


def _list_mask_files(directory: Path) -> list[Path]:
    volumes = (file for file in paths.list_files(directory) if get_volume_suffix(file))
    return [file for file in volumes if not (seg_nrrd.FORMAT.matches_path(PathInfo(file)) or is_scan_file(file))]


def _list_files_of_mask(path: Path) -> list[Path]:
    with attach_file_name(path):
        return list_volume_files(path)


def _map_ids_to_files(directory: Path) -> dict[str, Path]:
    """Return the mask files by structure id."""
    files, index = _list_mask_files(directory), dict[str, Path]()
    if len(files) > limits.MAX_STRUCTURES:
        raise create_ambiguity_error(directory, files)
    for file in files:
        first = index.setdefault(decode_stem(get_volume_stem(file), "backslashreplace"), file)
        if first != file:
            if (count_labels(file) or 0) > 1:
                raise create_ambiguity_error(directory, files)
            raise SourceError(f"{first.name} and {file.name}", "Two masks have the same name.")
    return index


def _read_mask(mask_id: str, path: Path) -> tuple[Mask, bool]:
    """Return the mask in the file at `path`, and whether the file is a label map instead."""
    file = read_volume_file(path)
    with attach_file_name(path):
        decoded = decode_masks(file)
    is_label_map = decoded is not None and len(decoded.values) > 1
    volume = None if decoded is None or is_label_map else next(decoded.masks, file.get_channel(0).crop(None).trim())
    return Mask(mask_id, decode_stem(get_volume_stem(path)), volume, file.has_orientation), is_label_map
