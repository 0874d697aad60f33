import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from contour_classifier.api import classify
from contour_classifier.batch import curate_archive, reverse_archive
from contour_classifier.classifier.model import BUNDLED
from contour_classifier.demo import create_phantom_shapes
from contour_classifier.errors import InputError
from contour_classifier.io import read_structure_set
from contour_classifier.naming import Profile
from support.archives import DOCUMENTS, HEAD, read_contents, read_copies, read_log, read_rows, save_head
from support.dicom_files import read_roi_names, save_ct
from support.volume_files import create_box, create_scan, save_segmentation, save_volume

TARGET, OTHER = create_box((1, 1, 1), (6, 9, 9)), create_box((1, 11, 11), (6, 19, 19))
CLINIC = Profile({"cerebrum": "Brain"}, {"Brain": "Cerebrum"})


def read_names(path):
    return sorted(structure.name for structure in read_structure_set(path))


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """An archive with every kind of set, what it held, and the summary of a run over it."""
    archive = tmp_path_factory.mktemp("mixed") / "archive"
    save_head(archive / "Testcase Example" / "study" / "no extension", {"lt par": "lt par TESTCASE 03.02.1951"})
    save_head(archive / "Testcase Example" / "RS ü.dcm", {"BRAIN": "brain^Testcase"})
    save_ct(archive / "Testcase Example" / "CT", create_scan()[:2], [(0, 0, 0), (0, 0, 3)])
    [parotid] = [shape.mask()[0] for shape in create_phantom_shapes() if shape.organ == "Parotid_L"]
    save_segmentation([parotid], [{"ID": "a", "Name": "lt par", "Layer": 0, "LabelValue": 1}], archive / "a.seg.nrrd")
    save_volume(parotid, archive / "p2" / "lt par.nii.gz")
    save_volume(create_scan(), archive / "p2" / "image.nii.gz")
    save_volume(TARGET + 2 * OTHER, archive / "p2" / "labels" / "case1.nii.gz")
    save_volume(create_scan(), archive / "p2" / "labels" / "scan1.nii.gz")
    save_volume(create_scan(), archive / "scans" / "neck.nrrd")
    (archive / "notes.txt").write_text("notes")
    before = read_contents(archive)
    return archive, before, curate_archive(archive, archive.with_name("out"), workers=2)


def test_the_tree_is_mirrored_and_the_archive_untouched(mixed):
    archive, before, summary = mixed
    output = summary.report.parent
    assert read_contents(archive) == before
    assert (summary.sets, summary.written, summary.failures) == (5, 5, [])
    assert read_contents(output).keys() - DOCUMENTS == {
        "Testcase Example/study/no extension",
        "Testcase Example/RS ü.dcm",
        "a.seg.nrrd",
        f"p2/{classify(archive / 'p2').renames().get('lt par', 'lt par')}.nii.gz",
        "p2/labels/case1.nii.gz.seg.nrrd",
    }
    result = classify(archive / "Testcase Example" / "RS ü.dcm")
    assert result.renames()
    expected = [result.renames().get(entry.id, entry.name) for entry in result]
    assert read_roi_names(output / "Testcase Example" / "RS ü.dcm") == expected
    assert read_names(output / "a.seg.nrrd") == [classify(archive / "a.seg.nrrd").renames().get("a", "lt par")]


def test_the_log_holds_the_evidence(mixed):
    archive, _, summary = mixed
    log = read_log(summary.audit_log)
    assert {line["model_checksum"] for line in log} == {classify(archive / "a.seg.nrrd").model_checksum}
    renames = [rename for line in log for rename in line["renames"]]
    assert len(renames) == summary.renamed
    assert ("lt par", "Parotid_L") in {(rename["old_name"], rename["new_name"]) for rename in renames}
    assert all(rename["reason"] and rename["votes"] for rename in renames)


def test_a_rerun_and_a_run_over_the_output_change_nothing(mixed, tmp_path):
    archive, _, first = mixed
    output = first.report.parent
    written, log = read_copies(output), first.audit_log.read_bytes()
    again = curate_archive(archive, output, workers=1)
    assert (again.written, again.up_to_date) == (0, 5) and read_copies(output) == written
    assert again.audit_log.read_bytes() == log
    assert curate_archive(output, tmp_path, workers=1).renamed == 0
    assert read_copies(tmp_path) == written


def test_the_log_reverses_the_run_wherever_the_copies_went(mixed, tmp_path):
    archive, _, summary = mixed
    moved = shutil.copytree(summary.report.parent, tmp_path / "moved")
    (moved / "Testcase Example").rename(moved / "p1")
    save_head(moved / "stranger.dcm")
    undone = reverse_archive(moved, tmp_path / "back", summary.audit_log, workers=1)
    assert [path for path, _ in undone.failures] == ["stranger.dcm"]
    assert undone.renamed == summary.renamed
    for name in ("RS ü.dcm", "study/no extension"):
        assert read_roi_names(tmp_path / "back" / "p1" / name) == read_roi_names(archive / "Testcase Example" / name)
    assert read_names(tmp_path / "back" / "a.seg.nrrd") == ["lt par"]
    assert (tmp_path / "back" / "p2/lt par.nii.gz").read_bytes() == (archive / "p2/lt par.nii.gz").read_bytes()


@pytest.mark.usefixtures("project")
def test_only_what_changed_is_done_again_and_no_edit_is_lost(tmp_path):
    archive, output = tmp_path / "in", tmp_path / "in" / "out"
    for name in ("same", "changed", "deleted", "edited"):
        save_head(archive / name)
    curate_archive(archive, output, workers=1)
    stat = (archive / "changed").stat()
    (archive / "changed").write_bytes((archive / "changed").read_bytes().replace(b"bolus", b"wires"))
    os.utime(archive / "changed", ns=(stat.st_atime_ns, stat.st_mtime_ns))
    (output / "deleted").unlink()
    (output / "edited").write_bytes(b"by hand")
    save_head(archive / "new")
    (output / "new").write_bytes(b"not ours")

    summary = curate_archive(archive, output, workers=1)
    assert (summary.sets, summary.written, summary.up_to_date) == (5, 2, 1)
    assert [path for path, _ in summary.failures] == ["edited", "new"]
    assert "wires" in read_roi_names(output / "changed") and (output / "deleted").exists()
    assert ((output / "edited").read_bytes(), (output / "new").read_bytes()) == (b"by hand", b"not ours")


@pytest.mark.usefixtures("project")
def test_another_profile_or_model_is_done_again(tmp_path):
    save_head(tmp_path / "in" / "RS.dcm")
    curate_archive(tmp_path / "in", tmp_path / "out", workers=1)
    assert curate_archive(tmp_path / "in", tmp_path / "out", profile=CLINIC, workers=1).written == 1
    assert "Cerebrum" in read_roi_names(tmp_path / "out" / "RS.dcm")

    model = shutil.copytree(BUNDLED, tmp_path / "model")
    [metadata] = model.glob("*.json")
    metadata.write_text(json.dumps(json.loads(metadata.read_text()) | {"trained": "again"}))
    summary = curate_archive(tmp_path / "in", tmp_path / "out", profile=CLINIC, model=model, workers=1)
    assert summary.written == 1
    assert len({line["model_checksum"] for line in read_log(summary.audit_log)}) == 2


def test_an_output_directory_that_could_harm_a_file_is_refused(tmp_path):
    save_head(tmp_path / "in" / "patient" / "RS.dcm")
    save_head(tmp_path / "other" / "patient" / "RS.dcm")
    before = sorted(tmp_path.rglob("*"))
    for output in ("in", ".", "in/patient", "other", "in/patient/RS.dcm"):
        with pytest.raises(InputError, match="output directory must"):
            curate_archive(tmp_path / "in", tmp_path / output)
    with pytest.raises(InputError, match="no directory"):
        curate_archive(tmp_path / "absent", tmp_path / "out")
    assert sorted(tmp_path.rglob("*")) == before


def test_the_command_reports_bad_files_and_goes_on(tmp_path):
    whole = save_head(tmp_path / "in" / "good.dcm").read_bytes()
    (tmp_path / "in" / "cut.dcm").write_bytes(whole[:5000])
    (tmp_path / "in" / "empty.dcm").touch()
    (tmp_path / "in" / "loop").symlink_to(tmp_path / "in")
    command = [sys.executable, "-m", "contour_classifier", "batch", "in", "-o", "out", "--dry-run"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (1, "")
    assert "3 found, 2 failed" in run.stdout and re.search("Failed: cut.dcm: .*cut short", run.stdout)
    assert read_contents(tmp_path / "out").keys() == DOCUMENTS - {"audit.jsonl"}
    rows = read_rows(tmp_path / "out" / "structures.csv")
    assert [row["path"] for row in rows] == ["cut.dcm", "empty.dcm", *["good.dcm"] * len(HEAD), "loop"]


def test_real_sets_are_unchanged_by_a_second_run(real_data, tmp_path):
    first = curate_archive(real_data / "rtstruct", tmp_path / "first")
    assert first.ok and first.written >= 13 and first.renamed
    second = curate_archive(tmp_path / "first", tmp_path / "second")
    once, twice = read_contents(tmp_path / "first"), read_contents(tmp_path / "second")
    assert second.renamed == 0 and all(once[name] == twice[name] for name in once.keys() - DOCUMENTS)
