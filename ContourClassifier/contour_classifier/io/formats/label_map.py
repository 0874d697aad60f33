"""One volume file with a value or a channel for each structure. Its renamed copy is a `.seg.nrrd`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from ..errors import AmbiguousInputError, SourceError, attach_file_name
from ..path_info import PathInfo
from ..volumes import read_volume_file
from ..volumes.file_names import decode_stem, get_volume_stem, get_volume_suffix
from ..volumes.label_names import find_sidecar, read_sidecar_names
from ..volumes.labels import decode_masks
from ..volumes.text_header import list_volume_files
from ..volumes.volume_file import VolumeFile
from .base import SourceMetadata, find_control_characters, raise_name_error, select_changed_names
from .masks import Mask, MaskFormat
from .seg_nrrd import check_output_name, write_segmentation


class LabelMapFormat(MaskFormat):
    copy_suffix = ".seg.nrrd"

    def matches_path(self, info: PathInfo) -> bool:
        """Any volume file matches; only its voxels show whether it is an image."""
        return not info.is_directory and bool(get_volume_suffix(info.path))

    def list_files(self, path: Path) -> list[Path]:
        sidecar = find_sidecar(path)
        return list_volume_files(path) + ([sidecar] if sidecar else [])

    def read_metadata(self, path: Path) -> SourceMetadata:
        return SourceMetadata()

    def iterate_masks(self, path: Path) -> Iterator[Mask]:
        return _iterate_named_masks(path, read_volume_file(path))

    def write_renamed(self, path: Path, output_path: Path, new_names: Mapping[str, str], restore: bool) -> list[str]:
        check_output_name(output_path)
        file = read_volume_file(path)
        masks = list(_iterate_named_masks(path, file))
        changed = select_changed_names({mask.id: mask.name for mask in masks}, new_names)
        if not restore:
            raise_name_error(changed, find_control_characters(changed))
        masks = [replace(mask, name=changed.get(mask.id, mask.name)) for mask in masks]
        labels = [int(mask.id) for mask in masks]
        write_segmentation(masks, labels, file.ijk_to_lps_mm, file.voxels.shape[1:], output_path)
        return ["The copy of a label map is a segmentation with the same grid and label values."]


FORMAT = LabelMapFormat()


def _iterate_named_masks(path: Path, file: VolumeFile) -> Iterator[Mask]:
    """A label without a stated name is `Label_3`, or has the file's stem if it is the only one."""
    with attach_file_name(path):
        decoded = decode_masks(file)
    if decoded is None:
        raise AmbiguousInputError("The file is an image, such as a CT or a dose, not a label map.")
    if not decoded.values:
        raise SourceError(path.name, "The file holds no label other than zero.")
    sidecar = None if file.label_names else find_sidecar(path)
    names = read_sidecar_names(sidecar) if sidecar else file.label_names
    for value, volume in zip(decoded.values, decoded.masks, strict=True):
        default_name = f"Label_{value}" if len(decoded.values) > 1 else decode_stem(get_volume_stem(path))
        name = " ".join(names.get(value, "").encode(errors="replace").decode().split())
        yield Mask(str(value), name or default_name, volume, file.has_orientation)
