"""NRRD and MetaImage through SimpleITK."""

import math
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ...errors import InputError
from .. import paths
from ..grid import get_ijk_to_lps_mm
from ..itk import translate_itk_errors
from .file_names import get_volume_suffix, is_nrrd
from .integrity import check_voxel_data
from .text_header import TextHeader, copy_volume_file, read_text_header
from .volume_file import VolumeFile, check_shape

_DIMENSION_COUNTS = ("1", "2", "3", "4", "5")


def read_with_itk(path: Path) -> VolumeFile:
    """Return the contents of the NRRD or MetaImage file at `path`."""
    header = read_text_header(path)
    invalid_header = f"The file is damaged: its {'NRRD' if is_nrrd(path) else 'MetaImage'} header is not valid."
    if header.fields.get("dimension" if is_nrrd(path) else "ndims") not in _DIMENSION_COUNTS:
        raise InputError(invalid_header)  # MetaImage's reader overruns its buffers on a large NDims.
    with _open_local_file(header) as local_path:
        reader = sitk.ImageFileReader()
        reader.SetImageIO("NrrdImageIO" if is_nrrd(path) else "MetaImageIO")
        reader.SetFileName(str(local_path))
        with translate_itk_errors(invalid_header):
            reader.ReadImageInformation()
            component_bytes = sitk.Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent()
        size, component_count = reader.GetSize(), reader.GetNumberOfComponents()
        check_shape(size)
        check_shape((*size, component_count))
        check_voxel_data(header, math.prod(size) * component_count * component_bytes)
        with translate_itk_errors("The file is damaged: its voxel data do not match its header."):
            image = reader.Execute()
    voxels = sitk.GetArrayViewFromImage(image)
    if voxels.dtype.kind == "c":
        raise InputError("The voxels of the file are complex numbers.")
    channels = np.moveaxis(voxels, -1, 0) if voxels.ndim > image.GetDimension() else voxels
    return VolumeFile(channels.reshape(-1, *size[2::-1]), get_ijk_to_lps_mm(image), header.has_orientation, image=image)


@contextmanager
def _open_local_file(header: TextHeader) -> Iterator[Path]:
    """Yield a path that ITK can open. It reads neither zip members nor paths that are not UTF-8, so they are copied."""
    path = header.path
    header.get_data_path()  # names a missing data file as the cause
    if paths.get_disk_path(path) == path and os.fsencode(path).decode(errors="replace") == str(path):
        yield path
        return
    with tempfile.TemporaryDirectory() as directory:
        local_path = Path(directory) / f"volume{get_volume_suffix(path)}"
        copy_volume_file(path, local_path)
        yield local_path
