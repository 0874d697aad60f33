"""The archive section, and its workers under Slicer's PythonSlicer launcher."""

import subprocess
import sys
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import qt
import slicer
from python_slicer import create_launcher

from contour_classifier.batch import workers
from contour_classifier.progress import ignore_progress
from contour_classifier.ui import controls
from support.dicom_files import create_rtstruct, read_roi_names, save_dataset
from support.slicer_jobs import record_pid_and_hang
from support.slicer_scenes import create_contours_node, get_phantom_rois
from support.slicer_user import get_status_text, open_panel, press_button, wait_until_idle

PYTHON = sys.executable


@pytest.fixture(autouse=True)
def launcher(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(create_launcher(tmp_path)))
    monkeypatch.setattr(slicer.util, "confirmOkCancelDisplay", lambda text, **_: False)  # install no package


@pytest.fixture
def pid_path(tmp_path):
    """Where a hung worker records its process ID. The worker must have ended when the test does."""
    path = tmp_path / "worker.pid"
    yield path
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(int(path.read_text()))
        try:
            wait_until(lambda: process.status() == psutil.STATUS_ZOMBIE, timeout_s=10)
        finally:
            process.kill()


def wait_until(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, f"the condition is still false after {timeout_s} s"
        qt.QApplication.processEvents()
        time.sleep(0.01)


def run_hanging_job(pid_path, progress=ignore_progress):
    items = deque([pid_path])
    return dict(workers.run_all(record_pid_and_hang, items, Path, workers=1, scheduler=None, progress=progress))


def test_an_archive_is_reviewed_by_spelling_and_its_profile_is_used_in_the_panel(panel, logic, tmp_path, monkeypatch):
    rois = get_phantom_rois(10)
    rois["qwx one"] = rois.pop("PTV70")
    save_dataset(create_rtstruct(rois), tmp_path / "in" / "one" / "RS.dcm")
    (tmp_path / "protocol.txt").write_text("Heart\n")
    (tmp_path / "decisions.csv").write_text("key,spelling,accept,new_name\n,qwx one,,PTV_High\n")
    panel.paths["template"].edit.text = str(tmp_path / "protocol.txt")
    archive, output_directory = panel.archive, tmp_path / "out"
    assert not archive.run_button.enabled
    archive.input_directory.edit.text, archive.output_directory.edit.text = str(tmp_path / "in"), str(output_directory)
    archive.dry_run.click()
    archive.full_names.click()
    press_button(archive, archive.run_button)
    assert not (output_directory / "one").exists()
    assert "missing" in (output_directory / "template.csv").read_text("utf-8-sig")
    assert "qwx one" in (output_directory / "report.html").read_text("utf-8")
    assert (archive.report_button.enabled, archive.profile_button.enabled) == (True, False)

    archive.dry_run.click()
    archive.decisions.edit.text = str(tmp_path / "decisions.csv")
    monkeypatch.setattr(controls, "select_output_file", lambda *arguments: str(tmp_path / "saved.csv"))
    slicer.util.findChildren(archive.saved_profile.widget, className="QPushButton")[0].click()
    press_button(archive, archive.run_button)
    assert "1 copied" in get_status_text(archive)
    assert {"Parotid_L", "PTV_High"} <= set(read_roi_names(output_directory / "one" / "RS.dcm"))

    press_button(archive, archive.profile_button)
    assert "PTV_High" in logic.classify(create_contours_node(rois)).renames().values()


def test_cancel_kills_a_hung_worker(panel, pid_path):
    panel.archive.status.start_job(lambda progress: run_hanging_job(pid_path, progress), print)
    wait_until(pid_path.exists)
    panel.archive.status.cancel_button.click()
    wait_until_idle(panel.archive, timeout_s=20)
    assert get_status_text(panel.archive) == "Cancelled."


def test_closing_slicer_kills_a_hung_worker(pid_path):
    widget = open_panel()
    widget.panel.archive.status.start_job(lambda progress: run_hanging_job(pid_path, progress), print)
    wait_until(pid_path.exists)
    widget.cleanup()
    widget.window.delete()


def test_the_timeout_kills_a_hung_worker(pid_path, monkeypatch):
    class TimerOnHang(workers.threading.Timer):
        """Expires when the job has started, however long the worker takes to start."""

        def run(self):
            while not (pid_path.exists() or self.finished.wait(0.01)):
                pass
            self.function(*self.args)

    monkeypatch.setattr(workers.threading, "Timer", TimerOnHang)
    monkeypatch.setattr(workers, "MAX_ATTEMPT_COUNT", 1)
    assert "hung" in str(run_hanging_job(pid_path)[pid_path])


def test_a_hung_worker_exits_when_slicer_is_killed(pid_path):
    script = f"""
import collections, pathlib, sys
sys.executable, sys.path[:] = {sys.executable!r}, {sys.path!r}
from contour_classifier.batch.workers import run_all
from support.slicer_jobs import record_pid_and_sleep
items = collections.deque([{str(pid_path)!r}])
list(run_all(record_pid_and_sleep, items, pathlib.Path, workers=1, scheduler=None, progress=float))
"""
    with subprocess.Popen([PYTHON, "-c", script]) as parent:
        try:
            wait_until(pid_path.exists)
        finally:
            parent.kill()
