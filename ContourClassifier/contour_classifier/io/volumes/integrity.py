"""Damage that ITK does not report: it pads short voxel data, and ignores the checksum of compressed data."""

import zlib

from ...errors import InputError
from .. import paths
from ..compression import count_inflated_bytes
from .file_names import is_nrrd
from .text_header import TextHeader
from .volume_file import CUT_SHORT, EXCESS_DATA, MAX_EXCESS_BYTES, translate_compression_errors

_ZLIB_OR_GZIP = 32 + zlib.MAX_WBITS


def check_voxel_data(header: TextHeader, expected_byte_count: int) -> None:
    """Raise `InputError` unless the data that `header` describes are intact and hold `expected_byte_count` bytes."""
    fields, data_path = header.fields, header.get_data_path()
    path, offset = (data_path, 0) if data_path else (header.path, header.byte_count)
    byte_count = paths.get_size(path) - offset
    if is_nrrd(header.path):
        encoding = fields.get("encoding", "").lower()
        is_compressed = encoding in ("gz", "gzip")
        if not (is_compressed or encoding == "raw") or fields.get("lineskip", "0") != "0":
            return  # ITK checks the length of text encodings.
    else:
        is_compressed = fields.get("compresseddata", "").startswith(("T", "t", "1"))
        stated_size = fields.get("compresseddatasize", "")
        if is_compressed and (stated_size or not data_path):
            if not stated_size.isdecimal():  # ITK would return noise.
                raise InputError("The header lacks a valid CompressedDataSize.")
            if int(stated_size[:20]) > byte_count:
                raise InputError(CUT_SHORT)
            byte_count = int(stated_size[:20])
        elif fields.get("binarydata", "").startswith(("F", "f", "0")):
            return
    if is_compressed:
        max_byte_count = expected_byte_count + MAX_EXCESS_BYTES
        with paths.open_file(path) as stream, translate_compression_errors():
            stream.seek(offset)
            byte_count = count_inflated_bytes(stream, _ZLIB_OR_GZIP, byte_count, max_byte_count)
        if byte_count > max_byte_count:
            raise InputError(EXCESS_DATA)
    if byte_count < expected_byte_count:
        raise InputError(CUT_SHORT)
