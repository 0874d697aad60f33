"""Codes, descriptions and types follow a new name."""

import pydicom
import pytest

from contour_classifier import io
from contour_classifier.io.codes import ADDED_NOTICE, CORRECTED_NOTICE
from contour_classifier.io.terminology import TERMINOLOGY_CONTEXT, create_terminology_entry, update_terminology_entry
from support.dicom_files import (
    create_code,
    create_cylinder,
    create_rtstruct,
    create_seg,
    get_dciodvfy_errors,
    save_dataset,
)
from support.sample_sets import SAMPLE_LABELS
from support.volume_files import save_segmentation

LEFT, RIGHT = ("SCT", "7771000", "Left"), ("SCT", "24028007", "Right")
LENS = ("SCT", "78076003", "Lens")
FMA_LEFT_LUNG, FMA_RIGHT_LUNG = ("FMA", "7310", "Left lung"), ("FMA", "7309", "Lung_R")
MODIFIERS = "SegmentedPropertyTypeModifierCodeSequence"


def get_codes(item, keyword):
    return [(code.CodingSchemeDesignator, code.CodeValue, code.CodeMeaning) for code in item.get(keyword, [])]


@pytest.fixture
def rename_roi(tmp_path):
    def write_and_read(old_name, new_name, description=None, **observation):
        dataset = create_rtstruct({old_name: create_cylinder(), "outline": create_cylinder()})
        dataset.RTROIObservationsSequence[0].update(observation)
        if description:
            dataset.StructureSetROISequence[0].ROIDescription = description
        path, copy_path = save_dataset(dataset, tmp_path / "RS.dcm"), tmp_path / "copy.dcm"
        notices = io.write_renamed(path, copy_path, {"1": new_name})
        copy = pydicom.dcmread(copy_path)
        assert copy.RTROIObservationsSequence[1] == dataset.RTROIObservationsSequence[1]
        return copy.StructureSetROISequence[0], copy.RTROIObservationsSequence[0], notices

    return write_and_read


@pytest.mark.parametrize(
    ("old_name", "new_name", "code", "expected", "notice"),
    [
        ("Lung_L", "Lung_R", FMA_LEFT_LUNG, FMA_RIGHT_LUNG, CORRECTED_NOTICE),
        ("ROI_7", "Lung_R", FMA_LEFT_LUNG, FMA_RIGHT_LUNG, CORRECTED_NOTICE),
        ("Heart", "Lung_R", ("SCT", "80891009", "Heart"), FMA_RIGHT_LUNG, CORRECTED_NOTICE),
        ("Lung_L", "Lung_R", ("99LOCAL", "0815", "0815"), FMA_RIGHT_LUNG, CORRECTED_NOTICE),
        ("Lungs", "Lung_R", ("FMA", "68877", "Pair of lungs"), FMA_RIGHT_LUNG, CORRECTED_NOTICE),
        ("Lung_L", "PTV_High", FMA_LEFT_LUNG, None, CORRECTED_NOTICE),
        ("GTV", "PTV", ("99VMS_STRUCTCODE", "GTVp", "Primary Gross Tumor Volume"), None, CORRECTED_NOTICE),
        ("rt lung", "Lung_R", None, FMA_RIGHT_LUNG, ADDED_NOTICE),
        ("lt lung", "Lung_L", FMA_LEFT_LUNG, FMA_LEFT_LUNG, None),
        ("lt lung", "Lung_L", ("99LOCAL", "0815", "0815"), ("99LOCAL", "0815", "0815"), None),
        ("ctv 1", "CTV1", ("ICD-O-2", "C61.9", "Prostate gland"), ("ICD-O-2", "C61.9", "Prostate gland"), None),
    ],
)
def test_an_rtstruct_code_follows_the_name(rename_roi, old_name, new_name, code, expected, notice):
    codes = {"RTROIIdentificationCodeSequence": [create_code(*code)]} if code else {}
    _, observation, notices = rename_roi(old_name, new_name, RTROIInterpretedType="CONTROL", **codes)
    assert get_codes(observation, "RTROIIdentificationCodeSequence") == ([expected] if expected else [])
    assert notices[1:] == ([notice] if notice else [])


def test_a_side_correction_reaches_modifier_region_and_descriptions(rename_roi, tmp_path):
    roi, observation, notices = rename_roi(
        "Lens_L",
        "Lens_R",
        "Left lens, checked twice",
        ROIObservationLabel="LENS_L",
        ROIObservationDescription="drawn on MR",
        RTROIIdentificationCodeSequence=[create_code(*LENS, **{MODIFIERS: [create_code(*LEFT)]})],
        AnatomicRegionSequence=[
            create_code(
                "SCT", "363654007", "Orbit", AnatomicRegionModifierSequence=[create_code("SRT", "G-A101", "Left")]
            )
        ],
    )
    assert get_codes(observation, "RTROIIdentificationCodeSequence") == [LENS]
    assert get_codes(observation.RTROIIdentificationCodeSequence[0], MODIFIERS) == [RIGHT]
    assert get_codes(observation.AnatomicRegionSequence[0], "AnatomicRegionModifierSequence") == [RIGHT]
    assert (roi.ROIDescription, observation.ROIObservationLabel) == ("", "Lens_R")
    assert observation.ROIObservationDescription == "drawn on MR" and CORRECTED_NOTICE in notices
    assert get_dciodvfy_errors(tmp_path / "copy.dcm") <= get_dciodvfy_errors(tmp_path / "RS.dcm")


@pytest.mark.parametrize(
    ("old_name", "description", "expected"),
    [
        ("rt par", "rt par", "Parotid_R"),
        ("rt par", "smaller than the left one", "smaller than the left one"),
        ("Parotid_L", "Left parotid gland", ""),
        ("Parotid_L", "Parotid gland", "Parotid gland"),
        ("Brainstem", "Brain stem", ""),
    ],
)
def test_a_description_changes_only_if_it_repeats_or_contradicts(rename_roi, old_name, description, expected):
    assert rename_roi(old_name, "Parotid_R", description)[0].ROIDescription == expected


@pytest.mark.parametrize(
    ("old_name", "new_name", "old_type", "expected"),
    [
        ("cord", "SpinalCord", "", "ORGAN"),
        ("ptv 70", "PTV_7000", "", "PTV"),
        ("cord", "SpinalCord", "AVOIDANCE", "AVOIDANCE"),
        ("GTV", "CTV", "GTV", "CTV"),
        ("Brain", "PTV", "ORGAN", "PTV"),
        ("prostata", "Prostate", "CTV", "CTV"),
    ],
)
def test_a_blank_or_contradictory_type_is_set(rename_roi, old_name, new_name, old_type, expected):
    assert rename_roi(old_name, new_name, RTROIInterpretedType=old_type)[1].RTROIInterpretedType == expected


def test_a_set_never_gets_a_second_external(tmp_path):
    dataset = create_rtstruct({"skin": create_cylinder(), "outline": create_cylinder()})
    dataset.RTROIObservationsSequence[1].RTROIInterpretedType = "EXTERNAL"
    io.write_renamed(save_dataset(dataset, tmp_path / "RS.dcm"), tmp_path / "copy.dcm", {"1": "Body"})
    assert [item.interpreted_type for item in io.read_structure_set(tmp_path / "copy.dcm")].count("EXTERNAL") == 1


@pytest.mark.parametrize("is_modifier_nested", [True, False])
def test_seg_codes_follow_the_name(tmp_path, is_modifier_nested):
    dataset = create_seg(SAMPLE_LABELS, ["Lens_L", "rt par", "Heart"])
    lens, _, heart = dataset.SegmentSequence
    lens.SegmentedPropertyTypeCodeSequence = [create_code(*LENS)]
    (lens.SegmentedPropertyTypeCodeSequence[0] if is_modifier_nested else lens).update(
        {MODIFIERS: [create_code(*LEFT)]}
    )
    heart.SegmentedPropertyTypeCodeSequence = [create_code("SCT", "80891009", "Heart")]
    dataset.save_as(tmp_path / "SEG.dcm")
    names = {"1": "Lens_R", "2": "Parotid_R", "3": "PTV_High"}
    assert CORRECTED_NOTICE in io.write_renamed(tmp_path / "SEG.dcm", tmp_path / "copy.dcm", names)

    lens, parotid, target = segments = pydicom.dcmread(tmp_path / "copy.dcm").SegmentSequence
    assert [item.SegmentedPropertyTypeCodeSequence[0].CodeMeaning for item in segments] == [
        "Lens",
        "Parotid gland",
        "Tissue",
    ]
    assert get_codes(lens.SegmentedPropertyTypeCodeSequence[0] if is_modifier_nested else lens, MODIFIERS) == [RIGHT]
    assert get_codes(parotid.SegmentedPropertyTypeCodeSequence[0], MODIFIERS) == [RIGHT]
    assert parotid.SegmentedPropertyCategoryCodeSequence[0].CodeMeaning == "Anatomical Structure"
    assert MODIFIERS not in target.SegmentedPropertyTypeCodeSequence[0]
    assert b"Left" not in (tmp_path / "copy.dcm").read_bytes()
    assert get_dciodvfy_errors(tmp_path / "copy.dcm") <= get_dciodvfy_errors(tmp_path / "SEG.dcm")


def test_seg_nrrd_terminology_follows_the_name(tmp_path):
    entry = "Own list~SCT^123037004^Anatomical Structure~SCT^78076003^Lens~{}~Regions~^^~^^"
    tags = "Segmentation.Status:completed|TerminologyEntry:{}|Other:kept|"
    segments = [
        {"ID": "a", "Name": "Lens_L", "LabelValue": 1, "Layer": 0, "Tags": tags.format(entry.format("^".join(LEFT)))},
        {"ID": "b", "Name": "rt par", "LabelValue": 2, "Layer": 0},
    ]
    path = save_segmentation([SAMPLE_LABELS], segments, tmp_path / "set.seg.nrrd")
    notices = io.write_renamed(path, tmp_path / "copy.seg.nrrd", {"a": "Lens_R", "b": "Parotid_R"})
    lines = (tmp_path / "copy.seg.nrrd").read_bytes().partition(b"\n\n")[0].decode().splitlines()
    assert f"Segment0_Tags:={tags.format(entry.format('^'.join(RIGHT)))}" in lines
    assert f"Segment1_Tags:=TerminologyEntry:{create_terminology_entry('Parotid_R')}|" in lines
    assert set(notices) == {ADDED_NOTICE, CORRECTED_NOTICE}


def test_a_terminology_entry_of_other_anatomy_is_replaced_or_reset():
    entry = create_terminology_entry("Lung_L")
    assert entry.startswith(TERMINOLOGY_CONTEXT) and create_terminology_entry("PTV_High") is None
    assert update_terminology_entry(entry, "Heart", "Lung_L") == create_terminology_entry("Heart")
    assert update_terminology_entry(entry, "PTV_High", "Lung_L").split("~")[2:4] == ["SCT^85756007^Tissue", "^^"]
    assert update_terminology_entry("", "PTV_High", "ptv high") == ""
