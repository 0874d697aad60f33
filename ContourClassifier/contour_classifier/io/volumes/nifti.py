"""NIfTI-1 and NIfTI-2 through nibabel, which keeps a sheared affine whole and prefers the sform to the qform."""

import gzip
import logging
import math
import warnings
from contextlib import AbstractContextManager
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast

import numpy as np

from ...errors import InputError
from .. import paths
from ..errors import translate_library_errors
from .label_names import parse_caret_extension
from .volume_file import CUT_SHORT, EXCESS_DATA, MAX_EXCESS_BYTES, VolumeFile, check_shape, translate_compression_errors

if TYPE_CHECKING:
    from nibabel import Nifti1Header

_RAS_TO_LPS = np.diag([-1.0, -1, 1, 1])
_MILLIMETERS_BY_UNIT_CODE = {1: 1000.0, 3: 0.001}
_MAX_DEFLATE_RATIO = 1032
_CHUNK_BYTES = 2**22
_SILENT_LOGGER = logging.Logger("nifti header checks", logging.CRITICAL + 1)


def read_nifti(path: Path) -> VolumeFile:
    """Return the contents of the NIfTI file at `path`, with its scale factor applied."""
    is_compressed = paths.read_bytes(path, 2) == b"\x1f\x8b"
    max_byte_count = paths.get_size(path) * (_MAX_DEFLATE_RATIO if is_compressed else 1)
    with paths.open_file(path) as file, translate_compression_errors(), np.errstate(all="ignore"):
        stream = cast(BinaryIO, gzip.GzipFile(fileobj=file)) if is_compressed else file
        try:
            header = _read_header(stream, max_byte_count)
            voxels = _read_voxels(stream, header, max_byte_count)
        except MemoryError:
            raise InputError("There is not enough memory for the voxels of the file.") from None
        ijk_to_lps_mm, has_orientation = _read_matrix(header)
    names = {key: name for item in header.extensions for key, name in parse_caret_extension(item.content).items()}
    return VolumeFile(voxels, ijk_to_lps_mm, has_orientation, names)


def _translate_nibabel_errors() -> AbstractContextManager[None]:
    return translate_library_errors("nibabel", lambda _: "The file is damaged: its NIfTI header is not valid.")


def _read_header(stream: BinaryIO, max_byte_count: int) -> "Nifti1Header":
    try:
        import nibabel
    except ModuleNotFoundError:
        raise InputError("Reading NIfTI needs the Python package nibabel, which is not installed.") from None

    head = stream.read(nibabel.Nifti2Header.sizeof_hdr)
    header_classes = (nibabel.Nifti1Header, nibabel.Nifti2Header)
    header_class = next((candidate for candidate in header_classes if candidate.may_contain_header(head)), None)
    if header_class is None:
        raise InputError(CUT_SHORT if len(head) < nibabel.Nifti1Header.sizeof_hdr else "The file has no NIfTI header.")
    with _translate_nibabel_errors():
        data_offset = header_class(head[: header_class.sizeof_hdr], check=False).get_data_offset()
    if data_offset > max_byte_count:
        raise InputError(CUT_SHORT)
    if data_offset > MAX_EXCESS_BYTES:
        raise InputError(EXCESS_DATA)
    stream.seek(0)
    # nibabel gets only the bytes before the voxels, so that a wrong extension size cannot make it read further.
    header_bytes = stream.read(max(data_offset, header_class.single_vox_offset))
    with warnings.catch_warnings(action="ignore"), _translate_nibabel_errors():
        header = header_class.from_fileobj(BytesIO(header_bytes), check=False)
        header.check_fix(_SILENT_LOGGER, error_level=logging.ERROR)
    return header


def _read_voxels(stream: BinaryIO, header: "Nifti1Header", max_byte_count: int) -> np.ndarray:
    with _translate_nibabel_errors():
        shape, dtype, (slope, intercept) = header.get_data_shape(), header.get_data_dtype(), header.get_slope_inter()
    check_shape(shape)
    if dtype.kind not in "iuf":
        raise InputError("The voxels of the file are colors or complex numbers.")
    if math.prod(shape) * dtype.itemsize > max_byte_count:
        raise InputError(CUT_SHORT)
    voxels = np.empty((math.prod(shape[3:]), *shape[2::-1]), dtype)
    buffer = memoryview(voxels.reshape(-1).view(np.uint8))
    for start in range(0, len(buffer), _CHUNK_BYTES):
        chunk = buffer[start : start + _CHUNK_BYTES]
        if stream.readinto(chunk) < len(chunk):  # type: ignore[attr-defined]
            raise InputError(CUT_SHORT)
    if len(stream.read(MAX_EXCESS_BYTES + 1)) > MAX_EXCESS_BYTES:  # gzip and zip verify their checksums at the end
        raise InputError(EXCESS_DATA)
    if slope is None or (slope, intercept) == (1, 0):
        return voxels.astype(dtype.newbyteorder("="), copy=False)
    voxels = voxels.astype(np.float32, copy=False)
    voxels *= slope
    voxels += intercept
    return voxels


def _read_matrix(header: "Nifti1Header") -> tuple[np.ndarray, bool]:
    """Return the matrix of `header`, and whether it states an orientation."""
    if not header.get_sform()[:3, :3].any():  # Some writers set the code and leave the matrix zero.
        header["sform_code"] = 0
    has_orientation = bool(header["sform_code"] or header["qform_code"])
    with _translate_nibabel_errors():
        matrix = _RAS_TO_LPS @ header.get_best_affine() if has_orientation else np.diag([*header.get_zooms()[:3], 1.0])
    matrix[:3] *= _MILLIMETERS_BY_UNIT_CODE.get(int(header["xyzt_units"]) % 8, 1.0)
    return matrix, has_orientation
