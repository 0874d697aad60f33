import json
import sys

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from PIL import Image

from contour_classifier.cli import main
from contour_classifier.glands import GLANDS
from contour_classifier.glands.metrics import compute_dice
from contour_classifier.io import read_masks_on_grid, read_structure_set, write_masks
from support.dicom_files import get_dciodvfy_errors, rasterize_with_plastimatch, save_ct
from support.glands import create_neck_ct, create_neck_masks, install_threshold_model


@pytest.fixture
def run(monkeypatch, capsys):
    install_threshold_model(monkeypatch)

    def run_segment(*arguments):
        monkeypatch.setattr(sys, "argv", ["contour-classifier", "segment", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, capsys.readouterr().out

    return run_segment


@pytest.fixture
def ct(tmp_path):
    sitk.WriteImage(create_neck_ct(), tmp_path / "ct.nii.gz")
    return tmp_path / "ct.nii.gz"


@pytest.fixture
def series(tmp_path):
    image = create_neck_ct()
    positions = [image.TransformIndexToPhysicalPoint((0, 0, k)) for k in range(image.GetDepth())]
    return save_ct(tmp_path / "CT", sitk.GetArrayFromImage(image), positions, spacing=(2.0, 2.0))


@pytest.fixture
def rtstruct(series, tmp_path):
    """A clinic's set whose parotids have each other's names."""
    masks = create_neck_masks()
    write_masks({"Parotid_L": masks["Parotid_R"], "rt parotid": masks["Parotid_L"]}, tmp_path / "clinic.dcm", series)
    return tmp_path / "clinic.dcm"


@pytest.mark.parametrize("out", ["glands.seg.nrrd", "masks"])
def test_the_glands_are_written_with_tg263_names(run, ct, tmp_path, out):
    status, printed = run(ct, "-o", tmp_path / out, "--votes", tmp_path / "votes.nrrd")
    assert not status
    assert "4 of 4 glands drawn" in printed
    assert {structure.name for structure in read_structure_set(tmp_path / out)} == set(GLANDS)
    assert sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "votes.nrrd")).max() == 11


def test_an_rtstruct_is_valid_and_reads_back_in_plastimatch(run, series, tmp_path):
    assert not run(series, "-o", tmp_path / "RS.dcm")[0]
    assert get_dciodvfy_errors(tmp_path / "RS.dcm") == set()
    masks = rasterize_with_plastimatch(tmp_path / "RS.dcm", tmp_path / "read", "--referenced-ct", series)
    assert min(compute_dice(masks[name], truth) for name, truth in create_neck_masks().items()) > 0.88


def test_the_cutoff_changes_the_masks(run, ct, tmp_path):
    sizes = []
    for cutoff in (1, 11):
        run(ct, "-o", tmp_path / str(cutoff), "--cutoff", cutoff)
        sizes.append(np.sum(sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / str(cutoff) / "Parotid_L.nrrd"))))
    assert sizes[0] > sizes[1] > 0


def test_existing_contours_are_checked_and_left_alone(run, ct, tmp_path):
    masks, clinic = create_neck_masks(), tmp_path / "clinic.seg.nrrd"
    write_masks(
        {"lt parotid": masks["Parotid_L"], "rt parotid": sitk.BinaryErode(masks["Parotid_R"], [3] * 3)}, clinic, ct
    )
    before = clinic.read_bytes()
    existing = json.loads(run(ct, "--check", clinic, "--json")[1])["existing"]
    assert [(each["structure"], each["outlier"]) for each in existing] == [("lt parotid", False), ("rt parotid", True)]
    assert "OUTLIER" in run(ct, "--check", clinic)[1]
    assert "exists already" in run(ct, "-o", clinic)[0]
    assert "replace an input" in run(ct, "--check", clinic, "-o", clinic, "--overwrite")[0]
    assert clinic.read_bytes() == before


def test_swapped_parotids_are_reported_with_volumes_and_a_picture(run, series, rtstruct, tmp_path):
    existing = json.loads(run(series, "--check", rtstruct, "--picture", tmp_path / "check.png", "--json")[1])[
        "existing"
    ]
    assert [(each["structure"], each["name"], each["side_swapped"], each["outlier"]) for each in existing] == [
        ("Parotid_L", "Parotid_R", True, True),
        ("rt parotid", "Parotid_L", True, True),
    ]
    assert existing[0]["existing_volume_cc"] == pytest.approx(existing[0]["drawn_volume_cc"], rel=0.1)
    assert Image.open(tmp_path / "check.png").size == (512, 256)


@pytest.mark.parametrize("option", ["--check", "--add-to"])
@pytest.mark.parametrize(
    ("keyword", "cause"), [("PatientID", "another patient"), ("FrameOfReferenceUID", "another frame")]
)
def test_set_of_another_scan_is_refused(run, series, rtstruct, tmp_path, option, keyword, cause):
    dataset = pydicom.dcmread(rtstruct)
    for element in dataset.iterall():
        if element.keyword.endswith(keyword):
            element.value = "1.2.3"
    dataset.save_as(rtstruct)
    assert cause in run(series, option, rtstruct, "-o", tmp_path / "out.dcm")[0]
    assert not (tmp_path / "out.dcm").exists()


def test_glands_are_added_to_a_copy_of_an_rtstruct(run, series, rtstruct, tmp_path):
    original = rtstruct.read_bytes()
    assert not run(series, "--add-to", rtstruct, "-o", tmp_path / "copy.dcm")[0]
    copy = read_structure_set(tmp_path / "copy.dcm")
    assert [each.name for each in copy] == ["Parotid_L", "rt parotid", "Parotid_L^auto", *list(GLANDS)[1:]]
    added_id = list(copy)[2].id
    added = read_masks_on_grid(tmp_path / "copy.dcm", [added_id], create_neck_ct())[added_id]
    assert compute_dice(added, create_neck_masks()["Parotid_L"]) > 0.88
    assert "replace an input" in run(series, "--add-to", rtstruct, "-o", rtstruct, "--overwrite")[0]
    assert rtstruct.read_bytes() == original


def test_failures_give_one_sentence_and_write_nothing(run, ct, tmp_path):
    out = tmp_path / "out.seg.nrrd"
    sitk.WriteImage(create_neck_ct(without=GLANDS), tmp_path / "leg.nrrd")
    assert "No upper neck" in run(tmp_path / "leg.nrrd", "-o", out)[0]
    assert "between 1 and 11" in run(ct, "-o", out, "--cutoff", 12)[0]
    assert "of their own" in run(ct, "-o", out, "--votes", out)[0]
    assert "replace an input" in run(ct, "-o", ct)[0]
    assert "--check" in run(ct, "--picture", tmp_path / "check.png")[0]
    assert ".dcm" in run(ct, "--add-to", ct, "-o", out)[0]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["ct.nii.gz", "leg.nrrd"]
