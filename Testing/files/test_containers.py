"""Zip files, DICOMDIR media, and what a directory scan reports."""

import gzip
import os
import shutil
import zipfile

import numpy as np
import pytest
import SimpleITK as sitk
from pydicom import uid

from contour_classifier import io
from contour_classifier.errors import InputError
from contour_classifier.io import zip_index
from contour_classifier.io.ct import compute_ct_fingerprint, read_ct
from contour_classifier.io.dicom import files
from contour_classifier.io.volumes.volume_file import MAX_EXCESS_BYTES
from support.dicom_files import (
    create_ct_slices,
    create_cylinder,
    create_item,
    create_patient,
    create_rtstruct,
    save_ct,
    save_dataset,
    save_file_set,
)
from support.sample_sets import SAMPLE_LABELS, write_sample
from support.volume_files import create_scan, save_volume

POSITIONS = [(0, 0, 2.5 * k) for k in range(8)]


def create_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def assert_export_is_read(path):
    assert [structure.name for structure in io.read_structure_set(path)] == ["organ"]
    assert np.array_equal(sitk.GetArrayFromImage(read_ct(path)), create_scan())
    io.check_matches_ct(path, path)


def test_a_zipped_export_is_read_in_place(tmp_path, monkeypatch):
    save_ct(tmp_path / "export" / "patient" / "CT", create_scan(), POSITIONS)
    save_dataset(create_rtstruct({"organ": create_cylinder()}), tmp_path / "export" / "patient" / "RS.dcm")
    shutil.copytree(tmp_path / "export" / "patient", tmp_path / "export" / "__MACOSX")
    shutil.make_archive(tmp_path / "export", "zip", tmp_path / "export")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "no such directory"))
    assert_export_is_read(tmp_path / "export.zip")
    with pytest.raises(InputError, match=r"ends in \.dcm"):
        io.write_renamed(tmp_path / "export.zip", tmp_path / "renamed.zip", {"1": "Brain"})


@pytest.mark.parametrize("name", ["", "DICOMDIR"])
def test_dicomdir_media_by_root_or_index(tmp_path, name):
    datasets = [*create_ct_slices(create_scan(), POSITIONS), create_rtstruct({"organ": create_cylinder()})]
    assert_export_is_read(save_file_set(datasets, tmp_path) / name)


def test_a_zip_with_several_sets_lists_paths_that_can_be_opened(tmp_path):
    content = write_sample("rtstruct", tmp_path).read_bytes()
    path = create_zip(tmp_path / "two.ZIP", {"a\\RS.dcm": content, "/b/RS.dcm": content})
    with pytest.raises(io.AmbiguousInputError, match=r"choose one: a/RS\.dcm, b/RS\.dcm"):
        io.read_structure_set(path)
    assert len(io.read_structure_set(path / "b" / "RS.dcm")) == 3


def test_a_zipped_ct_volume_is_read(tmp_path):
    path = create_zip(tmp_path / "ct.zip", {"scan.mha": save_volume(create_scan(), tmp_path / "a.mha").read_bytes()})
    assert np.array_equal(sitk.GetArrayFromImage(read_ct(path)), create_scan())


def set_encrypted_flag(data):
    offset = data.index(b"PK\x01\x02") + 8
    return data[:offset] + b"\x01" + data[offset + 1 :]


@pytest.mark.parametrize(
    ("members", "modify", "message"),
    [
        ({"../RS.dcm": b""}, bytes, "leads outside"),
        ({"C:/RS.dcm": b""}, bytes, "leads outside"),
        ({"a/RS.dcm": b"", "a\\RS.dcm": b""}, bytes, "same path"),
        ({"RS.dcm": b"x"}, set_encrypted_flag, "encrypted"),
        ({"RS.dcm": b"x"}, lambda data: data[:-30], "cut short"),
        ({"inner.zip": b"PK"}, bytes, "inside a zip"),
        ({"zeros": bytes(3_000_000)}, bytes, "3 megabytes in the zip file, and the limit is 2"),
    ],
)
def test_a_zip_that_cannot_be_read_gets_its_cause(tmp_path, monkeypatch, members, modify, message):
    monkeypatch.setattr(zip_index, "MAX_UNPACKED_MB", 2)
    path = create_zip(tmp_path / "export.zip", members)
    path.write_bytes(modify(path.read_bytes()))
    with pytest.raises(InputError, match=message):
        io.read_structure_set(path)
    assert message in io.scan_directory(path).unprocessed[0].cause


def test_a_scan_lists_whatever_may_hold_contours_with_a_cause(tmp_path):
    rtstruct = write_sample("rtstruct", tmp_path)
    seg, zip_path = write_sample("binary_seg", tmp_path), write_sample("zipped_rtstruct", tmp_path)
    save_dataset(create_patient(SOPClassUID=uid.SurfaceSegmentationStorage, Modality="SEG"), tmp_path / "surface")
    plan = save_dataset(create_patient(SOPClassUID=uid.RTPlanStorage, Modality="RTPLAN"), tmp_path / "RP.dcm")
    for name in ("empty.dcm", "old.tar.gz", "mesh.stl", "notes.txt", "._RS.dcm"):
        (tmp_path / name).touch()
    (tmp_path / "no class").write_bytes(rtstruct.read_bytes()[:150])
    shutil.copyfile(rtstruct, tmp_path / ".hidden.dcm")
    (tmp_path / "link").symlink_to(tmp_path / "unmounted")

    scan = io.scan_directory(tmp_path)
    assert scan.sources == [(rtstruct, "rtstruct"), (seg, "dicom_seg")]
    assert (scan.subdirectories, scan.dicom_files) == ([zip_path], [plan])
    expected = {
        ".hidden.dcm": "hidden",
        "empty.dcm": "cut short",
        "link": "symbolic link",
        "mesh.stl": "surface",
        "no class": "cut short",
        "old.tar.gz": "unpack",
        "surface": "Surface Segmentation",
    }
    assert [path.name for path, _ in scan.unprocessed] == list(expected)
    assert all(expected[path.name] in cause and os.sep + "tmp" not in cause for path, cause in scan.unprocessed)


def test_an_rtstruct_without_class_uid_is_recognized_by_its_modality(tmp_path):
    create_rtstruct({"organ": create_cylinder()}, SOPClassUID="").save_as(tmp_path / "RS", implicit_vr=True)
    assert io.scan_directory(tmp_path).sources == [(tmp_path / "RS", "rtstruct")]


def test_the_ct_of_a_dicom_set_is_the_cited_series_of_its_patient_and_frame(tmp_path):
    first, second = (save_ct(tmp_path / n, create_scan(), POSITIONS, SeriesInstanceUID=f"2.25.{n}") for n in "78")
    save_ct(tmp_path / "other patient", create_scan(), POSITIONS, PatientID="other")
    save_ct(tmp_path / "other frame", create_scan(), POSITIONS, FrameOfReferenceUID="2.25.9")
    dataset = create_rtstruct({"organ": create_cylinder()})
    uncited = save_dataset(dataset, tmp_path / "uncited.dcm")
    study = create_item(RTReferencedSeriesSequence=[create_item(SeriesInstanceUID="2.25.8")])
    dataset.ReferencedFrameOfReferenceSequence = [create_item(RTReferencedStudySequence=[study])]
    cited = save_dataset(dataset, tmp_path / "cited.dcm")

    index = io.CtIndex()
    index.add_files(sorted({*tmp_path.glob("*/*")} - {*second.iterdir()}))
    assert index.find_ct(uncited, "rtstruct", tmp_path).parent == first
    index.add_files(second.iterdir())
    assert index.find_ct(uncited, "rtstruct", tmp_path) is None
    ct_path = index.find_ct(cited, "rtstruct", tmp_path)
    assert ct_path.parent == second
    fingerprint = compute_ct_fingerprint(ct_path)
    next(file for file in second.iterdir() if file != ct_path).unlink()
    assert compute_ct_fingerprint(ct_path) != fingerprint


def test_the_ct_of_a_volume_set_is_the_scan_beside_it(tmp_path):
    masks = write_sample("mask_directory", tmp_path / "case")
    save_volume(SAMPLE_LABELS.clip(0, 1), masks / "ROI_0000.nrrd")
    ct_path = save_volume(create_scan(), tmp_path / "case" / "CT.nii.gz")
    assert io.CtIndex().find_ct(masks, "mask_folder", tmp_path) == ct_path == io.find_case_ct(tmp_path / "case")
    assert io.CtIndex().find_ct(masks, "mask_folder", masks) is None

    label_map = save_volume(SAMPLE_LABELS, tmp_path / "labelsTr" / "case_1.nii.gz")
    images = [save_volume(create_scan(), tmp_path / "imagesTr" / f"case_{n}_0000.nii.gz") for n in (1, 2)]
    assert io.CtIndex().find_ct(label_map, "label_map", tmp_path) == images[0]


@pytest.mark.parametrize("writer_name", ["rtstruct", "binary_seg"])
@pytest.mark.parametrize(
    ("ct_elements", "message"),
    [
        ({"PatientID": "ID4712"}, "another patient.*Patient ID"),
        ({"PatientID": "", "PatientName": "Other^Person"}, "another patient.*Name"),
        ({"PatientBirthDate": "19990101"}, "another patient.*Birth Date"),
        ({"FrameOfReferenceUID": "2.25.9"}, "another frame of reference"),
        ({"PatientID": "", "PatientName": "TESTCASE^EXAMPLE^^", "FrameOfReferenceUID": ""}, None),
    ],
)
def test_a_set_of_another_patient_or_frame_does_not_match_a_ct(tmp_path, writer_name, ct_elements, message):
    path, ct_path = (
        write_sample(writer_name, tmp_path),
        save_ct(tmp_path / "CT", create_scan(), POSITIONS, **ct_elements),
    )
    if message is None:
        io.check_matches_ct(path, ct_path)
        return
    with pytest.raises(InputError, match=message) as caught:
        io.check_matches_ct(path, ct_path)
    assert "471" not in str(caught.value)


def test_an_unreadable_zip_in_a_directory_is_the_cause(tmp_path):
    (tmp_path / "export.zip").write_bytes(b"PK")
    with pytest.raises(InputError, match=r"export\.zip: The zip file is cut short"):
        io.read_structure_set(tmp_path)


def test_deflated_dicom_has_a_limit_on_its_inflated_size(tmp_path, monkeypatch):
    dataset = create_rtstruct({"organ": create_cylinder()}, EncapsulatedDocument=bytes(2 * 10**6))
    path = save_dataset(dataset, tmp_path / "RS.dcm", uid.DeflatedExplicitVRLittleEndian)
    assert [structure.name for structure in io.read_structure_set(path)] == ["organ"]
    monkeypatch.setattr(files, "MAX_INFLATED_MB", 1)
    for read_file in (io.read_structure_set, io.read_metadata):
        with pytest.raises(InputError, match="inflated size is 1 MB"):
            read_file(path)
    path.write_bytes(path.read_bytes()[:600])
    with pytest.raises(InputError, match="cut short"):
        io.read_structure_set(path)


@pytest.mark.parametrize("name", ["labels.nii", "labels.nrrd"])
def test_compressed_data_after_the_voxels_have_a_limit(tmp_path, name):
    contents = save_volume(SAMPLE_LABELS, tmp_path / name, compress=False).read_bytes()
    offset = contents.index(b"\n\n") + 2 if name.endswith("nrrd") else 0
    header = contents[:offset].replace(b"encoding: raw", b"encoding: gzip")
    (tmp_path / name).write_bytes(header + gzip.compress(contents[offset:] + bytes(MAX_EXCESS_BYTES + 1), 1))
    with pytest.raises(InputError, match="other data than its voxels"):
        io.read_structure_set(tmp_path / name)
