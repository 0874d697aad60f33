"""Finding the structure sets that a path holds, from names and first bytes."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from . import paths
from .errors import (
    MAX_LISTED_CHOICES,
    AmbiguousInputError,
    SourceError,
    create_ambiguity_error,
    get_redacted_message,
)
from .formats.table import LABEL_MAP, MASK_DIRECTORY, detect_format
from .path_info import PathInfo
from .volumes.file_names import is_named_as_scan
from .volumes.label_names import find_dataset_file, is_dataset_image_directory
from .volumes.scans import count_labels, is_scan_file

MAX_VOLUMES_READ_TO_RESOLVE = 6
"""Up to this many volume files may be one label map beside its scans; more are taken as masks."""

_SILENT_HIDDEN_NAMES = ("._", ".git", ".DS_Store", ".Trash", ".Spotlight", ".fseventsd", ".partial-")
_PACKED = "The file is packed in a format that is not read; unpack it."
_MESH = "The file is a surface or a scene, which is read only in Slicer."
_CAUSES_BY_SUFFIX = {
    **dict.fromkeys((".tar", ".tgz", ".gz", ".bz2", ".xz", ".zst", ".7z", ".rar", ".iso"), _PACKED),
    **dict.fromkeys((".stl", ".obj", ".ply", ".vtk", ".vtp", ".vtm", ".mrb"), _MESH),
    **dict.fromkeys(
        (".hdr", ".mgz", ".mgh", ".mnc", ".gipl", ".vti", ".npy", ".npz", ".h5", ".mat", ".roi", ".vdx"),
        "The file may hold contours or masks, but its format is not read; export it as DICOM, NRRD or NIfTI.",
    ),
    ".zip": "The file is a zip file inside a zip file; unpack the outer one.",
    **dict.fromkeys((".dcm", ".dicom"), "The file has a DICOM suffix, but it is cut short or is not DICOM."),
}
_UNSUPPORTED_SOP_CLASSES = {
    "1.2.840.10008.5.1.4.1.1.66.5": "Surface Segmentation",
    "1.2.840.10008.5.1.4.1.1.66.8": "Height Map Segmentation",
    "1.2.840.10008.5.1.4.1.1.481.11": "RT Segment Annotation",
    "1.2.840.10008.5.1.4.1.1.104.3": "Encapsulated STL",
    "1.2.840.10008.5.1.4.1.1.104.4": "Encapsulated OBJ",
}


class StructureSetSource(NamedTuple):
    path: Path
    format_name: str


class UnprocessedPath(NamedTuple):
    """Something that may hold contours but cannot be read. `cause` is a sentence without names."""

    path: Path
    cause: str


@dataclass
class DirectoryScan:
    """The entries of one directory. Zip files are among the `subdirectories`; `dicom_files` are not structure sets."""

    sources: list[StructureSetSource] = field(default_factory=list)
    subdirectories: list[Path] = field(default_factory=list)
    unprocessed: list[UnprocessedPath] = field(default_factory=list)
    dicom_files: list[Path] = field(default_factory=list)
    volume_files: list[Path] = field(default_factory=list)
    """The files that make the directory itself a source: masks, unless their voxels show otherwise."""


def scan_directory(
    directory: Path,
    map_function: Callable[[Callable[[Path], Any], Iterable[Path]], Iterable[Any]] = map,
    ignore: Callable[[Path], bool] = lambda path: False,
) -> DirectoryScan:
    """Return what `directory` holds, one level deep. Whatever cannot be read is listed with its cause, not raised.

    Parameters:
        directory: A directory, a zip file, or a directory in a zip file.
        map_function: `map`, or that of a thread pool, which hides the latency of a network drive.
        ignore: Returns True for an entry to leave out.

    >>> Path("export").mkdir()
    >>> Path("export/contours.7z").touch()
    >>> scan_directory(Path("export")).unprocessed[0].cause
    'The file is packed in a format that is not read; unpack it.'
    """
    try:
        entries = [
            directory / name for name in paths.list_names(directory) if not name.startswith(_SILENT_HIDDEN_NAMES)
        ]
    except (InputError, OSError) as error:
        return DirectoryScan(unprocessed=[UnprocessedPath(directory, _describe_error(error))])
    scan = DirectoryScan()
    for entry_scan in map_function(_scan_entry, [entry for entry in entries if not ignore(entry)]):
        for name, values in vars(entry_scan).items():
            getattr(scan, name).extend(values)
    data_files = {file.with_name(file.stem + ".raw.gz") for file in scan.volume_files}
    scan.unprocessed = [item for item in scan.unprocessed if item.path not in data_files]
    with suppress(InputError, OSError):  # Reading the files reports an unreadable dataset.json.
        if scan.volume_files and is_dataset_image_directory(directory):
            scan.volume_files = []
        elif scan.volume_files and find_dataset_file(directory):
            scan.sources += [StructureSetSource(file, LABEL_MAP) for file in scan.volume_files]
            scan.volume_files = []
    if scan.volume_files:
        scan.sources.append(StructureSetSource(directory, MASK_DIRECTORY))
    return scan


def resolve_source(path: Path | str, format_name: str | None = None) -> StructureSetSource:
    """Return the one structure set that `path` stands for.

    Parameters:
        path: A structure set, or a directory, zip file or DICOMDIR that holds exactly one.
        format_name: The format of `path`, if it is known; `path` is then taken as it is.

    Raises:
        AmbiguousInputError: If `path` holds several sets or none.
    """
    if format_name:
        return StructureSetSource(Path(path), format_name)
    path = paths.require_path(Path(path))
    if paths.is_directory(path):
        return _resolve_directory(path)
    info = PathInfo(path)
    if format_name := detect_format(info):
        return StructureSetSource(path, format_name)
    if cause := _find_unprocessed_cause(info):
        raise SourceError(path.name, cause)
    if info.is_dicom:
        from .dicom.files import describe_modality, read_header

        modality = describe_modality(read_header(path, 0x00080060))
        raise SourceError(path.name, f"The file is {modality}, not a structure set (RTSTRUCT or SEG).")
    raise SourceError(path.name, "The file is not an RTSTRUCT or DICOM SEG, nor a NRRD, NIfTI or MetaImage file.")


def is_structure_set_file(path: Path) -> bool:
    """Return whether `path` is a file of one of the formats."""
    return paths.is_file(path) and detect_format(PathInfo(path)) is not None


def _scan_entry(path: Path) -> DirectoryScan:
    try:
        if paths.is_directory(path):
            scan = DirectoryScan(subdirectories=[path])
        elif paths.is_file(path):
            scan = _scan_file(PathInfo(path))
        elif path.is_symlink() and not path.exists():
            raise InputError("The symbolic link points to nothing; its drive may not be mounted.")
        else:
            path.stat()  # raises if the entry cannot be examined; a device or a pipe holds no contours
            scan = DirectoryScan()
        if path.name.startswith("."):
            if scan.sources or scan.subdirectories or scan.volume_files:
                raise InputError("The path is hidden; remove the leading dot from its name to have it read.")
            return DirectoryScan()
    except (InputError, OSError) as error:
        return DirectoryScan(unprocessed=[UnprocessedPath(path, _describe_error(error))])
    return scan


def _scan_file(info: PathInfo) -> DirectoryScan:
    format_name = detect_format(info)
    if format_name == LABEL_MAP:
        return DirectoryScan(volume_files=[] if is_named_as_scan(info.path) else [info.path])
    if format_name:
        return DirectoryScan(sources=[StructureSetSource(info.path, format_name)])
    if cause := _find_unprocessed_cause(info):
        return DirectoryScan(unprocessed=[UnprocessedPath(info.path, cause)])
    return DirectoryScan(dicom_files=[info.path] * info.is_dicom)


def _find_unprocessed_cause(info: PathInfo) -> str | None:
    """Return why a file that matches no format may nevertheless hold contours, or None."""
    if info.sop_class in _UNSUPPORTED_SOP_CLASSES:
        return f"The file is a DICOM {_UNSUPPORTED_SOP_CLASSES[info.sop_class]}, which is not read."
    suffix = info.path.suffix.lower()
    if info.is_dicom and not info.sop_class and (info.head[128:132] == b"DICM" or suffix == ".dcm"):
        from .dicom.files import read_header

        if "Modality" not in read_header(info.path, 0x00080060):
            return "The DICOM file is cut short or damaged: it states neither its SOP class nor its modality."
    if not info.is_dicom and info.head.startswith(b"NRRD000"):
        return "The file is NRRD, but its name does not end in .nrrd."
    return None if info.is_dicom else _CAUSES_BY_SUFFIX.get(suffix)


def _describe_error(error: InputError | OSError) -> str:
    if isinstance(error, InputError):
        return get_redacted_message(error)
    return f"The path cannot be read: {error.strerror or type(error).__name__}."


def _resolve_directory(directory: Path) -> StructureSetSource:
    """Subdirectories count only if `directory` itself holds no set, as on DICOMDIR media and in zipped exports."""
    paths.list_names(directory)  # raises if the directory or the zip file is unreadable
    scan = scan_directory(directory)
    sources, unprocessed, unlisted = _list_readable_sources(scan), scan.unprocessed, {*scan.subdirectories}
    for subdirectory in () if sources else paths.walk_subdirectories(directory):
        scan = scan_directory(subdirectory)
        sources += _list_readable_sources(scan)
        unprocessed += scan.unprocessed
        unlisted.discard(subdirectory)
        unlisted.update(scan.subdirectories)
        if len(sources) > MAX_LISTED_CHOICES:
            break
    if len(sources) > 1:
        raise create_ambiguity_error(directory, [source.path for source in sources])
    if sources:
        return sources[0]
    unprocessed += [item for path in sorted(unlisted) for item in scan_directory(path).unprocessed]
    if unprocessed:
        raise SourceError(unprocessed[0].path.name, unprocessed[0].cause)
    raise AmbiguousInputError("The directory holds no structure set or mask.")


def _list_readable_sources(scan: DirectoryScan) -> list[StructureSetSource]:
    """Return the sources of `scan`, after reading the volume files that may be only images or one label map."""
    files = [source for source in scan.sources if source.format_name != MASK_DIRECTORY]
    if not scan.volume_files:
        return [item for item in files if not (item.format_name == LABEL_MAP and is_scan_file(item.path))]
    if not files and len(scan.volume_files) > MAX_VOLUMES_READ_TO_RESOLVE:
        return scan.sources
    label_counts = {}
    for file in scan.volume_files:
        if (count := count_labels(file)) is not None:
            label_counts[file] = count
        if len(label_counts) > 1 and not files:
            return scan.sources
    if files or not label_counts or (len(label_counts) == 1 and max(label_counts.values()) > 1):
        return files + [StructureSetSource(file, LABEL_MAP) for file in label_counts]
    return scan.sources
