"""A new binary DICOM Segmentation, through highdicom."""

import copy
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path

import highdicom
import numpy as np
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.sr.coding import Code as PydicomCode
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, generate_uid

from .... import __version__
from ....errors import InputError
from ...atomic import write_atomically
from ...codes import ANATOMICAL_STRUCTURE, TISSUE, Code, create_segment_coding
from ...ct.series import CtSeries
from ...dicom.code_sequences import TYPE_MODIFIER_KEYWORD, create_code_item
from ...dicom.elements import create_item, find_text_error, get_numbers, get_text, translate_pydicom_errors
from ...dicom.instances import MANUFACTURER, create_frame_reference, create_study_dataset
from ...errors import SourceError
from ...grid import Volume

_ARTIFICIAL_INTELLIGENCE = PydicomCode("123110", "DCM", "Artificial Intelligence")


def write_dicom_seg(masks: Mapping[str, Volume], output_path: Path, ct: CtSeries) -> None:
    """Write `masks`, by name, on the slices of `ct` to `output_path`."""
    if not (ct.can_be_cited and get_text(ct.frames[0].dataset, "FrameOfReferenceUID")):
        raise InputError(
            "A DICOM SEG must cite its CT slices, but their UIDs are empty or repeated; write an RTSTRUCT."
        )
    for name in masks:
        if cause := find_text_error(ct.frames[0].dataset, "SegmentLabel", name):
            raise SourceError(repr(name), cause)
    planes = [ct.rasterize_slices(mask) for mask in masks.values()]
    indices = sorted({index for mask_planes in planes for index in mask_planes}) or [0]
    pixels = np.zeros((len(indices), *ct.geometry.shape, len(masks)), bool)
    for segment_index, mask_planes in enumerate(planes):
        for index, plane in mask_planes.items():
            _, rows, columns = plane.find_box(ct.create_slice_matrix(index))
            pixels[indices.index(index), rows, columns, segment_index] = plane.voxels[0]

    sources = [_create_source_image(ct, index) for index in indices]
    stream = BytesIO()
    with translate_pydicom_errors("The CT has a patient or study attribute that cannot be copied into a DICOM SEG."):
        segmentation = highdicom.seg.Segmentation(
            source_images=sources,
            pixel_array=pixels,
            segmentation_type="BINARY",
            segment_descriptions=[_describe_segment(number, name) for number, name in enumerate(masks, start=1)],
            series_instance_uid=generate_uid(None),
            series_number=1,
            sop_instance_uid=generate_uid(None),
            instance_number=1,
            manufacturer=MANUFACTURER,
            manufacturer_model_name=MANUFACTURER,
            software_versions=__version__,
            device_serial_number="0",
            series_description="Auto contours",
        )
        if "SpecificCharacterSet" in sources[0]:
            segmentation.SpecificCharacterSet = sources[0].SpecificCharacterSet
        _replace_source_references(
            segmentation, ct, dict(zip((s.SOPInstanceUID for s in sources), indices, strict=True))
        )
        segmentation.save_as(stream, enforce_file_format=True)
    write_atomically(output_path, stream.getvalue())


def _describe_segment(number: int, name: str) -> highdicom.seg.SegmentDescription:
    def convert_code(code: Code) -> PydicomCode:
        return PydicomCode(code.value, code.scheme, code.meaning)

    coding = create_segment_coding(name)
    description = highdicom.seg.SegmentDescription(
        segment_number=number,
        segment_label=name,
        segmented_property_category=convert_code(ANATOMICAL_STRUCTURE if coding.code else TISSUE),
        segmented_property_type=convert_code(coding.code or TISSUE),
        algorithm_type="AUTOMATIC",
        algorithm_identification=highdicom.AlgorithmIdentificationSequence(
            MANUFACTURER, _ARTIFICIAL_INTELLIGENCE, __version__
        ),
    )
    if coding.modifiers:
        modifiers = list(map(create_code_item, coding.modifiers))
        setattr(description.SegmentedPropertyTypeCodeSequence[0], TYPE_MODIFIER_KEYWORD, modifiers)
    return description


def _create_source_image(ct: CtSeries, index: int) -> Dataset:
    """Return slice `index` as a complete single-frame header under a temporary UID; highdicom rejects lesser ones."""
    frame = ct.frames[index]
    smallest_gap_mm = round(float(np.diff(ct.heights_mm).min()), 4)
    source = create_study_dataset(frame.dataset)
    source.update(
        create_item(
            SOPClassUID=CTImageStorage,
            SOPInstanceUID=generate_uid(None),
            Modality="CT",
            SeriesInstanceUID=get_text(frame.dataset, "SeriesInstanceUID"),
            FrameOfReferenceUID=get_text(frame.dataset, "FrameOfReferenceUID"),
            ImagePositionPatient=ct.positions_lps_mm[index].round(6).tolist(),
            ImageOrientationPatient=ct.geometry.axes[:2].ravel().round(8).tolist(),
            PixelSpacing=np.round(ct.geometry.pixel_mm[::-1], 10).tolist(),
            SliceThickness=get_numbers(
                frame.get_group("PixelMeasuresSequence"), "SliceThickness", 1, [smallest_gap_mm]
            ),
            Rows=ct.geometry.shape[0],
            Columns=ct.geometry.shape[1],
        )
    )
    source.file_meta = FileMetaDataset(create_item(TransferSyntaxUID=ExplicitVRLittleEndian))
    return source


def _replace_source_references(segmentation: Dataset, ct: CtSeries, indices_by_uid: Mapping[str, int]) -> None:
    """Replace each reference to a temporary UID by one to the instance, and the frame, that holds the slice."""

    def create_slice_reference(item: Dataset, has_frame_number: bool) -> Dataset:
        frame, reference = ct.frames[indices_by_uid[item.ReferencedSOPInstanceUID]], copy.deepcopy(item)
        reference.update(create_frame_reference(frame))
        if not has_frame_number:
            reference.pop("ReferencedFrameNumber", None)
        return reference

    for groups in segmentation.PerFrameFunctionalGroupsSequence:
        groups.DerivationImageSequence = copy.deepcopy(groups.DerivationImageSequence)  # highdicom shares items
        for derivation in groups.DerivationImageSequence:
            derivation.SourceImageSequence = [
                create_slice_reference(item, True) for item in derivation.SourceImageSequence
            ]
    series = segmentation.ReferencedSeriesSequence[0]
    for holder, keyword in ((segmentation, "SourceImageSequence"), (series, "ReferencedInstanceSequence")):
        if references := [create_slice_reference(item, False) for item in holder.get(keyword, ())]:
            setattr(holder, keyword, list({item.ReferencedSOPInstanceUID: item for item in references}.values()))
