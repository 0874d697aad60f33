"""Reports, and renamed copies of the RTSTRUCT that a node came from."""

import csv
import json

import numpy as np
import pytest
import slicer

from contour_classifier.errors import InputError
from contour_classifier.io.formats.rtstruct import read_rois
from contour_classifier.scene.labelmap import LABELMAP
from contour_classifier.scene.polydata import CONTOURS
from contour_classifier.scene.rtstruct import ROI_NUMBER_TAG
from contour_classifier.scene.segments import get_segment_names, get_segments
from contour_classifier.ui import controls
from support.dicom_files import create_rtstruct, read_roi_names, save_dataset
from support.slicer_scenes import (
    SOURCES,
    create_contours_node,
    create_phantom_node,
    erase_one_voxel,
    get_phantom_rois,
    get_scalars,
    get_segment,
    get_segment_id,
    register_dicom_file,
    set_parent_transform,
)
from support.slicer_user import get_status_text, press_button, process_events

pytestmark = pytest.mark.usefixtures("stub_predictions")
ROIS = get_phantom_rois(10)


@pytest.fixture
def source(tmp_path):
    return save_dataset(create_rtstruct(ROIS), tmp_path / "RS.dcm")


@pytest.fixture
def renamed(logic):
    node = create_contours_node(ROIS)
    logic.apply(node, logic.classify(node))
    return node


def patch_dialogs(monkeypatch, input_path, output_path):
    monkeypatch.setattr(controls, "select_input_file", lambda *arguments: str(input_path))
    monkeypatch.setattr(controls, "select_output_file", lambda *arguments: str(output_path))


@pytest.mark.parametrize("in_database", [True, False])
def test_the_button_saves_a_copy_with_the_scenes_names(panel, renamed, source, tmp_path, monkeypatch, in_database):
    if in_database:
        register_dicom_file(renamed, source, monkeypatch)
    patch_dialogs(monkeypatch, "" if in_database else source, tmp_path / "copy.dcm")
    set_parent_transform(renamed, np.diag([-1, -1, 1, 1]))
    get_segment(renamed, "Brain").SetName("Brain^edited")
    original = source.read_bytes()
    process_events()
    press_button(panel.names, panel.names.copy_button)
    assert get_status_text(panel.names).startswith("Saved copy.dcm.")
    assert read_roi_names(tmp_path / "copy.dcm") == list(get_segment_names(renamed).values())
    assert source.read_bytes() == original


def test_another_patients_file_is_refused(logic, renamed, tmp_path):
    mirrored = {name: [contour * (-1, 1, 1) for contour in contours] for name, contours in ROIS.items()}
    with pytest.raises(InputError, match="not the imported file"):
        logic.save_renamed_rtstruct(
            renamed, tmp_path / "copy.dcm", save_dataset(create_rtstruct(mirrored), tmp_path / "other.dcm")
        )
    assert not (tmp_path / "copy.dcm").exists()


def create_converted_node(source_representation):
    """The phantom as SlicerRT imports it, after its contours were converted to `source_representation`."""
    node = create_phantom_node(source_representation, 10)
    for number, segment in enumerate(get_segments(node).values(), 1):
        segment.SetTag(ROI_NUMBER_TAG, str(number))
    get_segment(node, "lt par").SetName("Parotid_L")
    return node


@pytest.mark.parametrize("source_representation", SOURCES)
def test_a_conversion_is_not_taken_for_an_edit(logic, source, tmp_path, source_representation):
    notices = logic.save_renamed_rtstruct(create_converted_node(source_representation), tmp_path / "copy.dcm", source)
    assert "Parotid_L" in read_roi_names(tmp_path / "copy.dcm")
    assert any("the file's contours" in notice for notice in notices) == (source_representation != CONTOURS)


def test_real_exports_are_not_taken_for_edited_after_rounding_to_single_precision(logic, real_data, tmp_path):
    for export in ("phantom-monaco", "schwannoma-gammaplan"):
        (path,) = (real_data / "rtstruct" / export).glob("RS*.dcm")
        rois = [roi for roi in read_rois(path) if roi.contours_lps_mm]
        node = create_contours_node({f"z{roi.id}": roi.contours_lps_mm for roi in rois})
        for roi, segment in zip(rois, get_segments(node).values(), strict=True):
            segment.SetTag(ROI_NUMBER_TAG, roi.id)
        logic.save_renamed_rtstruct(node, tmp_path / f"{export}.dcm", path)
        assert set(get_segment_names(node).values()) <= set(read_roi_names(tmp_path / f"{export}.dcm"))


def test_edited_and_added_segments_are_refused_by_name(logic, source, tmp_path):
    node, segmentations = create_converted_node(LABELMAP), slicer.vtkSlicerSegmentationsModuleLogic
    erase_one_voxel(get_segment(node, "cord"))
    segmentations.SetSegmentStatus(get_segment(node, "cord"), segmentations.InProgress)  # as Segment Editor does
    brain = get_segment(node, "BRAIN")  # a script sets no status; the hole leaves the bounding box unchanged
    voxels = get_scalars(brain).reshape(brain.GetRepresentation(LABELMAP).GetDimensions()[::-1])
    k, j, i = np.argwhere(voxels == brain.GetLabelValue()).mean(axis=0).astype(int)
    voxels[k : k + 8, j - 10 : j + 10, i - 10 : i + 10] = 0
    added = slicer.vtkSegment()
    added.DeepCopy(get_segment(node, "PTV70"))
    added.SetName("Boost")
    node.GetSegmentation().AddSegment(added)
    with pytest.raises(InputError, match="contours of “BRAIN”, “cord”, “Boost”:"):
        logic.save_renamed_rtstruct(node, tmp_path / "copy.dcm", source)
    assert not (tmp_path / "copy.dcm").exists()


def test_contours_that_a_hardened_transform_moved_are_refused(logic, source, tmp_path):
    node = create_contours_node(ROIS | {"cord": [contour + (1, 0, 0) for contour in ROIS["cord"]]})
    get_segment(node, "lt par").SetName("Parotid_L")
    with pytest.raises(InputError, match="contours of “cord”:"):
        logic.save_renamed_rtstruct(node, tmp_path / "copy.dcm", source)


def test_a_removed_segment_stays_in_the_copy_with_a_notice(logic, renamed, source, tmp_path):
    renamed.RemoveSegment(get_segment_id(renamed, "Parotid_L"))
    assert "“lt par”" in " ".join(logic.save_renamed_rtstruct(renamed, tmp_path / "copy.dcm", source))
    assert "lt par" in read_roi_names(tmp_path / "copy.dcm")


def test_names_that_the_file_cannot_hold_are_refused_by_name(logic, renamed, source, tmp_path):
    get_segment(renamed, "Parotid_L").SetName("Parotid\\L")
    get_segment(renamed, "SpinalCord").SetName("Rückenmark")
    with pytest.raises(InputError) as error:
        logic.save_renamed_rtstruct(renamed, tmp_path / "copy.dcm", source)
    assert "“Parotid\\L”" in str(error.value)
    assert "“Rückenmark”" in str(error.value)
    assert not (tmp_path / "copy.dcm").exists()


@pytest.mark.parametrize(
    ("character_set", "encoding", "names"),
    [("ISO_IR 100", "latin-1", ("Rückenmark", "Körper")), ("ISO_IR 144", "iso8859-5", ("Мозг", "Тело"))],
)
def test_an_undecoded_name_is_kept_unless_it_was_changed(logic, tmp_path, character_set, encoding, names):
    rois = dict(zip(names, (ROIS["cord"], ROIS["BODY"]), strict=True))
    source = save_dataset(create_rtstruct(rois, SpecificCharacterSet=character_set), tmp_path / "RS.dcm")
    node = create_contours_node(rois, encoding)
    get_segment(node, names[1].encode(encoding)).SetName("Body")
    logic.save_renamed_rtstruct(node, tmp_path / "copy.dcm", source)
    assert read_roi_names(tmp_path / "copy.dcm") == [names[0], "Body"]


def test_the_interpreted_type_comes_from_the_file_in_the_dicom_database(logic, tmp_path, monkeypatch):
    dataset, node = create_rtstruct(ROIS), create_contours_node(ROIS)
    dataset.RTROIObservationsSequence[1].RTROIInterpretedType = "GTV"
    register_dicom_file(node, save_dataset(dataset, tmp_path / "RS.dcm"), monkeypatch)
    assert [entry.structure.interpreted_type for entry in logic.classify(node)][:3] == ["", "GTV", ""]
    (tmp_path / "RS.dcm").write_text("not DICOM")
    assert not any(entry.structure.interpreted_type for entry in logic.classify(node))


def test_the_source_is_never_replaced(logic, renamed, source):
    with pytest.raises(InputError, match="replace an input"):
        logic.save_renamed_rtstruct(renamed, source, source, overwrite=True)


def test_an_empty_roi_that_was_not_imported_keeps_its_name(logic, renamed, tmp_path):
    source = save_dataset(create_rtstruct(ROIS | {"Parotid_L": []}), tmp_path / "RS.dcm")
    notices = logic.save_renamed_rtstruct(renamed, tmp_path / "copy.dcm", source)
    assert {"Parotid_L", "Parotid_L^2"} <= set(read_roi_names(tmp_path / "copy.dcm"))
    assert "Parotid_L^2" in notices[0]


def test_a_copy_needs_an_import_and_a_new_name(logic, source, tmp_path):
    for node, cause in (
        (create_phantom_node(count=2), "not imported"),
        (create_contours_node(ROIS), "apply new names first"),
    ):
        with pytest.raises(InputError, match=cause):
            logic.save_renamed_rtstruct(node, tmp_path / "copy.dcm", source)


def test_a_report_is_no_more_readable_than_the_imported_file(panel, renamed, source, tmp_path, monkeypatch):
    source.chmod(0o600)
    register_dicom_file(renamed, source, monkeypatch)
    patch_dialogs(monkeypatch, "", tmp_path / "report.csv")
    press_button(panel.names, panel.names.classify_button)
    press_button(panel.names, panel.names.report_button)
    assert (tmp_path / "report.csv").stat().st_mode & 0o077 == 0


def test_reports_are_saved_as_csv_without_formulas_and_as_json(panel, logic, tmp_path, monkeypatch):
    get_segment(create_phantom_node(count=10), "lt par").SetName("=1+1")
    press_button(panel.names, panel.names.classify_button)
    patch_dialogs(monkeypatch, "", tmp_path / "report.csv")
    press_button(panel.names, panel.names.report_button)
    rows = csv.DictReader((tmp_path / "report.csv").read_text("utf-8-sig").splitlines())
    assert {row["name"]: (row["organ"], row["is_compliant"]) for row in rows}["'=1+1"] == ("Parotid_L", "no")

    result = panel.names.review.result
    logic.save_report(result, tmp_path / "report.json")
    assert json.loads((tmp_path / "report.json").read_text()) == result.to_dict()
    with pytest.raises(InputError, match="exists already"):
        logic.save_report(result, tmp_path / "report.json")
