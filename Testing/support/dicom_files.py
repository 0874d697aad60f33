"""Small DICOM files, built without the product's writers, and independent checkers for them."""

import copy
import re
import shutil
import subprocess
import warnings

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.fileset import FileSet

FRAME = "2.25.1"
STUDY = "2.25.2"
AXIAL = (1, 0, 0, 0, 1, 0)


def create_item(**elements):
    dataset = Dataset()
    dataset.update(elements)
    return dataset


def create_code(scheme, value, meaning, **elements):
    return create_item(CodingSchemeDesignator=scheme, CodeValue=value, CodeMeaning=meaning, **elements)


def create_circle(radius=10.0, center=(0, 0, 0), count=24):
    angle = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return np.column_stack([np.cos(angle), np.sin(angle), 0 * angle]) * radius + center


def create_cylinder(radius=10.0, center=(0, 0), heights=(0, 3, 6, 9), count=24):
    return [create_circle(radius, (*center, z), count) for z in heights]


def create_contour(points, geometric_type="CLOSED_PLANAR"):
    data = np.round(points, 4).ravel().tolist()
    return create_item(ContourGeometricType=geometric_type, NumberOfContourPoints=len(points), ContourData=data)


def create_patient(**elements):
    common = {"PatientName": "Testcase^Example", "PatientID": "ID4711", "PatientBirthDate": "19510203"}
    return create_item(**common | {"StudyInstanceUID": STUDY, "SOPInstanceUID": uid.generate_uid(None)} | elements)


def create_rtstruct(rois, **elements):
    """`rois` is a dict or pairs of name and contours; a contour is an array or a finished item."""
    common = {"SOPClassUID": uid.RTStructureSetStorage, "Modality": "RTSTRUCT", "StructureSetLabel": "Set"}
    dataset = create_patient(**common | {"SeriesInstanceUID": "2.25.3"} | elements)
    rois = list(enumerate(rois.items() if isinstance(rois, dict) else rois, start=1))
    dataset.StructureSetROISequence = [
        create_item(ROINumber=number, ROIName=name, ReferencedFrameOfReferenceUID=FRAME) for number, (name, _) in rois
    ]
    dataset.ROIContourSequence = [
        create_item(
            ReferencedROINumber=number,
            ContourSequence=[item if isinstance(item, Dataset) else create_contour(item) for item in contours],
        )
        for number, (_, contours) in rois
    ]
    dataset.RTROIObservationsSequence = [create_item(ObservationNumber=n, ReferencedROINumber=n) for n, _ in rois]
    return dataset


def set_undefined_lengths(dataset):
    """Have every sequence and item of `dataset` written with delimiters, as about half of all exports are."""
    for element in dataset.iterall():
        if element.VR == "SQ":
            element.is_undefined_length = True
            for item in element.value:
                item.is_undefined_length_sequence_item = True
    return dataset


def save_dataset(dataset, path, syntax=uid.ImplicitVRLittleEndian):
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    path.parent.mkdir(parents=True, exist_ok=True)
    pydicom.dcmwrite(path, dataset, enforce_file_format=True)
    return path


def create_ct_slices(voxels, positions, orientation=AXIAL, spacing=(1.0, 1.0), **elements):
    """Return a data set for each plane of `voxels`, in HU. `spacing` is between rows, then between columns."""
    common = {
        "SOPClassUID": uid.CTImageStorage,
        "Modality": "CT",
        "SeriesInstanceUID": uid.generate_uid(None),
        "FrameOfReferenceUID": FRAME,
        "ImageOrientationPatient": np.round(orientation, 7).tolist(),
        "PixelSpacing": list(spacing),
        "RescaleIntercept": -1024,
        "RescaleSlope": 1,
    }
    slices = []
    for plane, position in zip(voxels, positions, strict=True):
        slices.append(create_patient(**common | elements, ImagePositionPatient=np.round(position, 5).tolist()))
        slices[-1].set_pixel_data((plane + 1024).astype(np.uint16), "MONOCHROME2", 16, generate_instance_uid=False)
    return slices


def save_slices(slices, directory):
    """Write one file for each slice, named against their order, in the transfer syntax of its file meta."""
    directory.mkdir(parents=True, exist_ok=True)
    for index, dataset in enumerate(slices):
        dataset.preamble = bytes(128)
        dataset.file_meta.MediaStorageSOPClassUID = dataset.SOPClassUID
        dataset.save_as(directory / f"{dataset.SeriesInstanceUID[-6:]}-{999 - index}")
    return directory


def save_ct(directory, voxels, positions, orientation=AXIAL, spacing=(1.0, 1.0), **elements):
    return save_slices(create_ct_slices(voxels, positions, orientation, spacing, **elements), directory)


def create_enhanced_ct(slices):
    """Return `slices` as one multi-frame data set."""
    dataset = copy.deepcopy(slices[0])
    dataset.SOPClassUID = uid.EnhancedCTImageStorage

    def create_groups(source, **groups):
        for keyword in (keyword for keywords in groups.values() for keyword in keywords):
            dataset.pop(keyword, None)
        return create_item(
            **{name: [create_item(**{key: source.get(key) for key in keywords})] for name, keywords in groups.items()}
        )

    dataset.SharedFunctionalGroupsSequence = [
        create_groups(
            slices[0], PixelMeasuresSequence=["PixelSpacing"], PlaneOrientationSequence=["ImageOrientationPatient"]
        )
    ]
    dataset.PerFrameFunctionalGroupsSequence = [
        create_groups(
            source,
            PlanePositionSequence=["ImagePositionPatient"],
            PixelValueTransformationSequence=["RescaleSlope", "RescaleIntercept"],
        )
        for source in slices
    ]
    dataset.NumberOfFrames, dataset.PixelData = len(slices), b"".join(source.PixelData for source in slices)
    return dataset


def save_file_set(datasets, directory):
    """Write `datasets` as media with a DICOMDIR index."""
    file_set = FileSet()
    for number, dataset in enumerate(datasets, start=1):
        dataset.update(
            {"StudyDate": "20000101", "StudyTime": "1200", "StudyID": "1", "SeriesNumber": 1, "InstanceNumber": number}
        )
        dataset.file_meta = FileMetaDataset(create_item(TransferSyntaxUID=uid.ExplicitVRLittleEndian))
        file_set.add(dataset)
    file_set.write(directory)
    return directory


def create_seg(labels, names, segmentation_type="BINARY", ijk_to_lps_mm=None, positions=None, **options):
    """Return highdicom's SEG of `labels`: [k, j, i] with the values 1, 2, ..., or [k, j, i, segment]."""
    import highdicom

    matrix = np.diag([1, 1, 2.5, 1]) if ijk_to_lps_mm is None else ijk_to_lps_mm
    spacing = np.linalg.norm(matrix[:3, :3], axis=0)
    if positions is None:
        positions = [matrix[:3, 3] + k * matrix[:3, 2] for k in range(len(labels))]
    empty = dict.fromkeys(("PatientSex", "StudyDate", "StudyTime", "StudyID", "AccessionNumber"), "")
    slices = create_ct_slices(
        np.zeros(labels.shape[:3]),
        positions,
        (matrix[:3, :2] / spacing[:2]).T.ravel(),
        spacing[1::-1].round(6).tolist(),
        SliceThickness=round(spacing[2], 4),
        ReferringPhysicianName="",
        **empty,
    )
    tissue = highdicom.sr.CodedConcept("85756007", "SCT", "Tissue")
    descriptions = [
        highdicom.seg.SegmentDescription(number, name, tissue, tissue, "MANUAL") for number, name in enumerate(names, 1)
    ]
    identifiers = ("2.25.5", 2, uid.generate_uid(None), 1, "Test", "Test", "1", "1")
    with warnings.catch_warnings(action="ignore"):
        return highdicom.seg.Segmentation(slices, labels, segmentation_type, descriptions, *identifiers, **options)


def save_seg(path, *arguments, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    create_seg(*arguments, **options).save_as(path)
    return path


def read_roi_names(path):
    return [roi.ROIName for roi in pydicom.dcmread(path, force=True).StructureSetROISequence]


def read_raw_elements(path):
    """Return the bytes of every element at every depth, by the keywords and item indices that lead to it."""

    def walk_dataset(dataset, location):
        # All values first, since pydicom decodes Pixel Representation when it decodes any sequence.
        for tag, value in [(tag, element.value) for tag, element in sorted(dataset.items())]:
            if pydicom.datadict.dictionary_has_tag(tag) and pydicom.datadict.dictionary_VR(tag) == "SQ":
                for index, child in enumerate(dataset[tag].value):
                    yield from walk_dataset(child, (*location, pydicom.datadict.keyword_for_tag(tag), index))
            else:
                yield (*location, pydicom.datadict.keyword_for_tag(tag) or str(tag)), value or b""

    return dict(walk_dataset(pydicom.dcmread(path, force=True), ()))


def find_changed_keywords(original_path, copy_path):
    """Return the keywords of the elements that differ, leaving out Contributing Equipment."""
    before, after = read_raw_elements(original_path), read_raw_elements(copy_path)
    changed = (key for key in before.keys() | after.keys() if before.get(key) != after.get(key))
    return {key[-1] for key in changed if key[0] != "ContributingEquipmentSequence"}


def require_tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def get_dciodvfy_errors(path):
    output = subprocess.run([require_tool("dciodvfy"), path], capture_output=True, text=True, errors="replace").stderr
    return set(re.findall(r"^Error.*", output, re.MULTILINE))


def rasterize_with_plastimatch(path, output_directory, *options):
    """Return the masks by name, as plastimatch fills the contours."""
    command = [require_tool("plastimatch"), "convert", "--input", path, "--output-prefix", output_directory, *options]
    subprocess.run(command, capture_output=True, check=True)
    return {file.stem: sitk.ReadImage(file) for file in output_directory.iterdir()}
