import os
import socket
import subprocess
import sys
import time
from collections import deque
from contextlib import ExitStack

import psutil
import pytest

from contour_classifier.batch import curate_archive, workers
from contour_classifier.batch.store import open_store
from contour_classifier.errors import InputError
from contour_classifier.io.permissions import Readers
from contour_classifier.progress import ignore_progress
from support.archives import DOCUMENTS, read_contents, read_copies, read_log, save_head
from support.dicom_files import read_roi_names
from support.faulty_jobs import crash_once_or_always

SET_COUNT = 8


@pytest.fixture
def archive(tmp_path):
    for number in range(SET_COUNT):
        save_head(tmp_path / "in" / f"{number:02}.dcm")
    return tmp_path / "in"


def create_command(archive, *options):
    return [sys.executable, "-m", "contour_classifier", "batch", archive, "-o", archive.with_name("out"), *options]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def assert_nothing_lost(summary):
    output = summary.report.parent
    assert summary.ok and summary.written + summary.up_to_date == SET_COUNT
    assert len({tuple(read_roi_names(path)) for path in output.glob("*.dcm")}) == 1
    files = [path for path in output.rglob("*") if path.is_file()]
    assert len(read_contents(output)) == SET_COUNT + len(DOCUMENTS) == len(files) - 1
    assert len({line["set"] for line in read_log(summary.audit_log)}) == SET_COUNT


def test_a_lost_worker_costs_at_most_its_own_job(tmp_path, monkeypatch):
    def run_jobs(*names):
        options = {"workers": 1, "scheduler": None, "progress": ignore_progress}
        return dict(workers.run_all(crash_once_or_always, deque(names), lambda n: (n, tmp_path / n), **options))

    outcomes = run_jobs("once", "always", "raises", "fine")
    assert (outcomes["once"], outcomes["fine"]) == ("once", "fine")
    assert "crashed" in str(outcomes["always"]) and isinstance(outcomes["raises"], ValueError)
    monkeypatch.setattr(workers, "JOB_TIMEOUT_S", 0.5)
    assert "hung" in str(run_jobs("hangs")["hangs"])


def test_a_killed_run_leaves_no_workers_and_resumes(archive):
    output = archive.with_name("out")
    with subprocess.Popen(create_command(archive, "--workers", "1")) as run:
        wait_until(lambda: len(list(output.glob("*.dcm"))) >= 2)
        children = psutil.Process(run.pid).children()
        run.kill()
    assert children
    wait_until(lambda: not any(c.is_running() and c.status() != psutil.STATUS_ZOMBIE for c in children))
    kept = read_copies(output)
    assert len(kept) < SET_COUNT

    summary = curate_archive(archive, output, workers=1)
    assert_nothing_lost(summary)
    assert summary.up_to_date == len(kept) and kept.items() <= read_contents(output).items()


@pytest.mark.parametrize("limit_bytes", [12_000, 70_000], ids=["no room for progress", "no room for a copy"])
def test_a_full_disk_stops_the_run_and_a_rerun_completes_it(archive, limit_bytes):
    resource = pytest.importorskip("resource")
    save_head(archive / "01.dcm", ImageComments="x" * 10_000, EncapsulatedDocument=b"x" * 100_000)
    run = subprocess.run(
        create_command(archive, "--workers", "1"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit_bytes, limit_bytes)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 1 and "make room" in run.stderr and len(run.stderr.splitlines()) == 1
    assert read_copies(archive.with_name("out")).keys() <= {"00.dcm"}
    assert_nothing_lost(curate_archive(archive, archive.with_name("out"), workers=1))


def test_raising_from_progress_cancels_and_stops_the_workers(archive):
    def cancel_run(progress_fraction):
        if progress_fraction:
            raise KeyboardInterrupt

    before = set(psutil.Process().children())
    with pytest.raises(KeyboardInterrupt):
        curate_archive(archive, archive.with_name("out"), workers=1, progress=cancel_run)
    assert set(psutil.Process().children()) == before
    assert 0 < len(read_copies(archive.with_name("out"))) < SET_COUNT


def test_two_runs_cannot_share_an_output(archive):
    with open_store(archive.with_name("out"), Readers()), pytest.raises(InputError, match="Another run"):
        curate_archive(archive, archive.with_name("out"))


def test_a_wrong_scheduler_address_is_refused(archive, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "CONNECT_TIMEOUT_S", 0.3)
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        for scheme in ("tcp", "typo"):
            with pytest.raises(InputError, match="No Dask scheduler"):
                curate_archive(
                    archive, archive.with_name("out"), scheduler=f"{scheme}://127.0.0.1:{listener.getsockname()[1]}"
                )


def test_a_cluster_finishes_when_one_of_its_two_workers_is_killed(archive, tmp_path):
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with ExitStack() as stack:
        cluster = stack.enter_context(distributed.LocalCluster(n_workers=0, **loopback))
        start = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--nthreads=1"]
        start += ["--host=127.0.0.1", "--no-nanny", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        nodes = [stack.enter_context(subprocess.Popen([*start, f"--local-directory={tmp_path}"])) for _ in range(2)]
        for node in nodes:
            stack.callback(node.kill)
        wait_until(lambda: len(cluster.scheduler.workers) == 2)

        def kill_worker(progress_fraction):
            if 0 < progress_fraction < 0.5:
                nodes[0].kill()

        summary = curate_archive(archive, tmp_path / "out", scheduler=cluster.scheduler_address, progress=kill_worker)
        assert nodes[0].poll() is not None and nodes[1].poll() is None
    assert_nothing_lost(summary)
