"""The identity of new DICOM instances, and of modified copies."""

from datetime import datetime
from pathlib import Path

from pydicom.dataset import Dataset
from pydicom.uid import generate_uid

from ... import __version__
from .elements import create_item, get_items, get_lossless_text, get_max_length, get_text, set_text
from .files import get_sop_class, read_header
from .frames import Frame, count_frames

MANUFACTURER = "ContourClassifier"
RENAMED_MARK = " TG263"
MASKS_ADDED_MARK = " AUTO"

_MARKED_KEYWORDS = ("SeriesDescription", "StructureSetLabel", "StructureSetName")
_SIGNATURE_KEYWORDS = ("DigitalSignaturesSequence", "MACParametersSequence")
_REQUIRED_STUDY_KEYWORDS = (
    "PatientName",
    "PatientID",
    "PatientBirthDate",
    "PatientSex",
    "StudyDate",
    "StudyTime",
    "StudyID",
    "AccessionNumber",
    "ReferringPhysicianName",
    "PositionReferenceIndicator",
)
_OPTIONAL_STUDY_KEYWORDS = ("SpecificCharacterSet", "IssuerOfPatientID", "StudyDescription")


def create_study_dataset(image: Dataset) -> Dataset:
    """Return a data set, in implicit VR, with the patient, study and character set of `image`, which may be empty."""
    dataset = create_item(
        StudyInstanceUID=get_text(image, "StudyInstanceUID") or generate_uid(None),
        **dict.fromkeys(_REQUIRED_STUDY_KEYWORDS, ""),
    )
    for keyword in _REQUIRED_STUDY_KEYWORDS + _OPTIONAL_STUDY_KEYWORDS:
        if keyword in image:
            dataset[keyword] = image.get_item(keyword)
    # With the character set of `image` as its original one, pydicom writes the patient's name as the same bytes.
    dataset.set_original_encoding(True, True, image.original_character_set or "iso8859")
    return dataset


def create_reference(sop_class: str, sop_instance: str) -> Dataset:
    """Return a sequence item that refers to an instance."""
    return create_item(ReferencedSOPClassUID=sop_class, ReferencedSOPInstanceUID=sop_instance)


def create_frame_reference(frame: Frame) -> Dataset:
    """Return a sequence item that refers to the image of `frame` and, in a multi-frame image, to the frame."""
    reference = create_reference(get_sop_class(frame.dataset), get_text(frame.dataset, "SOPInstanceUID"))
    if count_frames(frame.dataset) > 1:
        reference.ReferencedFrameNumber = frame.index + 1
    return reference


def assign_new_identity(dataset: Dataset, timestamp_prefix: str) -> None:
    """Give `dataset` new instance and series UIDs, and set the date and time of creation and of `timestamp_prefix`."""
    now = datetime.now()
    dataset.update(create_item(SOPInstanceUID=generate_uid(None), SeriesInstanceUID=generate_uid(None)))
    for prefix in ("InstanceCreation", timestamp_prefix):
        dataset.update(create_item(**{f"{prefix}Date": f"{now:%Y%m%d}", f"{prefix}Time": f"{now:%H%M%S}"}))


def record_modification(dataset: Dataset, description: str) -> None:
    """Add this program to the Contributing Equipment of `dataset`, and remove signatures, which no longer hold."""
    purpose = create_item(CodeValue="109103", CodingSchemeDesignator="DCM", CodeMeaning="Modifying Equipment")
    equipment = create_item(
        Manufacturer=MANUFACTURER,
        ManufacturerModelName=MANUFACTURER,
        SoftwareVersions=__version__,
        ContributionDateTime=f"{datetime.now():%Y%m%d%H%M%S}",
        ContributionDescription=description,
        PurposeOfReferenceCodeSequence=[purpose],
    )
    dataset.ContributingEquipmentSequence = [*get_items(dataset, "ContributingEquipmentSequence"), equipment]
    for keyword in _SIGNATURE_KEYWORDS:
        dataset.pop(keyword, None)


def add_mark(dataset: Dataset, mark: str) -> None:
    """Append `mark` to what DICOM browsers list: always to Series Description, and to the labels that have room."""
    for keyword in _MARKED_KEYWORDS:
        text, max_length = get_lossless_text(dataset, keyword), get_max_length(keyword) - len(mark)
        if mark not in f" {text}" and (keyword == "SeriesDescription" or 0 < len(text) <= max_length):
            set_text(dataset, keyword, text[:max_length] + mark if text else mark.strip())


def remove_mark(dataset: Dataset, mark: str) -> None:
    """Remove what `add_mark` appended."""
    for keyword in _MARKED_KEYWORDS:
        if mark in (text := f" {get_lossless_text(dataset, keyword)}"):
            set_text(dataset, keyword, text.replace(mark, "")[1:])


def is_own_output(path: Path) -> bool:
    """Return whether this program created the DICOM file at `path`, or was the last to modify it."""
    header = read_header(path, 0x0018A001)
    equipment = [header, *get_items(header, "ContributingEquipmentSequence")]
    return get_text(equipment[-1], "Manufacturer") == MANUFACTURER or get_text(header, "Manufacturer") == MANUFACTURER
