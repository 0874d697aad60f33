"""Finding the CT of a structure set, and checking that a set and a CT belong together."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ..errors import InputError
from . import paths
from .ct import find_ct_volume
from .path_info import PathInfo
from .structure_sets import read_metadata
from .volumes.file_names import FIRST_CHANNEL_ENDING, VOLUME_SUFFIXES, get_volume_stem
from .volumes.scans import is_scan_file

MIN_CASE_DICOM_FILES = 11
"""A case directory with this many DICOM files holds a CT series, not just a structure set, plans and doses."""

_LAST_INDEXED_TAG = 0x00280010


class CtIndex:
    """The DICOM CT series of an archive, by frame of reference."""

    def __init__(self) -> None:
        self._series: dict[str, dict[tuple[str, ...], Path]] = defaultdict(dict)

    def add_files(self, files: Iterable[Path]) -> None:
        """Index the CT images among the DICOM `files`; unreadable ones are left out."""
        from .ct.series import get_series_key, is_ct_image
        from .dicom.elements import get_text
        from .dicom.files import read_header

        for file in files:
            with suppress(InputError, OSError):
                if is_ct_image(header := read_header(file, _LAST_INDEXED_TAG)):
                    self._series[get_text(header, "FrameOfReferenceUID")].setdefault(get_series_key(file, header), file)

    def find_ct(self, path: Path, format_name: str, root_directory: Path) -> Path | None:
        """Return a file of the one CT of the set at `path`, or None if there is none or there are several.

        A DICOM set has the series that it cites or, if that reference is stale, the series in its frame of reference.
        Any other set has the scan beside it, within `root_directory`.
        """
        with suppress(InputError, OSError):
            metadata = read_metadata(path, format_name)
            if metadata.frames_of_reference:
                series = {key: file for uid in metadata.frames_of_reference for key, file in self._series[uid].items()}
                # A de-identifier that gives all patients one frame of reference leaves the Patient ID to go by.
                series = {key: file for key, file in series.items() if _is_same_value(key[1], metadata.patient_id)}
                scans = [file for key, file in series.items() if key[0] in metadata.referenced_series]
                scans = scans or list(series.values())
            else:
                scans = next(filter(None, _iterate_neighboring_scans(path, root_directory)), [])
            return scans[0] if len(scans) == 1 else None
        return None


def check_matches_ct(path: Path | str, ct_path: Path | str, format_name: str | None = None) -> None:
    """Raise `InputError` if the set at `path` states another patient or frame of reference than the CT at `ct_path`.

    Volume files state neither, so they always pass. `format_name` is the format of `path`, if it is known.
    """
    metadata, ct_path = read_metadata(path, format_name), paths.require_path(Path(ct_path))
    if not (metadata.patient_id or metadata.patient_name or metadata.frames_of_reference) or find_ct_volume(ct_path):
        return
    from .ct.series import find_ct_headers
    from .dicom.elements import get_text

    header = find_ct_headers(ct_path)[0][1]
    frame_uid, patient_id = get_text(header, "FrameOfReferenceUID"), get_text(header, "PatientID")
    values = {"Patient ID": (metadata.patient_id, patient_id)}
    if not (metadata.patient_id and patient_id):
        values["Patient's Name"] = (
            _normalize_name(metadata.patient_name),
            _normalize_name(get_text(header, "PatientName")),
        )
    values["Patient's Birth Date"] = (metadata.patient_birth_date, get_text(header, "PatientBirthDate"))
    for attribute, pair in values.items():
        if not _is_same_value(*pair):
            raise InputError(f"The structure set belongs to another patient than the CT: the {attribute} differs.")
    if frame_uid and metadata.frames_of_reference and frame_uid not in metadata.frames_of_reference:
        raise InputError(
            "The structure set has another frame of reference than the CT, so it was drawn on another scan."
        )


def find_case_ct(directory: Path) -> Path | None:
    """Return the CT of a training case: a volume named as a scan, a subdirectory `CT`, or `directory` itself."""
    if not paths.is_directory(directory):
        return None
    files = paths.list_files(directory)
    subdirectories = (directory / name for name in paths.list_names(directory) if name.lower() == "ct")
    ct_path = next(filter(is_scan_file, files), None) or next(filter(paths.is_directory, subdirectories), None)
    has_slices = ct_path is None and sum(PathInfo(file).is_dicom for file in files) >= MIN_CASE_DICOM_FILES
    return directory if has_slices else ct_path


def _normalize_name(person_name: str) -> str:
    return " ".join(person_name.replace("^", " ").split())


def _is_same_value(first: str, second: str) -> bool:
    """An empty value, as de-identification leaves it, agrees with any other."""
    return not (first and second) or first.casefold() == second.casefold()


def _iterate_neighboring_scans(path: Path, root_directory: Path) -> Iterator[list[Path]]:
    """Yield the candidate scans of a set without DICOM references, from the nearest location on."""
    if paths.is_directory(path):
        directories = [path] if path == root_directory else [path, path.parent]
    else:
        directories = [path.parent]
        if path.parent != root_directory and path.parent.name.startswith("labels"):  # nnU-Net's layout
            images = path.parent.with_name(path.parent.name.replace("labels", "images", 1))
            candidates = (images / (get_volume_stem(path) + FIRST_CHANNEL_ENDING + end) for end in VOLUME_SUFFIXES)
            yield list(filter(paths.is_file, candidates))
    for directory in directories:
        yield list(filter(is_scan_file, paths.list_files(directory)))
