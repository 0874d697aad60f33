"""What changes in the copy of an RT Structure Set besides the ROI names."""

from collections.abc import Mapping

from pydicom.dataset import Dataset
from pydicom.uid import RTStructureSetStorage

from ...codes import NameChange, create_fma_coding
from ...dicom.code_sequences import update_codes, update_description
from ...dicom.elements import get_bytes, get_items, get_text, set_text
from ...dicom.instances import assign_new_identity, create_reference
from .reader import get_roi_items, parse_roi_number

_REVIEW_KEYWORDS = ("ReviewDate", "ReviewTime", "ReviewerName")


def update_observations(dataset: Dataset, names: Mapping[str, tuple[str, str]]) -> set[str]:
    """Make the descriptions, codes and types agree with `names`, the old and new name by ROI Number; return notices."""
    changes = {number: NameChange(*pair) for number, pair in names.items()}
    for number, item in get_roi_items(dataset).items():
        if number in changes:
            update_description(item, "ROIDescription", changes[number])
    observations = get_items(dataset, "RTROIObservationsSequence")
    has_external = any(get_text(item, "RTROIInterpretedType") == "EXTERNAL" for item in observations)
    for observation in observations:
        stored_number = get_bytes(observation, "ReferencedROINumber")
        if not (change := changes.get(parse_roi_number(stored_number)) if stored_number else None):
            continue
        for keyword in ("ROIObservationLabel", "ROIObservationDescription"):
            update_description(observation, keyword, change)
        coding = create_fma_coding(change.new_name)
        update_codes(observation, "RTROIIdentificationCodeSequence", change, coding, is_required=False)
        old_type = get_text(observation, "RTROIInterpretedType")
        new_type = change.update_interpreted_type(old_type)
        # A planning system takes the EXTERNAL ROI as the patient's outline, and accepts only one.
        if new_type != old_type and not (new_type == "EXTERNAL" and has_external):
            set_text(observation, "RTROIInterpretedType", new_type)
            has_external |= new_type == "EXTERNAL"
    return {notice for change in changes.values() for notice in change.notices}


def assign_unapproved_instance(dataset: Dataset) -> list[str]:
    """Make `dataset` a new, unapproved instance that cites the original, and return notices."""
    was_approved = get_text(dataset, "ApprovalStatus") == "APPROVED"
    if original_uid := get_text(dataset, "SOPInstanceUID"):
        dataset.PredecessorStructureSetSequence = [create_reference(RTStructureSetStorage, original_uid)]
    assign_new_identity(dataset, "StructureSet")
    set_text(dataset, "ApprovalStatus", "UNAPPROVED")
    for keyword in _REVIEW_KEYWORDS:
        dataset.pop(keyword, None)
    notices = ["The copy is a new structure set: plans and doses still cite the original."]
    return notices + ["The original was approved; the copy is UNAPPROVED."] * was_approved
