import numpy as np
import pytest
import SimpleITK as sitk

from contour_classifier.batch import gland_check
from contour_classifier.io import read_structure_set, write_masks
from support.archives import edit_rows, read_rows, save_head
from support.dicom_files import read_roi_names, save_ct
from support.glands import create_neck_ct, create_neck_masks, install_threshold_model


@pytest.fixture
def neck_project(project, monkeypatch):
    """An RTSTRUCT with one truncated parotid, a mask directory, and a set without a CT."""
    install_threshold_model(monkeypatch, member_count=3)
    monkeypatch.setattr(gland_check, "compute_model_checksum", lambda: "thresholds")
    archive, ct, masks = project.archive, create_neck_ct(), create_neck_masks()
    positions = [ct.TransformIndexToPhysicalPoint((0, 0, k)) for k in range(ct.GetDepth())]
    save_ct(archive / "images" / "1", sitk.GetArrayFromImage(ct), np.array(positions), spacing=(2, 2))
    truncated = masks["Parotid_R"][:, :, :]
    truncated[:, :, 32:] = 0
    rois = {"left parotid": masks["Parotid_L"], "right parotid": truncated}
    write_masks(rois, archive / "sets" / "RS.dcm", archive / "images")
    save_head(archive / "no ct.dcm", PatientID="other")
    (archive / "nifti").mkdir()
    sitk.WriteImage(ct, archive / "nifti" / "ct.nii.gz")
    write_masks({"Parotid_L": masks["Parotid_L"]}, archive / "nifti" / "masks", archive / "images")
    return project


def test_each_gland_has_one_row_and_its_files_are_kept(neck_project):
    summary = neck_project.curate(glands=True)
    assert summary.ok and "No glands were drawn" in str(summary)
    rows = {(row["path"], row["name"]): row for row in read_rows(summary.gland_table)}
    assert len(rows) == len(read_rows(summary.gland_table)) == 8
    assert [key for key, row in rows.items() if row["compared_with"]] == [
        ("nifti/masks", "Parotid_L"),
        ("sets/RS.dcm", "Parotid_L"),
        ("sets/RS.dcm", "Parotid_R"),
    ]
    left, right = rows["sets/RS.dcm", "Parotid_L"], rows["sets/RS.dcm", "Parotid_R"]
    assert float(left["dice"]) > 0.85 and (left["flagged"], right["flagged"]) == ("False", "True")
    assert float(right["existing_volume_cc"]) < 0.6 * float(right["volume_cc"])
    png_prefix = "iVBORw0KGgo"
    assert summary.report.read_text("utf-8").count(png_prefix) == 1

    drawn_path = neck_project.output / "sets" / "RS.dcm_drawn_glands.seg.nrrd"
    assert {structure.name for structure in read_structure_set(drawn_path)} == {name for _, name in rows}
    modification_time = drawn_path.stat().st_mtime_ns
    summary.gland_table.write_text("notes")
    for glands in (False, True):
        again = neck_project.curate(glands=glands)
        assert again.up_to_date == 3 and drawn_path.stat().st_mtime_ns == modification_time
    assert (summary.gland_table.read_text(), again.gland_table.name) == ("notes", "glands-2.csv")

    drawn_path.write_text("edited")
    summary = neck_project.curate(glands=True)
    assert [path for path, _ in summary.failures] == ["sets/RS.dcm"] and drawn_path.read_text() == "edited"


def test_glands_are_added_to_a_second_copy_that_follows_decisions(neck_project, tmp_path):
    cells = {"left parotid": {"new_name": "Parotid_L^Old"}, "right parotid": {"accept": "no"}}
    table = edit_rows(neck_project.curate(add_glands=True).table, tmp_path / "table.csv", cells)
    assert neck_project.curate(glands=True, decisions=table).ok
    own_names = ["Parotid_L^Old", "right parotid"]
    assert read_roi_names(neck_project.output / "sets" / "RS.dcm") == own_names
    [path] = neck_project.output.rglob("*_with_drawn_glands.dcm")
    assert read_roi_names(path) == [*own_names, *create_neck_masks()]
