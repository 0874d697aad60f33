"""Background jobs, changes of scene, and errors."""

import logging
import threading
import time

import pytest
import qt
import slicer

from contour_classifier import api
from support.slicer_scenes import create_phantom_node
from support.slicer_user import get_status_text, press_button, process_events, wait_until_idle

pytestmark = pytest.mark.usefixtures("stub_predictions")


@pytest.fixture
def running_section(panel, monkeypatch):
    """The names section, half-way through a classification that goes on until `.finish` is set."""
    finish, predict_organs = threading.Event(), api.predict_organs

    def predict_until_released(structures, model, anchor, progress):
        while not finish.wait(0.005):
            progress(0.5)
        return predict_organs(structures, model, anchor, progress)

    monkeypatch.setattr(api, "predict_organs", predict_until_released)
    create_phantom_node(count=10)
    panel.names.classify_button.click()
    while panel.names.status.is_busy and panel.names.status.bar.value < 50:
        process_events()
    panel.names.finish = finish
    return panel.names


def test_the_window_responds_while_a_job_runs_and_cancel_stops_it(running_section):
    assert running_section.status.bar.visible
    assert not running_section.classify_button.enabled
    running_section.status.cancel_button.click()
    wait_until_idle(running_section)
    assert (get_status_text(running_section), running_section.review, running_section.status.bar.visible) == (
        "Cancelled.",
        None,
        False,
    )
    running_section.finish.set()
    press_button(running_section, running_section.classify_button)
    assert running_section.review


def test_work_proceeds_under_an_idle_event_loop(panel):
    iterations, loop = [], qt.QEventLoop()
    timeout = qt.QTimer()
    timeout.connect("timeout()", loop.quit)
    timeout.start(20_000)
    panel.names.status.start_job(
        lambda progress: [iterations.append(time.sleep(0.001)) for _ in range(100)], lambda _: loop.quit()
    )
    loop.exec_()
    timeout.stop()
    assert len(iterations) == 100


@pytest.mark.parametrize("event", ["close the scene", "delete the node", "choose another node"])
def test_losing_the_node_in_mid_run_is_harmless(running_section, event):
    if event == "close the scene":
        slicer.mrmlScene.Clear()
    elif event == "delete the node":
        slicer.mrmlScene.RemoveNode(running_section.selector.currentNode())
    else:
        running_section.selector.setCurrentNode(create_phantom_node(count=2))
    running_section.finish.set()
    wait_until_idle(running_section)
    assert running_section.review is None
    assert not running_section.apply_button.enabled


def test_deleting_another_node_keeps_the_review(panel):
    other, node = create_phantom_node(count=2), create_phantom_node(count=10)
    panel.names.selector.setCurrentNode(node)
    press_button(panel.names, panel.names.classify_button)
    slicer.mrmlScene.RemoveNode(other)
    assert panel.names.apply_button.enabled


def test_revert_is_offered_after_a_script_applied(panel, logic):
    node = create_phantom_node(count=10)
    logic.apply(node, logic.classify(node))
    process_events()
    assert panel.names.revert_button.enabled


def test_errors_are_sentences(panel, tmp_path, monkeypatch, caplog):
    names = panel.names
    create_phantom_node(count=2)
    panel.paths["profile"].edit.text = str(tmp_path / "missing.csv")
    press_button(names, names.classify_button)
    assert get_status_text(names) == "The file missing.csv could not be used: No such file or directory."

    panel.paths["profile"].edit.clear()
    monkeypatch.setattr(api, "predict_organs", lambda *arguments: 1 / 0)
    press_button(names, names.classify_button)
    assert get_status_text(names).startswith("An internal error")
    assert [record.levelno for record in caplog.records] == [logging.ERROR]
    assert names.classify_button.enabled
    caplog.clear()


def test_every_control_has_a_tooltip(panel):
    sections = (panel.names, panel.glands, panel.archive)
    kinds = ("QPushButton", "QCheckBox", "QLineEdit", "QSlider")
    controls = [c for s in sections for kind in kinds for c in slicer.util.findChildren(s.widget, className=kind)]
    assert len(controls) > 20
    assert [
        control for control in controls if not control.toolTip and control.parent() != panel.names.votes_section
    ] == []
