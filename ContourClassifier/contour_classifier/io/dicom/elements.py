"""Reading and setting DICOM elements. Text is read from the stored bytes, which a copy therefore keeps unchanged."""

import math
import re
import struct
import threading
import warnings
from collections.abc import Iterator, MutableSequence
from contextlib import contextmanager, suppress

from pydicom.charset import convert_encodings, decode_bytes, encode_string
from pydicom.config import IGNORE
from pydicom.datadict import dictionary_description, dictionary_VR
from pydicom.dataelem import DataElement, RawDataElement
from pydicom.dataset import Dataset
from pydicom.sequence import Sequence
from pydicom.valuerep import MAX_VALUE_LEN, TEXT_VR_DELIMS

from ...errors import InputError
from ..errors import translate_library_errors
from .sequences import CUT_SHORT, MALFORMED, UNDEFINED_LENGTH, Encoding, RawItem, parse_sequence

_WARNINGS_LOCK = threading.RLock()  # `catch_warnings` changes global state.
_DEFAULT_ENCODING = "iso8859"


@contextmanager
def translate_pydicom_errors(cause: str = "") -> Iterator[None]:
    """Report pydicom's errors as `cause`, by default damage, and hide its warnings, which may quote a patient."""

    def describe_error(error: Exception) -> str:
        is_cut_short = isinstance(error, EOFError | struct.error) or "No tag to read" in str(error)
        return cause or (CUT_SHORT if is_cut_short else MALFORMED)

    with _WARNINGS_LOCK, warnings.catch_warnings(action="ignore"), translate_library_errors("pydicom", describe_error):
        yield


def check_complete(element: DataElement | RawDataElement | None) -> None:
    """Raise `InputError` if `element` has fewer bytes than its length states."""
    if isinstance(element, RawDataElement) and element.length not in (len(element.value or b""), UNDEFINED_LENGTH):
        raise InputError(CUT_SHORT)


def get_stored_bytes(dataset: Dataset, keyword: str) -> bytes:
    """Return the value of `keyword` as stored, or b"" if it is absent."""
    element = dataset.get_item(keyword, keep_deferred=True)
    check_complete(element)
    value = element.value if element is not None else None
    if isinstance(value, str):  # pydicom has decoded or set a UID or a code string
        return value.encode("ascii", "replace")
    if not isinstance(value, bytes | None):
        raise _create_value_error(keyword)
    return value or b""


def get_bytes(dataset: Dataset, keyword: str) -> bytes:
    """Return the value of `keyword` without padding, or b"" if it is absent."""
    return get_stored_bytes(dataset, keyword).strip(b" \0")


def get_text(dataset: Dataset, keyword: str) -> str:
    """Return the value of `keyword` as one string, including any backslashes."""
    return _decode_text(get_bytes(dataset, keyword), dataset)


def get_lossless_text(dataset: Dataset, keyword: str) -> str:
    """Return a string from which `set_text` restores the bytes of `keyword`; surrogates escape undecodable bytes."""
    value = get_stored_bytes(dataset, keyword).rstrip(b" \0")
    text = _decode_text(value, dataset)
    return text if _encode_text(text, dataset) == value else value.decode("ascii", "surrogateescape")


def get_numbers(dataset: Dataset, keyword: str, count: int, default: list[float] | None = None) -> list[float]:
    """Return the `count` finite numbers of the decimal or integer string `keyword`, or `default` if it is empty."""
    value = get_bytes(dataset, keyword)
    if not value and default is not None:
        return default
    with suppress(ValueError):
        numbers = list(map(float, value.split(b"\\")))
        if len(numbers) == count and all(map(math.isfinite, numbers)):
            return numbers
    raise _create_value_error(keyword)


def get_unsigned(dataset: Dataset, keyword: str, default: int | None = None) -> int:
    """Return the binary integer `keyword`, or `default` if it is empty."""
    with translate_pydicom_errors():
        value = dataset.get(keyword)
    if value is None and default is not None:
        return default
    if not isinstance(value, int) or value < 0:
        raise _create_value_error(keyword)
    return value


def get_items(dataset: Dataset, keyword: str) -> MutableSequence[Dataset]:
    """Return the items of the sequence `keyword`, or an empty list if it is absent."""
    if keyword not in dataset:
        return []
    with translate_pydicom_errors():
        value = dataset[keyword].value
    if not isinstance(value, Sequence):
        raise _create_value_error(keyword)
    return value


def get_raw_items(dataset: Dataset, keyword: str) -> list[RawItem]:
    """Return the items of a sequence that `parse_dataset` left undecoded. It is far faster than `get_items`."""
    element = dataset.get_item(keyword, keep_deferred=True)
    if not isinstance(element, RawDataElement) or not element.value:
        return []
    encoding = Encoding(element.is_implicit_VR, element.is_little_endian)
    return parse_sequence(element.value, 0, len(element.value), (element.VR or "").encode(), encoding)


def get_max_length(keyword: str) -> int:
    """Return the maximum number of characters of the text element `keyword`."""
    return MAX_VALUE_LEN[dictionary_VR(keyword)]


def find_text_error(dataset: Dataset, keyword: str, text: str) -> str | None:
    """Return why `text` is not a valid value of `keyword` in the character set of `dataset`, or None."""
    if len(text) > get_max_length(keyword):
        return f"The name is longer than the {get_max_length(keyword)} characters that DICOM allows."
    if "\\" in text:
        return "The name holds a backslash, which separates values in DICOM."
    # pydicom takes the default repertoire, which is ASCII, to be Latin-1.
    is_outside_default = _get_encodings(dataset)[0] == _DEFAULT_ENCODING and re.search(r"[\x80-\xff]", text)
    if is_outside_default or _decode_text(_encode_text(text, dataset), dataset) != text:
        return "The name has characters that the file's character set lacks."
    return None


def set_text(dataset: Dataset, keyword: str, text: str, character_set_source: Dataset | None = None) -> None:
    """Set `keyword` to `text` without validation, in the character set of `character_set_source` or `dataset`."""
    value = _encode_text(text, dataset if character_set_source is None else character_set_source)
    dataset[keyword] = DataElement(keyword, dictionary_VR(keyword), value, validation_mode=IGNORE)


def create_item(**elements: object) -> Dataset:
    """Return a data set with the values `elements`, by keyword."""
    dataset = Dataset()
    with warnings.catch_warnings(action="ignore"):  # UIDs are copied from files that may hold invalid ones
        for keyword, value in elements.items():
            setattr(dataset, keyword, value)
    return dataset


def _get_encodings(dataset: Dataset) -> list[str]:
    with translate_pydicom_errors():
        return convert_encodings(dataset.original_character_set)


def _decode_text(value: bytes, dataset: Dataset) -> str:
    if value.isascii() and b"\x1b" not in value:
        return value.decode()
    with translate_pydicom_errors():
        return decode_bytes(value, _get_encodings(dataset), TEXT_VR_DELIMS)


def _encode_text(text: str, dataset: Dataset) -> bytes:
    with suppress(UnicodeEncodeError):
        return text.encode("ascii", "surrogateescape")
    with translate_pydicom_errors():
        return encode_string(text, _get_encodings(dataset))


def _create_value_error(keyword: str) -> InputError:
    return InputError(f"The DICOM file has no valid {dictionary_description(keyword)}.")
