"""Reading and copying a structure set of any format. Each `format_name` is optional, as in `resolve_source`."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, cast

from ..errors import InputError
from ..geometry import Structure, StructureSet
from ..geometry.structure import check_set_limits
from . import paths
from .atomic import check_output, inherit_permissions
from .discovery import resolve_source
from .formats.base import SourceMetadata, StructureSetFormat
from .formats.table import FORMAT_MODULES, get_format

if TYPE_CHECKING:
    from pydicom.dataset import Dataset


def read_structure_set(source: "Path | str | Dataset", format_name: str | None = None) -> StructureSet:
    """Return the structures of a structure set.

    Parameters:
        source: An RTSTRUCT, a DICOM SEG, a `.seg.nrrd`, a label map or a directory of masks; a directory, zip file or
            DICOMDIR that holds just one of them; or the pydicom `Dataset` of an RTSTRUCT or SEG.
        format_name: The format of `source`, if it is known.

    >>> import SimpleITK as sitk
    >>> sitk.WriteImage(sitk.Image(4, 4, 4, sitk.sitkUInt8) + 1, "lt par.nrrd")
    >>> [structure.name for structure in read_structure_set("lt par.nrrd")]
    ['lt par']
    """
    return StructureSet(tuple(read_structures(source, format_name)))


def read_structures(source: "Path | str | Dataset", format_name: str | None = None) -> Iterator[Structure]:
    """Return the structures that `read_structure_set` does, as an iterator that reads each on demand."""
    if not isinstance(source, str | PathLike):
        return check_set_limits(_read_dataset_structures(source))
    path, structure_format = resolve_format(cast("Path | str", source), format_name)
    return check_set_limits(structure_format.read_structures(path))


def read_metadata(path: Path | str, format_name: str | None = None) -> SourceMetadata:
    """Return the patient and the references that the header of the set at `path` states."""
    path, structure_format = resolve_format(path, format_name)
    return structure_format.read_metadata(path)


def compute_checksum(path: Path | str, format_name: str | None = None) -> str:
    """Return the SHA-256 of the set at `path`: of its file, or of the names and checksums of its files."""
    path, structure_format = resolve_format(path, format_name)
    files = structure_format.list_files(path)
    if files == [path]:
        return _hash_file(path)
    return hashlib.sha256(
        json.dumps([{file.name: _hash_file(file) for file in files}], sort_keys=True).encode()
    ).hexdigest()


def list_disk_files(path: Path | str, format_name: str | None = None) -> list[Path]:
    """Return the files on disk that hold the set at `path`; for a member of a zip file, that zip file."""
    path, structure_format = resolve_format(path, format_name)
    return list(dict.fromkeys(map(paths.get_disk_path, structure_format.list_files(path))))


def get_copy_suffix(format_name: str) -> str:
    """Return the suffix that the name of a copy needs, where it has another format than the original."""
    return get_format(format_name).copy_suffix


def get_renamed_ids(new_names: Mapping[str, str], format_name: str) -> dict[str, str]:
    """Return the id that each structure of `new_names` has in the copy that `write_renamed` writes."""
    return get_format(format_name).get_renamed_ids(new_names)


def check_new_names(path: Path | str, new_names: Mapping[str, str], format_name: str | None = None) -> dict[str, str]:
    """Return, by id, the cause for each of `new_names` that the set at `path` cannot hold."""
    path, structure_format = resolve_format(path, format_name)
    return structure_format.find_name_errors(path, new_names)


def write_renamed(
    path: Path | str,
    output_path: Path | str,
    new_names: Mapping[str, str],
    *,
    overwrite: bool = False,
    format_name: str | None = None,
    restore: bool = False,
) -> list[str]:
    """Copy a structure set with other names, and return notices for the user, which hold no names.

    Codes and descriptions that contradict a new name are corrected or removed.

    Parameters:
        path: The set, as in `read_structure_set`. It is never replaced.
        output_path: The copy.
        new_names: Names by structure id, written as given. `Result.renames` returns distinct ones.
        overwrite: Whether an existing file at `output_path` may be replaced.
        format_name: The format of `path`, if it is known.
        restore: Whether `new_names` are original names, to be written back even if the format forbids them.

    >>> import SimpleITK as sitk
    >>> sitk.WriteImage(sitk.Image(4, 4, 4, sitk.sitkUInt8) + 1, "cord.nrrd")
    >>> notices = write_renamed("cord.nrrd", "copy.seg.nrrd", {"1": "SpinalCord"})
    >>> [structure.name for structure in read_structure_set("copy.seg.nrrd")]
    ['SpinalCord']
    """
    path, structure_format = resolve_format(path, format_name)
    inputs = list_inputs(path, structure_format)
    check_output(Path(output_path), *inputs, overwrite=overwrite)
    with inherit_permissions(*inputs):
        return structure_format.write_renamed(path, Path(output_path), new_names, restore)


def resolve_format(path: Path | str, format_name: str | None) -> tuple[Path, StructureSetFormat]:
    """Return the result of `resolve_source` with the format itself in place of its name."""
    source = resolve_source(path, format_name)
    return source.path, get_format(source.format_name)


def list_inputs(path: Path, structure_format: StructureSetFormat) -> list[Path]:
    """Return the paths on disk that an output made from the set at `path` must not replace."""
    return list(dict.fromkeys(map(paths.get_disk_path, (path, *structure_format.list_files(path)))))


def _hash_file(path: Path) -> str:
    with paths.open_file(path) as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]


def _read_dataset_structures(dataset: "Dataset") -> Iterator[Structure]:
    from .dicom.files import describe_modality, get_sop_class, serialize_dataset
    from .formats.dicom_base import DicomFormat

    for structure_format in map(get_format, FORMAT_MODULES):
        if isinstance(structure_format, DicomFormat) and get_sop_class(dataset) in structure_format.sop_classes:
            return structure_format.parse_structures(structure_format.parse_file(serialize_dataset(dataset)))
    raise InputError(f"The Dataset is {describe_modality(dataset)}, not a structure set (RTSTRUCT or SEG).")
