"""Which settings are saved with the scene, and which with the application."""

import pytest
import qt
import slicer

from contour_classifier.classifier.model import BUNDLED
from contour_classifier.scene.segments import get_segment_names
from support.slicer_scenes import create_phantom_node, save_and_reopen
from support.slicer_user import get_status_text, press_button, process_events

pytestmark = pytest.mark.usefixtures("stub_predictions")


@pytest.fixture
def profile_path(tmp_path):
    path = tmp_path / "clinic, é.csv"
    path.write_text("standard_name,output_name\nParotid_L,Parotis_li\n")
    return path


def test_options_and_selection_are_saved_with_the_scene(panel, logic, tmp_path):
    create_phantom_node(count=2)
    selected = create_phantom_node(count=10)
    name = selected.GetName()
    panel.names.selector.setCurrentNode(selected)
    press_button(panel.names, panel.names.classify_button)
    press_button(panel.names, panel.names.apply_button)
    panel.colors.click()
    panel.archive.input_directory.edit.text = directory = 'C:\\a b;c\\"é" 100%'
    logic.configure(archive_dry_run=True)
    assert panel.archive.dry_run.checked

    save_and_reopen(tmp_path / "scene.mrb")
    process_events()
    assert (panel.colors.checked, panel.archive.input_directory.edit.text) == (True, directory)
    assert panel.names.selector.currentNode().GetName() == name
    assert panel.names.revert_button.enabled
    slicer.mrmlScene.Clear()
    assert (panel.colors.checked, panel.archive.input_directory.edit.text) == (False, "")


def test_the_next_patient_gets_the_same_profile_and_models(panel, logic, profile_path, tmp_path):
    assert panel.names.configuration.text == "Profile: none (TG-263)"
    panel.paths["profile"].edit.text = str(profile_path)
    (tmp_path / "trained").symlink_to(BUNDLED)
    logic.configure(model=tmp_path / "trained", gland_model=tmp_path / "glands")
    slicer.mrmlScene.Clear()
    assert panel.names.configuration.text == "Profile: clinic, é.csv\nClassifier: trained"
    assert panel.paths["gland_model"].edit.text == str(tmp_path / "glands")
    node = create_phantom_node(count=10)
    press_button(panel.names, panel.names.classify_button)
    press_button(panel.names, panel.names.apply_button)
    assert "Parotis_li" in get_segment_names(node).values()


def test_the_next_session_finds_a_profile_that_was_set_by_a_relative_path(logic, profile_path, monkeypatch):
    monkeypatch.chdir(profile_path.parent)
    logic.configure(profile=profile_path.name)
    slicer.app.userSettings().sync()
    copy_path = profile_path.with_name("Slicer.ini")  # QSettings caches each file that it has opened
    qt.QFile.copy(slicer.app.userSettings().fileName(), str(copy_path))
    monkeypatch.setattr(slicer.app, "_settings", qt.QSettings(str(copy_path), qt.QSettings.IniFormat))
    assert logic.settings.profile == str(profile_path)


def test_a_saved_scene_does_not_bring_back_an_earlier_profile(logic, profile_path, tmp_path):
    logic.configure(profile=profile_path)
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    logic.configure(profile="")
    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"))
    assert logic.settings.profile == ""


def test_changing_the_profile_discards_the_proposals_of_the_previous_one(panel, logic, profile_path):
    create_phantom_node(count=10)
    press_button(panel.names, panel.names.classify_button)
    logic.configure(standard_colours=True)
    assert panel.names.apply_button.enabled
    logic.configure(profile=profile_path)
    assert not panel.names.apply_button.enabled
    assert "classify again" in get_status_text(panel.names)


def test_an_unknown_setting_is_refused(logic):
    with pytest.raises(TypeError, match="standard_color"):
        logic.configure(standard_color=True)
