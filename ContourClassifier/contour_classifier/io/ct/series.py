"""The slices of a DICOM CT series and their positions."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from pydicom import uid
from pydicom.dataset import Dataset

from ...errors import InputError
from ...geometry import limits
from .. import paths
from ..dicom.elements import get_text
from ..dicom.files import describe_modality, get_sop_class, read_header
from ..dicom.frames import (
    Frame,
    PlaneGeometry,
    count_frames,
    group_heights,
    list_frames,
    read_plane_geometry,
    read_positions_lps_mm,
)
from ..errors import AmbiguousInputError, SourceError, attach_file_name
from ..grid import Volume, rasterize_geometry
from ..path_info import PathInfo
from .overlaps import Slice, select_slices

MAX_SLICE_COUNT = 5_000
MAX_VOXEL_COUNT = 500_000_000
MULTI_FRAME_CLASSES = (uid.EnhancedCTImageStorage, uid.LegacyConvertedEnhancedCTImageStorage)

_Headers = list[tuple[Path, Dataset]]


@dataclass(frozen=True, eq=False)
class CtSeries:
    """Slices in ascending order along their normal: the file and the frame of each, and its first pixel's center."""

    files: tuple[Path, ...]
    frames: tuple[Frame, ...]
    positions_lps_mm: np.ndarray
    geometry: PlaneGeometry

    @cached_property
    def heights_mm(self) -> np.ndarray:
        return self.positions_lps_mm @ self.geometry.axes[2]

    @cached_property
    def can_be_cited(self) -> bool:
        """Whether the UIDs identify each slice, which de-identification may have prevented."""
        instance_uids = {get_text(frame.dataset, "SOPInstanceUID") for frame in self.frames} - {""}
        series_uids = {get_text(frame.dataset, "SeriesInstanceUID") for frame in self.frames}
        return len(instance_uids) == len(set(self.files)) and len(series_uids) == 1 and "" not in series_uids

    def find_frame(self, point_lps_mm: np.ndarray) -> Frame:
        """Return the slice nearest to `point_lps_mm`."""
        return self.frames[np.abs(self.heights_mm - point_lps_mm @ self.geometry.axes[2]).argmin()]

    def create_slice_matrix(self, index: int) -> np.ndarray:
        """Return the matrix of a grid whose first plane is slice `index`."""
        return self.geometry.create_matrix(self.positions_lps_mm[index], 1.0)

    def rasterize_slices(self, mask: Volume) -> dict[int, Volume]:
        """Return the part of `mask` on each slice that it touches, by slice index."""
        shape = (1, *self.geometry.shape)
        planes = {
            index: rasterize_geometry(mask, self.create_slice_matrix(index), shape) for index in range(len(self.frames))
        }
        return {index: plane for index, plane in planes.items() if plane and plane.voxels.any()}


def find_ct_series(path: Path) -> CtSeries:
    """Return the one CT series in or below the directory `path`, or the series of the file `path`."""
    headers = find_ct_headers(path)
    limits.check_count(sum(count_frames(header) for _, header in headers), 2 * MAX_SLICE_COUNT, "images in the CT")
    files: list[Path] = []
    frames: list[Frame] = []
    for file, header in headers:
        with attach_file_name(file):
            frames += list_frames(header)
        files += [file] * (len(frames) - len(files))
    geometry, positions = read_plane_geometry(frames), read_positions_lps_mm(frames)
    heights = positions @ geometry.axes[2]
    slice_count = len(group_heights(heights)[0])
    limits.check_count(slice_count, MAX_SLICE_COUNT, "slices in the CT")
    limits.check_count(slice_count * math.prod(geometry.shape), MAX_VOXEL_COUNT, "voxels in the CT")
    if slice_count < 2:
        raise InputError("The CT series has only one slice.")
    order = select_slices(list(map(Slice, files, frames, heights.tolist())))
    return CtSeries(tuple(files[i] for i in order), tuple(frames[i] for i in order), positions[order], geometry)


def find_ct_headers(path: Path) -> _Headers:
    """Return the files and headers of the series that `find_ct_series` reads."""
    path = paths.require_path(path)
    if paths.is_directory(path):
        headers = list(_read_headers(paths.list_files(path)))
        if not any(is_ct_image(header) for _, header in headers):
            for directory in paths.walk_subdirectories(path):
                headers += _read_headers(paths.list_files(directory))
        series = group_ct_series(headers)
    else:
        headers = list(_read_headers([path]))
        if headers and is_ct_image(headers[0][1]):
            headers = list(_read_headers(paths.list_files(path.parent) or [path]))
        series = [members for members in group_ct_series(headers) if path in dict(members)]
    if not series:
        kinds = " and ".join(sorted({describe_modality(header) for _, header in headers})) or "no DICOM image"
        raise SourceError(path.name, f"A CT is needed, but the path holds {kinds}.")
    if len(series) > 1:
        choices = [members[0][0] for members in series]
        counts = [sum(count_frames(header) for _, header in members) for members in series]
        labels = [f"{file.relative_to(path).as_posix()} ({n} slices)" for file, n in zip(choices, counts, strict=True)]
        raise AmbiguousInputError(
            f"The directory holds {len(series)} CT series, named here by a file.", choices, labels
        )
    return series[0]


def is_ct_image(header: Dataset) -> bool:
    """Return False for other modalities, for scouts, and for screen captures that scanners store as CT."""
    sop_class = get_sop_class(header)
    is_capture = "Rows" in header and "ImagePositionPatient" not in header
    is_ct = sop_class in MULTI_FRAME_CLASSES or (sop_class == uid.CTImageStorage and not is_capture)
    return is_ct and "LOCALIZER" not in get_text(header, "ImageType")


def get_series_key(file: Path, header: Dataset) -> tuple[str, ...]:
    """Return what the files of one series have in common, also if de-identification emptied or repeated its UID."""
    series_uid = get_text(header, "SeriesInstanceUID")
    others = (get_text(header, keyword) for keyword in ("PatientID", "FrameOfReferenceUID", "SeriesNumber"))
    return (series_uid or str(file.parent), *others)


def group_ct_series(headers: _Headers) -> list[_Headers]:
    """Return the CT images among `headers`, by series."""
    images = [(file, header) for file, header in headers if is_ct_image(header)]
    keys = [get_series_key(file, header) for file, header in images]
    if len(set(keys)) == len(keys) > 1 and all(count_frames(header) == 1 for _, header in images):
        # De-identification has given each slice a series or frame of reference UID of its own.
        keys = [(str(file.parent), key[1], key[3]) for (file, _), key in zip(images, keys, strict=True)]
    series = defaultdict(list)
    for key, image in zip(keys, images, strict=True):
        series[key].append(image)
    return list(series.values())


def _read_headers(files: Iterable[Path]) -> Iterator[tuple[Path, Dataset]]:
    """Yield the header of each DICOM file; of a file that is not a CT image, only the beginning."""
    for file in files:
        with attach_file_name(file):
            info = PathInfo(file)
            if not info.is_dicom:
                continue
            is_ct = info.sop_class in (uid.CTImageStorage, *MULTI_FRAME_CLASSES)
            header = read_header(file) if is_ct else read_header(file, 0x00080060)
            if is_ct and "Rows" not in header:
                raise InputError("The DICOM file is cut short: it ends before its pixel data.")
        yield file, header
