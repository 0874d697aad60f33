"""Random sequences of what happens in an archive project, against a model of what must never be lost."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pydicom
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from contour_classifier.batch import curate_archive, documents, reverse_archive
from support.archives import read_rows, save_head, save_rows
from support.dicom_files import read_roi_names

DEFAULT_NAMES = {"oeil droit": "Eye_R", "lt par": "Parotid_L", "Lens_L": "Lens_L"}
TYPED_NAMES = {"oeil droit": "Eye_R^A", "lt par": "Parotid_L^A", "Lens_L": "Lens_R^A"}
PATHS = ("p1/RS.dcm", "p2/RS.dcm")
SITES, ROI_NAMES = st.sampled_from("AAB"), st.sampled_from(sorted(DEFAULT_NAMES))


class ArchiveProject(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.temporary_directory = TemporaryDirectory()
        self.root = Path(self.temporary_directory.name)
        self.output = self.root / "output"
        self.sources = {}  # (site, path) → ROI name → shift
        self.copies = {}  # path → (site, names)
        self.decisions = {}  # (site, path, ROI name) → (shift when it was made, name)
        self.log, self.file_count = b"", 0

    def teardown(self):
        self.temporary_directory.cleanup()

    def create_path(self):
        self.file_count += 1
        return self.root / f"file-{self.file_count}"

    def save_source(self, site, path):
        shifts_mm = self.sources.setdefault((site, path), dict.fromkeys(DEFAULT_NAMES, 0))
        save_head(self.root / site / path, roi_names=DEFAULT_NAMES, shifts_mm=shifts_mm, PatientID=site + path[:2])

    def list_owned_paths(self, site):
        return [p for p in PATHS if (site, p) in self.sources and self.copies.get(p, [site])[0] == site]

    def get_expected_name(self, site, path, roi_name):
        current_shift_mm = self.sources[site, path][roi_name]
        shift_mm, name = self.decisions.get((site, path, roi_name), (current_shift_mm, DEFAULT_NAMES[roi_name]))
        return name if shift_mm == current_shift_mm else roi_name

    def run_and_check(self, site, dry_run=False, decisions=None):
        owned_paths = self.list_owned_paths(site)
        summary = curate_archive(self.root / site, self.output, dry_run=dry_run, decisions=decisions)
        assert {path for path, _ in summary.failures} == {p for s, p in self.sources if s == site} - {*owned_paths}
        assert self.copies.keys() <= {row["path"] for row in read_rows(summary.table)}
        if not dry_run:
            for path in owned_paths:
                self.copies[path] = site, [self.get_expected_name(site, path, name) for name in DEFAULT_NAMES]
            assert summary.written + summary.up_to_date + len(summary.retained_copies) == len(self.copies)
            assert {(path, sentence.split('"')[1]) for path, sentence in summary.lapsed_decisions} == {
                (path, name)
                for (owner, path, name), (shift_mm, _) in self.decisions.items()
                if owner == site and path in owned_paths and shift_mm != self.sources[site, path][name]
            }
        return summary

    @initialize()
    def create_archives(self):
        for site in "AB":
            for path in PATHS:
                self.save_source(site, path)
        self.run_and_check("A", dry_run=True)

    @rule(site=SITES, dry_run=st.booleans())
    def run_batch(self, site, dry_run):
        self.run_and_check(site, dry_run)

    @rule(site=SITES, path=st.sampled_from(PATHS), name=ROI_NAMES, is_typed=st.booleans(), dry_run=st.booleans())
    def apply_decision(self, site, path, name, is_typed, dry_run):
        if path not in self.list_owned_paths(site):
            return
        rows = read_rows(self.run_and_check(site, dry_run=True).table)
        cells = {"accept": "", "new_name": TYPED_NAMES[name]} if is_typed else {"accept": "no", "new_name": ""}
        table = save_rows([r | cells for r in rows if (r["path"], r["name"]) == (path, name)], self.create_path())
        if not dry_run:
            self.decisions[site, path, name] = self.sources[site, path][name], cells["new_name"] or name
        self.run_and_check(site, dry_run, table)

    @rule(site=SITES, path=st.sampled_from(PATHS), name=ROI_NAMES, shift_mm=st.sampled_from([0, 1]))
    def edit_source(self, site, path, name, shift_mm):
        self.sources.setdefault((site, path), dict.fromkeys(DEFAULT_NAMES, 0))[name] = shift_mm
        self.save_source(site, path)

    @rule(site=SITES, path=st.sampled_from(PATHS))
    def remove_source(self, site, path):
        if self.sources.pop((site, path), None):
            (self.root / site / path).unlink()

    @rule(is_damaged=st.booleans())
    def remove_state_file(self, is_damaged):
        shutil.rmtree(self.output / ".contour-classifier", ignore_errors=True)
        if is_damaged:
            (self.output / ".contour-classifier").mkdir()
            (self.output / ".contour-classifier" / "progress.sqlite").write_bytes(b"damaged" * 100)

    @rule()
    def reverse_copies(self):
        if self.copies:
            restored = self.create_path()
            assert reverse_archive(self.output, restored, self.output / "audit.jsonl").written == len(self.copies)
            assert all(read_roi_names(restored / path) == list(DEFAULT_NAMES) for path in self.copies)

    @invariant()
    def check_copies(self):
        datasets = {p.relative_to(self.output).as_posix(): pydicom.dcmread(p) for p in self.output.glob("*/*.dcm")}
        copies = {p: (d.PatientID[0], [roi.ROIName for roi in d.StructureSetROISequence]) for p, d in datasets.items()}
        assert copies == self.copies

    @invariant()
    def check_log(self):
        if self.copies:
            log = (self.output / "audit.jsonl").read_bytes()
            assert log.startswith(self.log)
            self.log = log


@pytest.mark.usefixtures("project")
def test_no_sequence_loses_a_copy_a_decision_or_a_log_line(monkeypatch):
    monkeypatch.setattr(documents, "is_xlsx_available", lambda: False)
    run_state_machine_as_test(ArchiveProject, settings=settings(max_examples=15, stateful_step_count=20))
