"""A planning CT in Hounsfield units, from a DICOM series or a volume file. pydicom is imported only for DICOM."""

from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...errors import InputError
from .. import paths
from ..errors import AmbiguousInputError, SourceError
from ..path_info import PathInfo
from ..volumes import read_volume_file
from ..volumes.file_names import get_volume_suffix, is_named_as_scan
from ..volumes.text_header import ANATOMICAL_SPACES, list_volume_files

if TYPE_CHECKING:
    import SimpleITK as sitk

MAX_AIR_HU = -200.0
"""A CT has at least one voxel of air, at or below this value."""

_NO_ORIENTATION = "The CT states no orientation, so left and right are unknown; export it again with its orientation."


def read_ct(path: Path | str) -> "sitk.Image":
    """Return a CT in Hounsfield units.

    A series with uneven gaps or a tilted gantry is resampled, so that every voxel is where the scanner measured it.

    Parameters:
        path: A NRRD, NIfTI or MetaImage file; a directory, zip file or DICOMDIR with one CT series; or one DICOM file
            of a series.

    >>> import SimpleITK as sitk
    >>> sitk.WriteImage(sitk.Image(8, 8, 4, sitk.sitkInt16) - 1000, "air.nrrd")
    >>> read_ct("air.nrrd").GetSize()
    (8, 8, 4)
    """
    path = paths.require_path(Path(path))
    if volume_path := find_ct_volume(path):
        return _read_ct_volume(volume_path)
    from .series import find_ct_series
    from .voxels import read_series_image

    return read_series_image(find_ct_series(path))


def find_ct_volume(path: Path) -> Path | None:
    """Return `path` if it is a volume file, or the only scan in or below the directory `path` if it has no DICOM."""
    if not paths.is_directory(path):
        return path if get_volume_suffix(path) else None
    volumes = []
    for directory in chain([path], paths.walk_subdirectories(path)):
        for file in paths.list_files(directory):
            if get_volume_suffix(file):
                volumes.append(file)
            elif not file.suffix.endswith("raw") and PathInfo(file).is_dicom:
                return None
    scans = volumes if len(volumes) == 1 else list(filter(is_named_as_scan, volumes))
    if volumes and len(scans) != 1:
        choices = scans or volumes
        labels = [file.relative_to(path).as_posix() for file in choices]
        raise AmbiguousInputError("The directory holds several volume files that may be the CT.", choices, labels)
    return next(iter(scans), None)


def check_orientation(image: "sitk.Image") -> None:
    """Raise `InputError` if SimpleITK read `image` from a NIfTI or NRRD file without orientation."""
    keys = ("qform_code", "sform_code", "ITK_InputFilterName", "NRRD_space")
    qform_code, sform_code, reader, space = (
        image.GetMetaData(key) if image.HasMetaDataKey(key) else "" for key in keys
    )
    if qform_code == sform_code == "0" or (reader == "NrrdImageIO" and space.lower() not in ANATOMICAL_SPACES):
        raise InputError(_NO_ORIENTATION)


def compute_ct_fingerprint(ct_path: Path) -> list[tuple[str, int, int]]:
    """Return the name, size and time of each file of the CT at `ct_path`, which change when the CT does."""
    if get_volume_suffix(ct_path):
        files = list_volume_files(ct_path)
    else:
        files = paths.list_files(ct_path if paths.is_directory(ct_path) else ct_path.parent)
    return [(file.name, *paths.get_file_version(file)) for file in files]


def _read_ct_volume(path: Path) -> "sitk.Image":
    import SimpleITK as sitk

    from ..itk import translate_itk_errors

    file = read_volume_file(path)
    if len(file.voxels) > 1:
        raise SourceError(path.name, f"The file has {len(file.voxels)} values for each voxel, where a CT has one.")
    low, high = file.voxels.min(), file.voxels.max()
    if not np.isfinite([low, high]).all():
        raise SourceError(path.name, "The CT has voxels that are not finite numbers.")
    if low > MAX_AIR_HU:
        raise SourceError(
            path.name, "The file is not a CT in Hounsfield units: it has no air, so it may be an MR or a mask."
        )
    if not file.has_orientation:
        raise SourceError(path.name, _NO_ORIENTATION)
    if file.image is not None and sitk.GetArrayViewFromImage(file.image).ndim == 3:
        return file.image
    with translate_itk_errors():
        return file.get_channel(0).to_image()
