"""The Slicer version, and the packages that Slicer does not bundle."""

import subprocess
import types
import unittest

import pytest
import slicer

from contour_classifier.errors import InputError
from contour_classifier.scene import requirements
from support.slicer_scenes import create_phantom_node
from support.slicer_user import get_status_text, open_panel, press_button

pytestmark = pytest.mark.usefixtures("stub_predictions")


@pytest.fixture
def installer(monkeypatch):
    """Each package counts as missing until pip has been called for it. `.answer` answers the questions."""
    state = types.SimpleNamespace(questions=[], calls=[], answer=True)
    monkeypatch.setattr(requirements, "is_installed", lambda name: name in str(state.calls))
    monkeypatch.setattr(slicer.util, "pip_install", state.calls.append)
    monkeypatch.setattr(
        slicer.util, "confirmOkCancelDisplay", lambda text, **_: state.questions.append(text) or state.answer
    )
    create_phantom_node(count=2)
    return state


def test_first_use_asks_once_and_installs_nothing_else(panel, installer):
    for _ in range(2):
        press_button(panel.names, panel.names.classify_button)
    assert len(installer.questions) == 1
    assert installer.calls == [["--no-deps", "--only-binary=:all:", "onnxruntime>=1.19"]]
    assert panel.names.review


def test_declining_or_a_failed_download_explains_the_offline_installation(panel, logic, installer, monkeypatch):
    def raise_pip_error(arguments):
        raise subprocess.CalledProcessError(1, "pip")

    monkeypatch.setattr(slicer.util, "pip_install", raise_pip_error)
    for installer.answer, cause in ((False, "was not installed"), (True, "could not be installed")):
        press_button(panel.names, panel.names.classify_button)
        assert cause in get_status_text(panel.names)
        assert "Without internet access" in get_status_text(panel.names)
    with pytest.raises(InputError, match="install_runtime"):
        logic.classify_scene()


def test_a_workbook_as_profile_needs_openpyxl(panel, logic, installer):
    logic.install_runtime()
    installer.answer, panel.paths["profile"].edit.text = False, "clinic.XLSX"
    press_button(panel.names, panel.names.classify_button)
    assert get_status_text(panel.names).startswith("openpyxl is needed")
    logic.install_package("openpyxl")
    assert installer.calls[-1] == ["--no-deps", "--only-binary=:all:", "openpyxl>=3.1", "et-xmlfile"]
    with pytest.raises(InputError, match="must be one of"):
        logic.install_package("numpy")


@pytest.mark.parametrize("answer", [True, False])
def test_an_archive_run_offers_the_optional_packages_once(panel, logic, installer, tmp_path, answer):
    logic.install_runtime()
    installer.answer = answer
    logic.configure(archive_input_directory=tmp_path / "missing", archive_output_directory=tmp_path / "curated")
    for _ in range(2):
        press_button(panel.archive, panel.archive.run_button)
    (question,) = installer.questions
    assert "nibabel" in question
    assert [requirements.is_installed(name) for name in ("nibabel", "openpyxl")] == [answer, answer]


def test_the_self_test_is_skipped_without_onnx_runtime(installer):
    from ContourClassifier import ContourClassifierTest

    result = unittest.TestResult()
    unittest.defaultTestLoader.loadTestsFromTestCase(ContourClassifierTest).run(result)
    assert (result.testsRun, len(result.skipped), result.wasSuccessful(), installer.calls) == (1, 1, True, [])


def test_an_older_slicer_is_named_as_the_cause(logic, installer, monkeypatch):
    monkeypatch.setattr(slicer.app, "minorVersion", 10)
    expected = "Contour Classifier requires Slicer 5.12 or later, and this is Slicer 5.10."
    widget = open_panel()
    assert [label.text for label in slicer.util.findChildren(widget.window, className="QLabel")] == [expected]
    widget.cleanup()
    widget.window.delete()
    for action in (logic.classify_scene, logic.install_runtime, lambda: logic.curate_archive("exports", "curated")):
        with pytest.raises(InputError, match=expected):
            action()
