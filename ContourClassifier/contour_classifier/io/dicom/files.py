"""Parsing and encoding DICOM files, with or without preamble and file meta information."""

import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pydicom
from pydicom import uid
from pydicom.dataelem import RawDataElement
from pydicom.dataset import Dataset, FileDataset, FileMetaDataset
from pydicom.filereader import data_element_generator, read_dataset, read_partial, read_preamble
from pydicom.tag import BaseTag

from ...errors import InputError
from ...geometry import limits
from .. import paths
from ..compression import count_inflated_bytes
from .elements import check_complete, get_bytes, get_text, translate_pydicom_errors
from .sequences import CUT_SHORT, MALFORMED, UNDEFINED_LENGTH, DelimitedValue, Encoding, RawItem

MAX_INFLATED_MB = 500
LAST_TAG_BEFORE_PIXELS = 0x7FDFFFFF
LABEL_MAP_SEGMENTATION_STORAGE = "1.2.840.10008.5.1.4.1.1.66.7"
HEIGHT_MAP_SEGMENTATION_STORAGE = "1.2.840.10008.5.1.4.1.1.66.8"

_ITEM_TAGS = (b"\xfe\xff\x00\xe0", b"\xff\xfe\xe0\x00")
_META_START, _META_CLASS_TAG, _MODALITY_TAG = 132, 0x00020002, 0x00080060
_RECENT_SOP_CLASSES = (LABEL_MAP_SEGMENTATION_STORAGE, HEIGHT_MAP_SEGMENTATION_STORAGE)  # unknown to pydicom 3.0
_CLASSES_BY_MODALITY = {
    "RTSTRUCT": uid.RTStructureSetStorage,
    "SEG": uid.SegmentationStorage,
    "CT": uid.CTImageStorage,
}


def read_header(path: Path, last_tag: int = LAST_TAG_BEFORE_PIXELS) -> Dataset:
    """Return the elements of the file at `path` up to `last_tag`."""
    with paths.open_file(path) as stream:
        return _read_until(stream, lambda tag, vr, length: int(tag) > last_tag)


def read_sop_class(path: Path, head: bytes) -> str:
    """Return the SOP Class UID of the DICOM file at `path`, which starts with the bytes `head`."""
    if head[_META_START - 4 : _META_START] == b"DICM":
        with suppress(InputError), translate_pydicom_errors():
            for element in data_element_generator(BytesIO(head[_META_START:]), False, True):
                if int(element.tag) >= _META_CLASS_TAG:
                    sop_class = bytes(element.value or b"").strip(b" \0").decode("latin-1")
                    if sop_class in _CLASSES_BY_MODALITY.values():
                        return sop_class
                    break
    return get_sop_class(read_header(path, _MODALITY_TAG))


def get_sop_class(dataset: Dataset) -> str:
    """Return the SOP Class UID of `dataset`. If it is missing or unknown, the Modality determines it."""
    meta = getattr(dataset, "file_meta", Dataset())
    candidates = (get_text(dataset, "SOPClassUID"), get_text(meta, "MediaStorageSOPClassUID"))
    known = (value for value in candidates if value in uid.UID_dictionary or value in _RECENT_SOP_CLASSES)
    return next(known, None) or _CLASSES_BY_MODALITY.get(get_text(dataset, "Modality"), "")


def describe_modality(dataset: Dataset) -> str:
    """Return the kind of `dataset` for a message, such as "DICOM RTPLAN"."""
    modality = get_text(dataset, "Modality")
    return f"DICOM {modality}" if modality.isalpha() and len(modality) <= 16 else "DICOM without a valid Modality"


def parse_dataset(data: bytes, max_item_count: int | None = None) -> Dataset:
    """Return the data set of the file contents `data`, with all values undecoded, after checking that none is cut.

    `max_item_count` limits the sequence items at all depths.
    """
    header = _read_until(BytesIO(data), lambda tag, vr, length: length == UNDEFINED_LENGTH)
    elements = dict(header.items())
    for element in elements.values():
        check_complete(element)
    # The elements have the true encoding even where the file meta information is missing or wrong.
    sample = next((item for tag, item in elements.items() if isinstance(item, RawDataElement) and tag.group > 2), None)
    if sample is None:
        raise InputError("The DICOM file is cut short: it ends before its data set.")
    encoding = Encoding(sample.is_implicit_VR, sample.is_little_endian)
    data, offset = header.buffer.getvalue(), header.buffer.tell()  # type: ignore[union-attr]  # inflated if deflated
    if max_item_count and np.count_nonzero(np.frombuffer(data, np.uint8) == 0xFE) > max_item_count:  # an upper bound
        limits.check_count(sum(map(data.count, _ITEM_TAGS)), max_item_count, "contours and other items in the file")
    for tag, (vr, start, stop, items) in RawItem(data, offset, len(data), encoding).get_elements().items():
        value, length = data[start:stop], stop - start
        if items is not None:
            value, length = DelimitedValue(value), UNDEFINED_LENGTH
            value.items = items
        raw = RawDataElement(BaseTag(tag), vr.decode() or None, length, value, start, *encoding)
        elements[raw.tag] = raw
    # Groups 0 to 2 are what a network transfer or trailing zeros left in the data set.
    dataset = Dataset({tag: element for tag, element in elements.items() if tag.group > 2})
    dataset.set_original_encoding(*encoding, header.original_character_set)
    dataset.file_meta = header.file_meta
    return dataset


def get_transfer_syntax(dataset: Dataset) -> uid.UID:
    """Return the transfer syntax in which `dataset` was read, corrected where its file meta misstates it."""
    stated = uid.UID(get_text(dataset.file_meta, "TransferSyntaxUID"), validation_mode=pydicom.config.IGNORE)
    is_implicit_vr, is_little_endian = dataset.original_encoding
    if is_implicit_vr:
        return uid.ImplicitVRLittleEndian
    if not is_little_endian:
        return uid.ExplicitVRBigEndian
    is_stated_valid = stated in uid.AllTransferSyntaxes and not stated.is_implicit_VR and stated.is_little_endian
    return stated if is_stated_valid else uid.ExplicitVRLittleEndian


def is_part_10(data: bytes, dataset: Dataset) -> bool:
    """Return whether the file contents `data`, parsed as `dataset`, have a preamble and a transfer syntax."""
    return data[_META_START - 4 : _META_START] == b"DICM" and "TransferSyntaxUID" in dataset.file_meta


def encode_dataset(dataset: Dataset, transfer_syntax: uid.UID) -> bytes:
    """Return `dataset` as a Part 10 file in `transfer_syntax`, with new file meta information."""
    if not get_bytes(dataset, "SOPInstanceUID"):
        raise InputError("The DICOM file has no SOP Instance UID.")
    sop_class, stream = get_sop_class(dataset), BytesIO()
    with translate_pydicom_errors(MALFORMED):
        dataset.file_meta = FileMetaDataset()
        dataset.file_meta.MediaStorageSOPClassUID = uid.UID(sop_class)
        dataset.file_meta.TransferSyntaxUID = transfer_syntax
        pydicom.dcmwrite(stream, dataset, enforce_file_format=True)
    return stream.getvalue()


def serialize_dataset(dataset: Dataset) -> bytes:
    """Return the file contents of a caller's `dataset`, which is left unchanged."""
    stream, meta = BytesIO(), getattr(dataset, "file_meta", ())
    options = {} if "TransferSyntaxUID" in meta else {"implicit_vr": True, "little_endian": True}
    with translate_pydicom_errors("The Dataset has elements that pydicom cannot encode."):
        pydicom.dcmwrite(stream, dataset, **options)
    return stream.getvalue()


def _read_until(stream: BinaryIO, stop_when: Callable[[BaseTag, str | None, int], bool]) -> FileDataset:
    """Return the elements before the first for which `stop_when` is true. pydicom inflates without a limit."""
    with translate_pydicom_errors():
        read_preamble(stream, force=True)
        meta = read_dataset(stream, False, True, stop_when=lambda tag, vr, length: tag.group != 2)
    if get_text(meta, "TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
        _check_inflated_size(stream)
    stream.seek(0)
    with translate_pydicom_errors():
        return read_partial(stream, stop_when, force=True)


def _check_inflated_size(stream: BinaryIO) -> None:
    max_byte_count = MAX_INFLATED_MB * 10**6
    start, stop = stream.tell(), stream.seek(0, os.SEEK_END)
    stream.seek(start)
    try:
        byte_count = count_inflated_bytes(stream, -zlib.MAX_WBITS, stop - start, max_byte_count)
    except EOFError:
        raise InputError(CUT_SHORT) from None
    except zlib.error:
        raise InputError(MALFORMED) from None
    if byte_count > max_byte_count:
        raise InputError(f"The DICOM file is deflated, and the limit on its inflated size is {MAX_INFLATED_MB} MB.")
