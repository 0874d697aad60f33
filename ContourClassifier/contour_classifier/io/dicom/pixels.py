"""The stored pixel values of DICOM frames, in any transfer syntax."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from pydicom import uid
from pydicom.dataset import Dataset
from pydicom.encaps import encapsulate, get_frame
from pydicom.pixels import as_pixel_options, get_decoder

from ...errors import InputError
from .elements import create_item, get_stored_bytes, get_unsigned, translate_pydicom_errors
from .files import encode_dataset, get_transfer_syntax
from .frames import count_frames

_UNDECODABLE = "The DICOM file is damaged: its pixel data do not match their description."
# Pillow, which pydicom uses, has no decoder for these.
_ITK_SYNTAXES = (uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1)
_PIXEL_KEYWORDS = ("Rows", "Columns", "BitsAllocated", "BitsStored", "HighBit", "PixelRepresentation")


def iterate_pixels(dataset: Dataset, indices: Sequence[int]) -> Iterator[np.ndarray]:
    """Yield the stored values, [row, column], of the frames `indices` of `dataset`, which `parse_dataset` returned."""
    if "PixelData" not in dataset:
        raise InputError("The DICOM file is cut short: it ends before its pixel data.")
    if get_unsigned(dataset, "SamplesPerPixel", 1) != 1:
        raise InputError("The DICOM file has several samples for each pixel.")
    data, frame_count = get_stored_bytes(dataset, "PixelData"), count_frames(dataset)
    syntax = get_transfer_syntax(dataset)
    shape = get_unsigned(dataset, "Rows"), get_unsigned(dataset, "Columns")
    bit_count = get_unsigned(dataset, "BitsAllocated")
    if not syntax.is_encapsulated and len(data) * 8 < frame_count * shape[0] * shape[1] * bit_count:
        raise InputError("The DICOM file has fewer pixels than its Rows, Columns and Number of Frames state.")
    if bit_count == 1 and not syntax.is_encapsulated:
        yield from (_unpack_bits(data, index, shape) for index in indices)
        return
    with translate_pydicom_errors(f"The transfer syntax {syntax.name} is not supported."):
        decoder = get_decoder(syntax)
    # A shallow copy takes the elements that pydicom decodes, so that `dataset` keeps its bytes.
    with translate_pydicom_errors(_UNDECODABLE):
        options = as_pixel_options(Dataset(dict(dataset.items())), pixel_keyword="PixelData", samples_per_pixel=1)
    for index in indices:
        if syntax in _ITK_SYNTAXES or not decoder.is_available:
            pixels = _decode_with_itk(dataset, data, index, syntax)
        else:
            with translate_pydicom_errors(_UNDECODABLE):
                pixels, _ = decoder.as_array(data, index=index, raw=True, **options)
        if pixels.shape != shape:
            raise InputError(_UNDECODABLE)
        yield pixels


def _unpack_bits(data: bytes, index: int, shape: tuple[int, int]) -> np.ndarray:
    """Unpack frame `index`, which need not start on a byte boundary; pydicom 3.0 assumes that it does."""
    pixel_count = shape[0] * shape[1]
    start_byte, start_bit = divmod(index * pixel_count, 8)
    packed = np.frombuffer(data, np.uint8, (start_bit + pixel_count + 7) // 8, start_byte)
    return np.unpackbits(packed, bitorder="little")[start_bit : start_bit + pixel_count].reshape(shape)


def _decode_with_itk(dataset: Dataset, data: bytes, index: int, syntax: uid.UID) -> np.ndarray:
    """ITK reads only files, and rescales and inverts them, so it gets a file with the frame and nothing else."""
    import SimpleITK as sitk

    from ..itk import translate_itk_errors

    frame_count = count_frames(dataset)
    single_frame = create_item(
        SOPClassUID=uid.SecondaryCaptureImageStorage,
        SOPInstanceUID=uid.generate_uid(None),
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        **{keyword: get_unsigned(dataset, keyword) for keyword in _PIXEL_KEYWORDS},
    )
    with translate_pydicom_errors(_UNDECODABLE):
        single_frame.add_new("PixelData", "OB", encapsulate([get_frame(data, index, number_of_frames=frame_count)]))
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "frame.dcm"
        path.write_bytes(encode_dataset(single_frame, syntax))
        with translate_itk_errors(_UNDECODABLE):
            image = sitk.ReadImage(path, imageIO="GDCMImageIO")
    return sitk.GetArrayFromImage(image)[0]
