"""An output directory belongs to its sources, and accounts for every copy and every input."""

import os
import shutil
import stat
import zipfile
from pathlib import Path

import pydicom
import pytest

from contour_classifier.batch import curate_archive, reverse_archive
from support.archives import HEAD, edit_rows, read_contents, read_copies, read_rows, save_head
from support.dicom_files import read_roi_names, save_file_set
from support.volume_files import create_box, save_volume

BOX = create_box((1, 1, 1), (6, 9, 9))


def get_statuses(summary):
    return {row["path"]: row["status"] for row in read_rows(summary.table) if not row["id"]}


@pytest.mark.parametrize("is_at_same_location", [False, True])
@pytest.mark.parametrize("dry_run", [False, True])
def test_another_patient_never_replaces_a_copy(project, tmp_path, is_at_same_location, dry_run):
    save_head(project.archive / "001" / "RS.dcm", PatientID="A")
    save_volume(BOX, project.archive / "002" / "mask.nrrd")
    project.curate()
    copies = read_copies(project.output)
    second = project.archive if is_at_same_location else tmp_path / "second"
    save_head(second / "001" / "RS.dcm", PatientID="B")
    save_volume(BOX, second / "002" / "mask.nrrd", origin=(40.0, 5.0, 100.0))
    summary = curate_archive(second, project.output, dry_run=dry_run)
    assert read_copies(project.output) == copies
    assert all("another source" in cause for _, cause in summary.failures)
    assert len(summary.failures) == len(summary.retained_copies) == 2


@pytest.mark.parametrize("is_moved", [False, True])
@pytest.mark.parametrize(
    ("header", "shift_mm"),
    [
        ({"PatientName": "", "PatientID": "", "PatientBirthDate": ""}, 2),
        ({"PatientName": "Anonymous", "PatientID": "0"}, 30),
    ],
)
def test_similar_anatomy_with_an_equal_header_is_another_source(project, tmp_path, header, shift_mm, is_moved):
    save_head(project.archive / "RS.dcm", **header)
    save_volume(BOX, project.archive / "masks" / "mask.nrrd")
    project.curate()
    copies = read_copies(project.output)
    archive = project.archive.rename(tmp_path / "second") if is_moved else project.archive
    save_head(archive / "RS.dcm", shifts_mm=dict.fromkeys(HEAD, shift_mm), **header)
    save_volume(create_box((1, 2, 1), (6, 10, 9)), archive / "masks" / "mask.nrrd")
    assert len(curate_archive(archive, project.output).failures) == 2
    assert read_copies(project.output) == copies


def test_an_interrupted_replacement_keeps_the_old_copy_and_resumes(project, tmp_path, monkeypatch):
    save_head(project.archive / "RS.dcm")
    save_volume(BOX, project.archive / "masks" / "wax.nrrd")
    cells = {"wax": {"new_name": "zWax"}, "lt par": {"accept": "no"}}
    table = edit_rows(project.curate().table, tmp_path / "decisions.csv", cells)
    copies, replace_path = read_copies(project.output), Path.replace

    def replace_unless_copy(path, target):
        if target in (project.output / "RS.dcm", project.output / "masks" / "zWax.nrrd"):
            raise PermissionError
        return replace_path(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace_unless_copy)
        summary = project.curate(decisions=table)
    assert len(summary.failures) == 2 and read_copies(project.output) == copies
    assert reverse_archive(project.output, tmp_path / "restored", summary.audit_log).written == 2
    assert project.curate().written == 2
    assert read_copies(project.output).keys() == {"RS.dcm", "masks/zWax.nrrd"}
    assert "lt par" in read_roi_names(project.output / "RS.dcm")


def test_a_file_that_differs_from_a_copy_only_in_letter_case_is_not_replaced(project, tmp_path):
    save_volume(BOX, project.archive / "masks" / "zwax.nrrd")
    table = edit_rows(project.curate().table, tmp_path / "decisions.csv", {"zwax": {"new_name": "zWAX"}})
    path = project.output / "masks" / "zWAX.nrrd"
    path.write_text("notes")
    assert not project.curate(decisions=table).ok and path.read_text() == "notes"
    path.unlink()
    assert project.curate(decisions=table).ok and read_copies(project.output).keys() == {"masks/zWAX.nrrd"}


def test_dicomdir_media_are_curated_and_reversed(project, tmp_path):
    save_file_set([pydicom.dcmread(save_head(tmp_path / "RS.dcm"), force=True)], project.archive / "disc")
    summary = project.curate()
    [path] = read_copies(project.output)
    assert (summary.sets, summary.failures, summary.skipped) == (1, [], [])
    assert "Parotid_L" in read_roi_names(project.output / path)
    assert reverse_archive(project.output, tmp_path / "restored", summary.audit_log).ok
    assert read_roi_names(tmp_path / "restored" / path) == list(HEAD)


def test_a_second_archive_of_the_same_patient_is_another_source(project, tmp_path):
    save_head(project.archive / "RS.dcm")
    project.curate()
    save_head(tmp_path / "second observer" / "RS.dcm", shifts_mm={"lt par": 2})
    assert not curate_archive(tmp_path / "second observer", project.output).ok
    (project.output / "RS.dcm").unlink()
    assert curate_archive(tmp_path / "second observer", project.output).written == 1


def test_a_moved_archive_and_a_moved_output_resume(project, tmp_path):
    for name in ("same", "edited"):
        save_head(project.archive / name)
    save_volume(BOX, project.archive / "masks" / "mask.nrrd")
    project.curate()
    moved, output = project.archive.rename(tmp_path / "moved"), project.output.rename(tmp_path / "moved output")
    project.archive.mkdir()
    save_head(moved / "edited", {"bolus": "zWire"})
    save_volume(create_box((1, 1, 1), (6, 12, 9)), moved / "masks" / "mask.nrrd")
    summary = curate_archive(moved, output)
    assert (summary.failures, summary.written, summary.up_to_date) == ([], 2, 1)
    assert "zWire" in read_roi_names(output / "edited")


def test_a_copy_without_a_source_is_kept_and_listed(project):
    for name in ("gone", "damaged", "deleted too"):
        save_head(project.archive / name)
    project.curate()
    (project.output / "deleted too").unlink()
    copies = read_copies(project.output)
    for name in ("gone", "deleted too"):
        (project.archive / name).unlink()
    os.truncate(project.archive / "damaged", 5000)
    summary = project.curate()
    assert read_copies(project.output) == copies
    assert get_statuses(summary) == {"gone": "source missing", "damaged": "failed, copy retained"}
    assert "2 earlier copies retained" in str(summary)
    (project.archive / "damaged").unlink()
    summary = project.curate()
    assert summary.ok and len(summary.retained_copies) == 2


def test_whatever_may_hold_contours_is_processed_or_listed(project, tmp_path):
    with zipfile.ZipFile(project.archive.mkdir() or project.archive / "export.zip", "w") as zip_file:
        zip_file.write(save_head(tmp_path / "RS.dcm"), "patient/RS.dcm")
    (project.archive / "cut.zip").write_bytes((project.archive / "export.zip").read_bytes()[:1000])
    (project.archive / "export.7z").write_bytes(b"7z\xbc\xaf\x27\x1c")
    (project.archive / "link").symlink_to(tmp_path / "unmounted")
    (project.archive / "loop").symlink_to(project.archive)
    (project.archive / "earlier" / ".contour-classifier").mkdir(parents=True)
    save_head(project.archive / ".hidden" / "RS.dcm")
    save_head(project.archive / "RS_with_drawn_glands.dcm")
    (project.archive / "notes.txt").write_text("notes")
    summary = project.curate()
    assert get_statuses(summary) == {
        **dict.fromkeys(["cut.zip", "export.7z", "link"], "failed"),
        **dict.fromkeys(["loop", "earlier", ".hidden", "RS_with_drawn_glands.dcm"], "not processed"),
    }
    assert "Parotid_L" in read_roi_names(project.output / "export.zip" / "patient" / "RS.dcm")
    assert project.curate().up_to_date == 1


def test_no_edited_document_is_replaced(project):
    save_head(project.archive / "a")
    project.curate()
    names = ["structures.csv", "structures.xlsx", "spellings.csv", "report.html"]
    for name in names:
        (project.output / name).write_text("notes")
    for _ in range(2):
        summary = project.curate()
        assert (summary.table.name, summary.report.name) == ("structures-2.csv", "report-2.html")
    assert {read_contents(project.output)[name] for name in names} == {b"notes"}


@pytest.mark.skipif(os.name != "posix", reason="file modes are POSIX")
def test_outputs_are_no_more_readable_than_their_sources(project):
    def list_public_paths():
        paths = [path for path in project.output.rglob("*") if path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)]
        return {path.relative_to(project.output).as_posix() for path in paths}

    previous_umask = os.umask(0o022)
    try:
        for name in ("public/RS.dcm", "private/RS.dcm"):
            save_head(project.archive / name)
        project.curate()
        assert {"structures.csv", "private/RS.dcm"} <= list_public_paths()
        (project.archive / "private").chmod(0o700)
        project.curate()
        assert list_public_paths() == {"public", "public/RS.dcm"}
        shutil.rmtree(project.archive / "private")
        project.curate()
        assert list_public_paths() == {"public", "public/RS.dcm"}
    finally:
        os.umask(previous_umask)
