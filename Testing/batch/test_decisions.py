import csv

import pytest

from contour_classifier.batch import curate_archive
from contour_classifier.errors import InputError
from contour_classifier.naming import Profile
from contour_classifier.tables import read_table, write_table
from support.archives import HEAD, edit_rows, read_contents, read_log, read_rows, save_head, save_rows
from support.dicom_files import read_roi_names
from support.volume_files import create_box, save_volume

ODD_NAMES = {"bolus": "=SUM(A1)", "PTV70": 'Œil; "a", b'}
YES, NO = {"accept": "yes"}, {"accept": "no"}


def get_names(project, path="a", source_names=HEAD):
    """Name in the source → name in the copy."""
    return dict(zip(source_names, read_roi_names(project.output / path), strict=True))


def get_row(summary, name):
    [row] = [row for row in read_rows(summary.table) if row["name"] == name]
    return row


@pytest.fixture
def decide(project, tmp_path):
    """A function that edits the latest table of a one-set archive, saves it under a new name and applies it."""
    save_head(project.archive / "a")
    tables = [project.curate().table]

    def apply_cells(cells_by_name, is_filtered=True, **options):
        path = edit_rows(tables[-1], tmp_path / f"{len(tables)}.csv", cells_by_name, is_filtered=is_filtered)
        summary = project.curate(decisions=path, **options)
        tables.append(summary.table)
        return summary

    return apply_cells


def test_the_table_has_default_renames_accepted_and_no_formula(project):
    save_head(project.archive / "a", ODD_NAMES)
    rows = read_rows(project.curate(dry_run=True).table)
    assert len(rows) == len(HEAD)
    assert all((row["accept"] == "yes") == (row["status"] == "rename") for row in rows)
    assert not [cell for row in rows for cell in row.values() if cell.startswith(("=", "+", "-", "@"))]
    parotid = rows[HEAD.index("lt par")]
    assert (parotid["is_compliant"], parotid["is_output_compliant"]) == ("no", "yes")
    assert 10 < float(parotid["volume_cc"]) < 50


@pytest.mark.parametrize(
    "dialect",
    [
        {"delimiter": ";", "encoding": "cp1252"},
        {"delimiter": "\t", "encoding": "utf-16"},
        {"quoting": csv.QUOTE_ALL, "encoding": "utf-8", "lineterminator": "\r"},
    ],
)
def test_decisions_survive_a_spreadsheet(project, tmp_path, dialect):
    save_head(project.archive / "é", ODD_NAMES)
    cells = {"Lens_L": {"accept": " WAHR "}, "Lens_R": {"accept": "x"}, "BRAIN": {"new_name": "Brain^MR"}}
    rows = [row | cells.get(row["name"], {}) for row in read_rows(project.curate(dry_run=True).table)]
    assert project.curate(decisions=save_rows(rows[::-1], tmp_path / "saved.csv", **dialect)).ok
    names = get_names(project, "é")
    assert (names["Lens_L"], names["Lens_R"], names["BRAIN"]) == ("Lens_R", "Lens_L", "Brain^MR")


def test_a_workbook_is_written_again_only_if_its_table_changed(project):
    save_head(project.archive / "a")
    workbook_path = project.curate().table.with_suffix(".xlsx")
    inode = workbook_path.stat().st_ino
    project.curate()
    assert workbook_path.stat().st_ino == inode
    save_head(project.archive / "b")
    project.curate()
    assert len({row["path"] for row in read_table(workbook_path, ["path"]).rows}) == 2


def test_the_workbook_is_written_and_accepted(project):
    save_head(project.archive / "a")
    workbook_path = project.curate().table.with_suffix(".xlsx")
    columns = ["key", "name", "proposed_name", "accept", "new_name"]
    rows = [row.cells | (NO if row["name"] == "lt par" else {}) for row in read_table(workbook_path, columns).rows]
    write_table(workbook_path, columns, rows)
    edited = workbook_path.read_bytes()
    project.curate(decisions=workbook_path)
    project.curate()
    assert get_names(project)["lt par"] == "lt par" and workbook_path.read_bytes() == edited


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"accept": "maybe"}, "write yes or no"),
        ({"new_name": "Hart"}, "Heart"),
        ({"new_name": "Lens_R", "accept": "no"}, "accept says no"),
        ({"proposed_name": "Brain", "accept": "yes"}, "under new_name"),
        ({"key": "1.2E+11"}, "key"),
    ],
)
def test_an_invalid_row_is_refused_by_its_line_before_anything_is_written(project, decide, cells, message):
    contents = read_contents(project.output)
    with pytest.raises(InputError, match=f"Line 7 of 1.csv.*{message}"):
        decide({"Lens_L": cells, "lt par": NO}, is_filtered=False)
    assert read_contents(project.output) == contents


def test_decisions_accumulate_over_filtered_tables(project, decide):
    decide({"Lens_L": YES, "Lens_R": YES})
    decide({"Hirnstamm": {"accept": ""}})
    summary = decide({"bolus": {"new_name": "zBolus"}})
    expected = {"Lens_L": "Lens_R", "Hirnstamm": "Hirnstamm", "bolus": "zBolus", "lt par": "Parotid_L"}
    assert expected.items() <= get_names(project).items()
    decided_by = {rename["new_name"]: rename["decided_by"] for rename in read_log(summary.audit_log)[-1]["renames"]}
    assert (decided_by["Lens_R"], decided_by["Parotid_L"]) == ("person", "default")
    assert (get_row(summary, "Hirnstamm")["decision"], get_row(summary, "Lens_L")["open"]) == ("rejected", "")
    assert project.curate().up_to_date == 1


def test_an_unedited_row_of_a_stale_table_reverts_nothing(project, tmp_path):
    save_head(project.archive / "a")
    table = project.curate().table
    first = edit_rows(table, tmp_path / "1.csv", {"lt par": NO, "Lens_L": YES, "Lens_R": YES}, is_filtered=False)
    second = edit_rows(table, tmp_path / "2.csv", {"bolus": {"new_name": "zBolus"}}, is_filtered=False)
    project.curate(decisions=first)
    summary = project.curate(decisions=second)
    assert {"lt par": "lt par", "Lens_L": "Lens_R", "bolus": "zBolus"}.items() <= get_names(project).items()
    assert len(summary.contradicted_decisions) == 3

    names = get_names(project)
    curate_archive(project.archive, tmp_path / "together", decisions=[first, second])
    assert read_roi_names(tmp_path / "together" / "a") == list(names.values())


def test_editing_a_table_back_withdraws_its_decision_and_says_so(project):
    save_head(project.archive / "a")
    table = project.curate().table
    project.curate(decisions=edit_rows(table, table, {"lt par": NO}, is_filtered=False))
    summary = project.curate(decisions=edit_rows(table, table, {"lt par": YES}, is_filtered=False))
    assert get_names(project)["lt par"] == "Parotid_L"
    assert '"lt par" (no rename) was changed to rename to Parotid_L' in str(summary)
    assert summary.table.name == "structures-2.csv"


def test_a_dry_run_previews_decisions_and_stores_none(project, decide, tmp_path):
    summary = decide({"BRAIN": {"new_name": "Brain^MR"}}, dry_run=True)
    assert get_row(summary, "BRAIN")["output_name"] == "Brain^MR"
    spellings = edit_rows(summary.spellings_table, tmp_path / "s.csv", {"lt par": NO}, name_column="spelling")
    assert get_row(project.curate(decisions=spellings, dry_run=True), "lt par")["output_name"] == "lt par"
    assert project.curate().up_to_date == 1


def test_a_typed_name_that_contradicts_the_contour_is_written_and_stays_a_conflict(project, decide):
    summary = decide({"BRAIN": {"new_name": "Parotid_R"}, "Lens_L": YES, "Lens_R": YES})
    row = get_row(summary, "BRAIN")
    assert get_names(project)["BRAIN"] == "Parotid_R"
    assert (row["attention"], row["is_output_compliant"], summary.conflict_count) == ("conflict", "no", 1)


def test_a_set_that_is_saved_again_keeps_its_decisions_and_its_rows(project, decide, tmp_path):
    table = decide({"lt par": NO, "bolus": {"new_name": "zBolus"}}).table
    pending = edit_rows(table, tmp_path / "pending.csv", {"BRAIN": NO})
    save_head(project.archive / "a", StructureSetLabel="Again")
    summary = project.curate(decisions=pending)
    assert (summary.ok, summary.written, summary.lapsed_decisions) == (True, 1, [])
    save_head(project.archive / "a", roi_names=HEAD[::-1])
    assert project.curate().lapsed_decisions == []
    assert {"lt par": "lt par", "bolus": "zBolus", "BRAIN": "BRAIN"}.items() <= get_names(
        project, "a", HEAD[::-1]
    ).items()


@pytest.mark.parametrize(
    ("path", "is_removed", "options", "name", "decision"),
    [
        ("moved/a", True, {}, "lt par", "rejected"),
        ("new export", False, {}, "lt par", "rejected"),
        ("new export", True, {"shifts_mm": {"lt par": 2}}, "lt par", "lapsed"),
        ("other patient", True, {"PatientID": "other"}, "Parotid_L", ""),
        ("other directory/a", False, {}, "Parotid_L", ""),
    ],
)
def test_decisions_follow_a_set_to_another_path(project, decide, path, is_removed, options, name, decision):
    decide({"lt par": NO})
    if is_removed:
        (project.archive / "a").unlink()
    save_head(project.archive / path, **options)
    for dry_run, is_stored in ((True, False), (False, False), (False, True)):
        summary = project.curate(dry_run=dry_run)
        [row] = [row for row in read_rows(summary.table) if (row["path"], row["name"]) == (path, "lt par")]
        assert (row["output_name"], row["decision"], summary.sets) == (name, decision, 2 - is_removed)
        assert ("carried over" in str(summary)) == (bool(decision) and not is_stored)
    assert get_names(project, path)["lt par"] == name


def test_decisions_follow_a_renamed_mask_directory(project, tmp_path):
    save_volume(create_box((1, 1, 1), (6, 9, 9)), project.archive / "p1" / "wax.nrrd")
    project.curate(decisions=edit_rows(project.curate().table, tmp_path / "1.csv", {"wax": {"new_name": "zWax"}}))
    (project.archive / "p1").rename(project.archive / "001")
    assert project.curate().ok and (project.output / "001" / "zWax.nrrd").exists()


def test_a_changed_patient_is_named_as_the_cause_of_a_lapse(project, decide):
    decide({"lt par": NO})
    save_head(project.archive / "a", PatientName="Corrected")
    (project.output / "a").unlink()
    [(_, sentence)] = project.curate().lapsed_decisions
    assert "another patient name" in sentence


def test_only_the_decisions_on_changed_structures_lapse(project, decide):
    decide({"lt par": NO, "Hirnstamm": NO, "BRAIN": NO, "bolus": {"new_name": "zBolus"}})
    save_head(project.archive / "a", {"Hirnstamm": "brain stem", "bolus": "zWax"}, shifts_mm={"lt par": 2})
    summary = project.curate()
    assert [sentence.split('"')[1] for _, sentence in summary.lapsed_decisions] == ["Hirnstamm", "lt par", "bolus"]
    assert {"lt par": "lt par", "Hirnstamm": "brain stem", "BRAIN": "BRAIN"}.items() <= get_names(project).items()
    assert "Lapsed: a: " in str(summary) and get_row(summary, "lt par")["open"] == "lapsed"
    assert len(project.curate().lapsed_decisions) == 2
    assert (
        decide({"lt par": YES, "brain stem": NO}).lapsed_decisions == [] and get_names(project)["lt par"] == "Parotid_L"
    )


def test_rows_of_a_changed_or_unknown_set_are_refused_and_other_sets_are_written(project, tmp_path):
    for name in ("changed", "removed"):
        save_head(project.archive / name)
    table = edit_rows(project.curate(dry_run=True).table, tmp_path / "table.csv", {"lt par": NO})
    save_head(project.archive / "changed", shifts_mm={"lt par": 2})
    (project.archive / "removed").rename(project.archive / "without rows")
    summary = project.curate(decisions=table)
    assert [path for path, _ in summary.failures] == ["changed", str(table)] and "refused" in summary.failures[0][1]
    assert not (project.output / "changed").exists() and get_names(project, "without rows")["lt par"] == "Parotid_L"


def test_a_row_from_the_report_accepts_only_the_proposal_that_it_showed(project, tmp_path):
    save_head(project.archive / "a")
    keys = {row["name"]: "_".join(row["key"].split("_")[:5]) for row in read_rows(project.curate().table)}
    rows = [{"key": keys[name], "accept": "yes", "new_name": ""} for name in ("Lens_L", "Lens_R")]
    path = save_rows(rows, tmp_path / "decisions.csv")
    [(_, cause)] = project.curate(decisions=path, profile=Profile({"rlens": "Lens_R"}, {"Lens_R": "RLens"})).failures
    assert "proposal has changed" in cause
    assert project.curate(decisions=path).ok and get_names(project)["Lens_L"] == "Lens_R"


def test_a_decision_on_a_spelling_covers_every_set_except_conflicts_and_own_decisions(project, tmp_path):
    save_head(project.archive / "a", {"lt par": "salivary 1"})
    save_head(project.archive / "conflict", {"BRAIN": "Salivary_1"})
    save_head(project.archive / "own", {"lt par": "SALIVARY 1"})
    summary = project.curate(dry_run=True)
    cells = {name: {"new_name": "Parotid_L^1"} for name in ("salivary 1", "Salivary_1", "SALIVARY 1")}
    spellings = edit_rows(summary.spellings_table, tmp_path / "spellings.csv", cells, name_column="spelling")
    own = edit_rows(summary.table, tmp_path / "own.csv", {"SALIVARY 1": {"new_name": "zOld"}})
    project.curate(decisions=[spellings, own])
    save_head(project.archive / "later", {"lt par": "SALIVARY 1"}, PatientID="later")
    project.curate()
    assert [get_names(project, path)["lt par"] for path in ("a", "later", "own")] == ["Parotid_L^1"] * 2 + ["zOld"]
    assert get_names(project, "conflict")["BRAIN"] != "Parotid_L^1"


def test_accepting_all_needs_an_earlier_run_and_leaves_conflicts_and_rejections(project, tmp_path):
    save_head(project.archive / "a", {"BRAIN": "brain Smith", "lt par": "lt par Smith"})
    with pytest.raises(InputError, match="--dry-run"):
        project.curate(accept_all=True)
    summary = project.curate(dry_run=True)
    assert get_row(summary, "brain Smith")["open"] == get_row(summary, "lt par Smith")["open"] == "review"
    table = edit_rows(summary.spellings_table, tmp_path / "s.csv", {"lt par Smith": NO}, name_column="spelling")
    project.curate(accept_all=True, decisions=table)
    expected = {"BRAIN": get_row(summary, "brain Smith")["proposed_name"], "lt par": "lt par Smith", "Lens_L": "Lens_L"}
    assert expected.items() <= get_names(project).items()


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_saved_profile_needs_no_decision_in_the_next_archive(project, tmp_path, suffix):
    save_head(project.archive / "a", {"bolus": "wax", "PTV70": "big volume"})
    cells = {"wax": {"new_name": "zBolus"}, "big volume": {"new_name": "PTV_7000"}, "Hirnstamm": NO}
    table = edit_rows(project.curate().spellings_table, tmp_path / "spellings.csv", cells, name_column="spelling")
    profile_path = project.curate(decisions=table, save_profile=tmp_path / f"profile.{suffix}").saved_profile
    assert {"bolus": "zBolus", "PTV70": "PTV_7000", "Hirnstamm": "Hirnstamm"}.items() <= get_names(project).items()
    curate_archive(project.archive, tmp_path / "next", profile=profile_path)
    assert read_roi_names(tmp_path / "next" / "a") == read_roi_names(project.output / "a")

    content = profile_path.read_bytes()
    summary = project.curate(profile=profile_path, save_profile=profile_path)
    assert summary.saved_profile != profile_path and profile_path.read_bytes() == content


def test_the_template_table_and_ignored_profile_columns_are_reported(project, tmp_path):
    save_head(project.archive / "a")
    (tmp_path / "template.csv").write_text("name\nParotid_L\nLens_L\nHeart\n")
    (tmp_path / "profile.csv").write_text("standard_name,synonyms,department\nHeart,pump,Cardiology\n")
    summary = project.curate(template=tmp_path / "template.csv", profile=tmp_path / "profile.csv")
    [row] = read_rows(summary.template_table)
    assert (row["Parotid_L"], row["Lens_L"], row["Heart"]) == ("present", "conflict", "missing")
    assert "department" in str(summary)
