"""The product opens no connection and writes nothing to the home directory."""

import os
import re
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import SimpleITK as sitk

from contour_classifier import runtime
from extension.shipped_files import MODULE_DIRECTORY
from support.dicom_files import require_tool
from support.glands import create_neck_ct

INTERNET_CALL = re.compile(r"^.*\b(?:connect|sendto|sendmsg|sendmmsg)\(.*AF_INET.*$", re.MULTILINE)


@pytest.fixture
def run_isolated(tmp_path):
    """Run Python under strace, in a new network namespace, with an empty home and no telemetry opt-out inherited."""
    unshare = [require_tool("unshare"), "--map-root-user", "--net"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("this user cannot create a network namespace")
    home, trace_path = tmp_path / "home", tmp_path / "trace.txt"
    home.mkdir()
    strace = [require_tool("strace"), "-f", "--seccomp-bpf", "-e", "trace=%network,openat", "-o", trace_path]
    environment = {"HOME": str(home), "PATH": os.defpath, "PYTHONPATH": str(MODULE_DIRECTORY)}

    def run_python(*arguments):
        command = [*unshare, *strace, sys.executable, *arguments]
        process = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
        trace = trace_path.read_text()
        return SimpleNamespace(
            process=process, trace=trace, connections=INTERNET_CALL.findall(trace), home_files=list(home.rglob("*"))
        )

    return run_python


def test_the_trace_shows_a_connection_and_a_file_in_the_home_directory(run_isolated):
    script = "import pathlib, socket; (pathlib.Path.home() / 'id').touch(); socket.socket().connect(('127.0.0.1', 9))"
    run = run_isolated("-c", script)
    assert len(run.connections) == 1
    assert [path.name for path in run.home_files] == ["id"]


@pytest.mark.parametrize(
    "command", ["classify archive/RS.dcm", "segment ct.nrrd -o glands.seg.nrrd", "batch archive -o curated"]
)
def test_a_command_attempts_no_connection_and_leaves_the_home_directory_empty(run_isolated, tmp_path, command):
    demo = [sys.executable, "-m", "contour_classifier", "demo", "-o", tmp_path / "archive/RS.dcm"]
    subprocess.run(demo, check=True, capture_output=True)
    sitk.WriteImage(create_neck_ct(), tmp_path / "ct.nrrd")

    run = run_isolated("-m", "contour_classifier", *command.split())

    # The bundled networks run on the synthetic CT, but need not find a gland in it.
    assert run.process.returncode == 0 or (command.startswith("segment") and run.process.stderr.startswith("Error:"))
    assert '.onnx"' in run.trace
    assert "onnxruntime_pybind11_state" in run.trace
    assert run.connections == []
    assert run.home_files == []


def test_telemetry_is_disabled_before_the_first_session_if_onnxruntime_was_imported_earlier(monkeypatch, tmp_path):
    onnxruntime = Mock()
    monkeypatch.setitem(sys.modules, "onnxruntime", onnxruntime)
    monkeypatch.setattr(runtime, "_import_onnxruntime", runtime._import_onnxruntime.__wrapped__)
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "0")
    (tmp_path / "network.onnx").write_bytes(b"network")

    runtime.open_network(tmp_path / "network.onnx", runtime.compute_checksum(b"network"))

    calls = [name for name, *_ in onnxruntime.mock_calls]
    assert calls.index("disable_telemetry_events") < calls.index("InferenceSession")
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
