"""New ROIs, in a new RT Structure Set that a planning system will import, or added to an existing one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

import numpy as np
from pydicom.dataelem import RawDataElement
from pydicom.dataset import Dataset
from pydicom.tag import Tag
from pydicom.uid import ImplicitVRLittleEndian, RTStructureSetStorage, generate_uid

from .... import __version__
from ....errors import InputError
from ...atomic import write_atomically
from ...codes import create_fma_coding
from ...colors import generate_distinct_color
from ...ct.series import CtSeries, find_ct_series
from ...dicom import instances
from ...dicom.code_sequences import create_code_item
from ...dicom.elements import create_item, find_text_error, get_bytes, get_items, get_text, set_text
from ...dicom.files import encode_dataset
from ...errors import SourceError
from ...grid import Volume, transform_points
from .reader import get_references, parse_roi_number

_STUDY_CLASS = "1.2.840.10008.3.1.2.3.1"
_COLLISION_SUFFIX = "^auto"


@dataclass(frozen=True)
class NewRoi:
    """A name and closed planar contours, each n × 3."""

    name: str
    contours_lps_mm: Sequence[np.ndarray]
    interpreted_type: str = "ORGAN"
    has_code: bool = False
    """Whether the ROI gets the FMA code of its name."""


def write_rtstruct(rois: Sequence[NewRoi], output_path: Path, ct: CtSeries | None = None) -> None:
    """Write a new structure set.

    Parameters:
        rois: The ROIs, which are numbered from 1.
        output_path: The file to write.
        ct: The series whose patient, study, frame of reference and slices the set refers to, if any.

    >>> triangle = np.array([(0, 0, 0), (9, 0, 0), (0, 9, 0)])
    >>> write_rtstruct([NewRoi("Parotid_L", [triangle])], Path("triangle.dcm"))
    """
    write_atomically(output_path, encode_dataset(create_rtstruct(rois, ct), ImplicitVRLittleEndian))


def create_rtstruct(rois: Sequence[NewRoi], ct: CtSeries | None = None) -> Dataset:
    """Return the data set that `write_rtstruct` writes."""
    image = ct.frames[0].dataset if ct else Dataset()
    frame_uid = get_text(image, "FrameOfReferenceUID") or generate_uid(None)
    dataset = instances.create_study_dataset(image)
    dataset.update(
        create_item(
            SOPClassUID=RTStructureSetStorage,
            FrameOfReferenceUID=frame_uid,
            Modality="RTSTRUCT",
            SeriesNumber=1,
            InstanceNumber=1,
            OperatorsName="",
            Manufacturer=instances.MANUFACTURER,
            SoftwareVersions=__version__,
            StructureSetLabel="Auto contours",
            ApprovalStatus="UNAPPROVED",
            ReferencedFrameOfReferenceSequence=[create_item(FrameOfReferenceUID=frame_uid)],
        )
    )
    instances.assign_new_identity(dataset, "StructureSet")
    if ct and ct.can_be_cited:
        images = [instances.create_frame_reference(frame) for frame in ct.frames]
        study = instances.create_reference(_STUDY_CLASS, get_text(dataset, "StudyInstanceUID"))
        series_uid = get_text(image, "SeriesInstanceUID")
        study.RTReferencedSeriesSequence = [create_item(SeriesInstanceUID=series_uid, ContourImageSequence=images)]
        dataset.ReferencedFrameOfReferenceSequence[0].RTReferencedStudySequence = [study]
    _append_rois(dataset, rois, frame_uid, ct)
    return dataset


def trace_rois(masks: Mapping[str, Volume], ct: CtSeries) -> list[NewRoi]:
    """Return `masks`, by name, as outlines on the slices of `ct`, wherever those lie."""
    from ...outlines import trace_outlines

    return [
        NewRoi(
            name,
            [
                transform_points(np.pad(polygon, ((0, 0), (0, 1))), plane.ijk_to_lps_mm)
                for plane in ct.rasterize_slices(mask).values()
                for polygon in trace_outlines(plane.voxels[0])
            ],
            has_code=True,
        )
        for name, mask in masks.items()
    ]


def add_masks(dataset: Dataset, masks: Mapping[str, Volume], ct_path: Path, taken_names: Iterable[str]) -> list[str]:
    """Append `masks`, drawn on the CT at `ct_path`, as ROIs whose names differ from `taken_names`; return notices."""
    ct = find_ct_series(ct_path)
    frame_uids = {get_text(ct.frames[0].dataset, "FrameOfReferenceUID")} - {""} or get_references(dataset)[0] - {""}
    if len(frame_uids) != 1:
        raise InputError("The CT has no Frame of Reference UID, and the structure set does not state exactly one.")
    taken, named_masks = {name.casefold() for name in taken_names}, {}
    for name, mask in masks.items():
        candidates = chain([name, name + _COLLISION_SUFFIX], (f"{name}{_COLLISION_SUFFIX}{n}" for n in count(2)))
        free_name = next(candidate for candidate in candidates if candidate.casefold() not in taken)
        taken.add(free_name.casefold())
        named_masks[free_name] = mask
    _append_rois(dataset, trace_rois(named_masks, ct), frame_uids.pop(), ct)
    instances.add_mark(dataset, instances.MASKS_ADDED_MARK)
    instances.record_modification(dataset, "Automatically drawn structures added")
    has_collision = named_masks.keys() != masks.keys()
    return [f"A drawn structure whose name was in use got the suffix {_COLLISION_SUFFIX}."] * has_collision


def _append_rois(dataset: Dataset, rois: Sequence[NewRoi], frame_uid: str, ct: CtSeries | None) -> None:
    roi_items, contour_items, observations = sequences = [
        list(get_items(dataset, keyword))
        for keyword in ("StructureSetROISequence", "ROIContourSequence", "RTROIObservationsSequence")
    ]
    used_numbers = [
        int(parse_roi_number(value))
        for item in chain(*sequences)
        for keyword in ("ROINumber", "ReferencedROINumber", "ObservationNumber")
        if (value := get_bytes(item, keyword))
    ]
    for number, roi in enumerate(rois, start=max([0, *used_numbers]) + 1):
        if cause := find_text_error(dataset, "ROIName", roi.name):
            raise SourceError(repr(roi.name), cause)
        roi_items.append(
            create_item(ROINumber=number, ReferencedFrameOfReferenceUID=frame_uid, ROIGenerationAlgorithm="AUTOMATIC")
        )
        set_text(roi_items[-1], "ROIName", roi.name, dataset)
        color = [round(255 * component) for component in generate_distinct_color(number - 1)]
        contour_items.append(create_item(ReferencedROINumber=number, ROIDisplayColor=color))
        if contours := [_create_contour(points, dataset, ct) for points in roi.contours_lps_mm if len(points) >= 3]:
            contour_items[-1].ContourSequence = contours
        observations.append(
            create_item(
                ObservationNumber=number,
                ReferencedROINumber=number,
                RTROIInterpretedType=roi.interpreted_type,
                ROIInterpreter="",
            )
        )
        if roi.has_code and (code := create_fma_coding(roi.name).code):
            observations[-1].RTROIIdentificationCodeSequence = [create_code_item(code)]
    dataset.StructureSetROISequence, dataset.ROIContourSequence, dataset.RTROIObservationsSequence = sequences


def _create_contour(points_lps_mm: np.ndarray, dataset: Dataset, ct: CtSeries | None) -> Dataset:
    contour = create_item(ContourGeometricType="CLOSED_PLANAR", NumberOfContourPoints=len(points_lps_mm))
    if ct and ct.can_be_cited:
        contour.ContourImageSequence = [instances.create_frame_reference(ct.find_frame(points_lps_mm[0]))]
    data = "\\".join(map(repr, np.round(np.asarray(points_lps_mm, float), 4).ravel().tolist())).encode()
    data += b" " * (len(data) % 2)
    # A raw element in the encoding of the file is written as it is, without an object for every coordinate.
    is_implicit_vr, is_little_endian = map(bool, dataset.original_encoding)
    contour["ContourData"] = RawDataElement(
        Tag("ContourData"), "DS", len(data), data, 0, is_implicit_vr, is_little_endian
    )
    contour.set_original_encoding(is_implicit_vr, is_little_endian, "iso8859")
    return contour
