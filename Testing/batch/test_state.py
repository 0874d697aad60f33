"""Loss and damage of the state, its migration, and reversal."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pydicom
import pytest

from contour_classifier.batch import reverse_archive
from contour_classifier.batch.record_format import decode_cache, decode_state, encode_cache, encode_state
from contour_classifier.batch.store import open_store
from contour_classifier.errors import InputError
from contour_classifier.io import read_structure_set
from contour_classifier.io.permissions import Readers
from support.archives import HEAD, edit_rows, read_copies, read_log, read_rows, save_head, save_rows
from support.dicom_files import read_roi_names
from support.volume_files import create_box, save_segmentation, save_volume

FIXTURES = Path(__file__).parents[1] / "fixtures" / "archive"
DATABASE, JOURNAL = ".contour-classifier/progress.sqlite", "private-journal.jsonl"
DECISIONS = {"lt par": {"accept": "no"}, "wax Smith": {"new_name": "zBolus"}, "Label_1": {"new_name": "zOne"}}
RELEASED_NAMES = {0: "Brain", 4: "Lens_L", 5: "Lens_R", 6: "lt par", 8: "zBolus"}
"""Index → name, for the structures that the fixture has decisions on."""


@pytest.fixture
def reviewed(project, tmp_path):
    """The summary of a run with decisions, on an RTSTRUCT and a label map."""
    save_head(project.archive / "a", {"bolus": "wax Smith"})
    labels = create_box((1, 1, 1), (6, 9, 9)) + create_box((1, 11, 11), (6, 19, 19), 2)
    save_volume(labels, project.archive / "p2" / "labels.nii.gz")
    return project.curate(decisions=edit_rows(project.curate().table, tmp_path / "decisions.csv", DECISIONS))


@pytest.fixture
def released(project):
    """An output directory of format version 1, with its archive."""
    shutil.copytree(FIXTURES / "archive", project.archive)
    shutil.copytree(FIXTURES / "output", project.output)
    (project.output / DATABASE).parent.mkdir()
    with closing(sqlite3.connect(project.output / DATABASE)) as database:
        database.executescript((FIXTURES / "progress.sql").read_text())
    return project


def overwrite_page(path):
    with path.open("rb+") as stream:
        stream.seek(4096)
        stream.write(b"\xff" * 4096)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda output: (output / DATABASE).unlink(), "progress.sqlite was missing"),
        (lambda output: shutil.rmtree((output / DATABASE).parent), "progress.sqlite was missing"),
        (lambda output: os.truncate(output / DATABASE, 5000), "progress.sqlite was damaged"),
        (lambda output: (output / DATABASE).write_text("text" * 100), "progress.sqlite was damaged"),
        (lambda output: overwrite_page(output / DATABASE), "progress.sqlite was damaged"),
        (lambda output: (output / JOURNAL).unlink(), "private-journal.jsonl lacked"),
        (lambda output: os.truncate(output / JOURNAL, 500), "private-journal.jsonl lacked"),
        (lambda output: (output / "audit.jsonl").unlink(), "audit.jsonl lacked"),
    ],
)
def test_any_one_file_of_the_state_is_restored_from_the_others(project, reviewed, tmp_path, damage, message):
    copies, log, table = read_copies(project.output), reviewed.audit_log.read_text(), reviewed.table.read_text("utf-8")
    damage(project.output)
    summary = project.curate()
    assert message in str(summary) and (summary.ok, summary.up_to_date) == (True, 2)
    assert (read_copies(project.output), summary.audit_log.read_text()) == (copies, log)
    assert summary.table.read_text("utf-8") == table
    assert reverse_archive(project.output, tmp_path / "restored", summary.audit_log).ok
    assert "wax Smith" in read_roi_names(tmp_path / "restored" / "a")


def test_decisions_are_recovered_from_the_log_and_the_copies(project, reviewed):
    names, log = read_roi_names(project.output / "a"), reviewed.audit_log.read_text()
    shutil.rmtree((project.output / DATABASE).parent)
    (project.output / JOURNAL).unlink()
    project.curate(dry_run=True)
    summary = project.curate()
    assert summary.ok and read_roi_names(project.output / "a") == names
    assert "zOne" in {s.name for s in read_structure_set(project.output / "p2" / "labels.nii.gz.seg.nrrd")}
    assert summary.audit_log.read_text().startswith(log)


def test_a_partial_last_line_of_the_log_is_kept_and_harms_no_other(project, reviewed, tmp_path):
    with reviewed.audit_log.open("a") as stream:
        stream.write('{"format_version": 2, "ti')
    log = reviewed.audit_log.read_text()
    save_head(project.archive / "b")
    project.curate()
    assert reviewed.audit_log.read_text().startswith(log + "\n{")
    assert reverse_archive(project.output, tmp_path / "restored", reviewed.audit_log).written == 3


@pytest.mark.parametrize("name", [JOURNAL, "audit.jsonl"])
def test_a_newer_format_is_refused(project, reviewed, name):
    with (project.output / name).open("a") as stream:
        stream.write('{"format_version": 3}\n')
    with pytest.raises(InputError, match="newer release"):
        project.curate()


def test_a_record_survives_its_stored_form(project, reviewed):
    with open_store(project.output, Readers()) as store:
        records = [store.get_record(record.source) for record in store.iter_states()]
    assert any(record.decisions and record.copy.renames and record.classification.entries for record in records)
    for record in records:
        state, cache = json.loads(json.dumps([encode_state(record), encode_cache(record)]))
        assert decode_cache(cache, decode_state(state)) == record


@pytest.mark.parametrize(
    "name", [b"a\\b", b"two\r\nlines\t", b"caf\xe9 \xff", b"x" * 70, b"{patient 1} *", b"Sch\xc3\xa4del"]
)
def test_any_name_is_restored(project, tmp_path, name):
    dataset = pydicom.dcmread(path := save_head(project.archive / "a"))
    padded_name = name + b" " * (len(name) % 2)
    raw_element = pydicom.dataelem.RawDataElement(0x30060026, None, len(padded_name), padded_name, 0, True, True)
    dataset.StructureSetROISequence[0][0x30060026] = raw_element
    dataset.save_as(path)
    rows = [row | {"new_name": "Brain^MR"} for row in read_rows(project.curate().table) if row["id"] == "1"]
    summary = project.curate(decisions=save_rows(rows, tmp_path / "decisions.csv"))
    assert read_roi_names(project.output / "a")[0] == "Brain^MR"
    assert reverse_archive(project.output, tmp_path / "restored", summary.audit_log).ok
    restored = pydicom.dcmread(tmp_path / "restored" / "a").StructureSetROISequence[0].get_item(0x30060026)
    assert restored.value.rstrip() == name.rstrip()


@pytest.mark.skipif(os.name != "posix", reason="Windows refuses these file names")
@pytest.mark.parametrize("path", [".", "a.seg.nrrd"])
def test_any_name_of_a_mask_or_a_segment_is_restored(project, tmp_path, path):
    names = ["lt par ", " cord", "a:b*?", "a\\b", "a\tb", "%d {0}", "'=x", "a.b.", "CON", "x" * 120]
    masks = [create_box((1, 1 + index, 1), (6, 3 + index, 9)) for index in range(len(names))]
    if path == ".":
        for name, mask in zip(names, masks, strict=True):
            save_volume(mask, project.archive / f"{name}.nrrd")
    else:
        segments = [{"ID": index, "Name": name, "Layer": index, "LabelValue": 1} for index, name in enumerate(names)]
        save_segmentation(masks, segments, project.archive / path)
    rows = [row | {"new_name": f"z{index}"} for index, row in enumerate(read_rows(project.curate().table))]
    summary = project.curate(decisions=save_rows(rows, tmp_path / "decisions.csv"))
    assert summary.renamed == len(names)
    assert reverse_archive(project.output, tmp_path / "restored", summary.audit_log).ok
    source_names, restored_names = (
        sorted(structure.name for structure in read_structure_set(directory / path))
        for directory in (project.archive, tmp_path / "restored")
    )
    assert restored_names == source_names


def test_without_the_journal_a_redacted_name_is_refused_and_never_guessed(project, reviewed, tmp_path):
    save_head(project.archive / "recognized", roi_names=["BRAIN", "lt par"])
    project.curate()
    (project.output / JOURNAL).unlink()
    summary = reverse_archive(project.output, tmp_path / "restored", reviewed.audit_log)
    assert JOURNAL in dict(summary.failures)["a"] and not (tmp_path / "restored" / "a").exists()
    assert read_roi_names(tmp_path / "restored" / "recognized") == ["BRAIN", "lt par"]


@pytest.mark.parametrize("change", ["none", "saved again", "database lost", "last run failed"])
def test_a_released_output_directory_resumes_with_its_decisions(released, change):
    if change == "saved again":
        dataset = pydicom.dcmread(released.archive / "reviewed" / "RS.dcm")
        dataset.StructureSetLabel = "Again"
        dataset.save_as(released.archive / "reviewed" / "RS.dcm")
    elif change == "database lost":
        (released.output / DATABASE).unlink()
    elif change == "last run failed":
        with closing(sqlite3.connect(released.output / DATABASE)) as database, database:
            database.execute("UPDATE sets SET record = json_set(record, '$.entries', json('[]'), '$.recipe', '')")
    previous = read_copies(released.output)
    for _ in range(2):
        summary = released.curate()
        assert [path for path, _ in summary.failures] == ["empty.dcm"] and summary.lapsed_decisions == []
        assert RELEASED_NAMES.items() <= dict(enumerate(read_roi_names(released.output / "reviewed/RS.dcm"))).items()
    assert summary.up_to_date == 3
    assert summary.audit_log.read_bytes().startswith((FIXTURES / "output" / "audit.jsonl").read_bytes())
    assert all(read_copies(released.output)[name] == previous[name] for name in previous if "glands" in name)
    assert summary.table.name == ("structures-2.csv" if change == "database lost" else "structures.csv")


def test_a_review_that_was_not_accepted_before_the_migration_is_not_renamed_by_default(released):
    """Format version 1 stores a rejected review like an open one, and a newer model may be confident about it."""
    changes = "'$.entries[6].status', 'review', '$.entries[7].status', 'review', '$.entries[7].name', 'unknown'"
    with closing(sqlite3.connect(released.output / DATABASE)) as database, database:
        database.execute(f"UPDATE sets SET record = json_set(record, {changes}) WHERE record ->> 'decided' NOTNULL")
    summary = released.curate()
    rows = [row for row in read_rows(summary.table) if row["path"] == "reviewed/RS.dcm"]
    assert (rows[6]["output_name"], rows[6]["decision"], rows[7]["decision"]) == ("lt par", "rejected", "")
    assert summary.lapsed_decisions == []


def test_a_released_table_is_applied_to_a_new_output_directory(project):
    shutil.copytree(FIXTURES / "archive", project.archive)
    project.curate(decisions=FIXTURES / "decisions.csv")
    assert RELEASED_NAMES.items() <= dict(enumerate(read_roi_names(project.output / "reviewed/RS.dcm"))).items()


@pytest.mark.parametrize("is_migrated", [False, True])
def test_a_released_log_reverses_with_its_placeholders(released, tmp_path, is_migrated):
    assert "{patient 0}" in read_log(released.output / "audit.jsonl")[-1]["renames"][0]["old_name"]
    if is_migrated:
        released.curate(dry_run=True)
    summary = reverse_archive(released.output, tmp_path / "restored", released.output / "audit.jsonl")
    assert (summary.failures, summary.written) == ([], 3)
    assert read_roi_names(tmp_path / "restored" / "reviewed" / "RS.dcm") == ["brain Testcase", *HEAD[1:]]
