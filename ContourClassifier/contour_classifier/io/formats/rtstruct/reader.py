"""Reading the ROIs of an RT Structure Set. No image is needed."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from pydicom.dataset import Dataset

from ....errors import InputError
from ....geometry import limits
from ...dicom.elements import get_bytes, get_items, get_raw_items, get_text
from ...dicom.files import parse_dataset
from ...dicom.sequences import RawItem

MAX_ITEM_COUNT = 500_000

_CLOSED_TYPES = (b"CLOSED_PLANAR", b"CLOSEDPLANAR_XOR")
_CONTOUR_SEQUENCE, _GEOMETRIC_TYPE, _CONTOUR_DATA = 0x30060040, 0x30060042, 0x30060050
_OBSERVATIONS_SEQUENCE, _REFERENCED_ROI_NUMBER, _INTERPRETED_TYPE = 0x30060080, 0x30060084, 0x300600A4


@dataclass(frozen=True)
class RoiHeader:
    """An ROI without its contours. `name_bytes` is the stored name without padding."""

    name: str
    name_bytes: bytes
    frame_of_reference: str
    interpreted_type: str


@dataclass(frozen=True)
class Roi:
    """An ROI with its closed contours, each n × 3. `has_contours` counts points and open contours too."""

    id: str
    header: RoiHeader
    contours_lps_mm: list[np.ndarray]
    has_contours: bool


def parse_rtstruct(data: bytes) -> Dataset:
    """Return the undecoded data set of the file contents `data`, if it is a complete structure set."""
    dataset = parse_dataset(data, MAX_ITEM_COUNT)
    # Elements are stored in ascending order, so a later one shows that the sequence was omitted and not cut off.
    if max(dataset.keys()) < _OBSERVATIONS_SEQUENCE:
        raise InputError("The structure set is cut short: it ends before its RT ROI Observations Sequence.")
    if "StructureSetROISequence" not in dataset:
        raise InputError("The structure set has no Structure Set ROI Sequence, so it lists no ROIs.")
    return dataset


def get_roi_items(dataset: Dataset) -> dict[str, Dataset]:
    """Return the items of Structure Set ROI Sequence, by ROI Number."""
    sequence = get_items(dataset, "StructureSetROISequence")
    limits.check_count(len(sequence), limits.MAX_STRUCTURES, "structures in the set")
    items: dict[str, Dataset] = {}
    for item in sequence:
        number = parse_roi_number(get_bytes(item, "ROINumber"))
        if items.setdefault(number, item) is not item:
            raise InputError(f"Two ROIs have the number {number}, so their contours cannot be told apart.")
    return items


def parse_roi_number(value: bytes) -> str:
    """Return the stored ROI Number `value` in canonical form."""
    try:
        return str(int(float(value)))
    except (ValueError, OverflowError):
        raise InputError("The structure set has an ROI Number that is missing or not a number.") from None


def get_roi_headers(dataset: Dataset) -> dict[str, RoiHeader]:
    """Return the header of each ROI by ROI Number. An ROI without a frame of reference gets that of the others."""
    items = get_roi_items(dataset)
    frames = {number: get_text(item, "ReferencedFrameOfReferenceUID") for number, item in items.items()}
    stated_frames = set(frames.values()) - {""}
    default_frame = stated_frames.pop() if len(stated_frames) == 1 else ""
    types = {
        parse_roi_number(number): interpreted_type.decode("ascii", "replace").upper()
        for item in reversed(get_raw_items(dataset, "RTROIObservationsSequence"))
        if (number := item.get_bytes(_REFERENCED_ROI_NUMBER))
        and (interpreted_type := item.get_bytes(_INTERPRETED_TYPE))
    }
    return {
        number: RoiHeader(
            get_text(item, "ROIName"),
            get_bytes(item, "ROIName"),
            frames[number] or default_frame,
            types.get(number, ""),
        )
        for number, item in items.items()
    }


def get_references(dataset: Dataset) -> tuple[set[str], set[str]]:
    """Return the UIDs of the frames of reference and of the image series that `dataset` refers to."""
    frame_items = get_items(dataset, "ReferencedFrameOfReferenceSequence")
    roi_frames = {get_text(item, "ReferencedFrameOfReferenceUID") for item in get_roi_items(dataset).values()} - {""}
    series = {
        get_text(item, "SeriesInstanceUID")
        for frame in frame_items
        for study in get_items(frame, "RTReferencedStudySequence")
        for item in get_items(study, "RTReferencedSeriesSequence")
    }
    return roi_frames or {get_text(item, "FrameOfReferenceUID") for item in (dataset, *frame_items)}, series


def iterate_rois(dataset: Dataset, ids: Collection[str] | None = None) -> Iterator[Roi]:
    """Yield the ROIs `ids`, by default all, in the order of Structure Set ROI Sequence, joined by ROI Number."""
    headers = get_roi_headers(dataset)
    contours: dict[str, list[RawItem]] = defaultdict(list)
    for item in get_raw_items(dataset, "ROIContourSequence"):
        contours[parse_roi_number(item.get_bytes(_REFERENCED_ROI_NUMBER))] += item.get_items(_CONTOUR_SEQUENCE)
    _check_plane_count(contours)
    for number, header in headers.items():
        if ids is None or number in ids:
            points = _parse_coordinates(_get_closed_contour_data(contours[number]), number)
            has_contours = bool(points) or any(item.get_bytes(_CONTOUR_DATA) for item in contours[number])
            yield Roi(number, header, points, has_contours)


def _get_closed_contour_data(contours: list[RawItem]) -> list[bytes]:
    closed = (contour for contour in contours if contour.get_bytes(_GEOMETRIC_TYPE).upper() in _CLOSED_TYPES)
    return [data for contour in closed if (data := contour.get_bytes(_CONTOUR_DATA).rstrip(b"\\"))]


def _check_plane_count(contours: Mapping[str, list[RawItem]]) -> None:
    """Refuse too many slices before any is filled, from the z of the last point of each contour."""
    if sum(map(len, contours.values())) > limits.MAX_PLANES_PER_SET:
        heights = (
            {data.rpartition(b"\\")[2] for data in _get_closed_contour_data(items)} for items in contours.values()
        )
        limits.check_count(sum(map(len, heights)), limits.MAX_PLANES_PER_SET, "contoured slices in the set")


def _parse_coordinates(contour_data: list[bytes], number: str) -> list[np.ndarray]:
    """Parse all contours of an ROI in one call; pydicom would create an object for every coordinate."""
    if not contour_data:
        return []
    counts = np.array([data.count(b"\\") + 1 for data in contour_data])
    limits.check_count(int(counts.sum()) // 3, limits.MAX_POINTS_PER_STRUCTURE, "points in one structure")
    if (counts % 3).any():
        raise InputError(f"ROI {number} has a contour whose coordinates do not come in threes.")
    try:
        values = np.loadtxt([b"\\".join(contour_data)], delimiter="\\", comments=None)
    except ValueError:
        raise InputError(f"ROI {number} has coordinates that are not numbers.") from None
    return np.split(values.reshape(-1, 3), np.cumsum(counts[:-1] // 3))
