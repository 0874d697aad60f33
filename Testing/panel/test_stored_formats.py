"""Files that release 0.1.0 wrote from the demo phantom."""

import csv
from pathlib import Path

import pytest
import slicer

from contour_classifier.scene import tags
from contour_classifier.scene.segments import get_segments, read_tag
from contour_classifier.scene.settings import Settings
from support.slicer_scenes import create_phantom_node

FIXTURES = Path(__file__).parents[1] / "fixtures" / "slicer"


def load_scene(text, directory):
    (directory / "scene.mrml").write_text(text)
    slicer.mrmlScene.SetURL(str(directory / "scene.mrml"))
    assert slicer.mrmlScene.Connect()


def test_version_1_tags_are_written_unchanged_and_reverted(logic):
    node = slicer.util.loadSegmentation(str(FIXTURES / "tags-v1.seg.nrrd"))
    segment = next(iter(get_segments(node).values()))
    stored = [read_tag(segment, tag) for tag in (tags.NAME_TAG, tags.STATE_TAG)]
    tags.write_original(segment, tags.read_original(segment))
    assert [read_tag(segment, tag) for tag in (tags.NAME_TAG, tags.STATE_TAG)] == stored

    assert list(logic.revert(node).values()) == ["Lens_R", "Lens_L", "chiasm"]
    label = tags.read_label(segment)
    assert (label.raw_name, label.is_name_generated, label.is_color_generated) == (b"Lens_R", True, True)
    assert label.color == pytest.approx((0.36, 0.9, 0.40752))
    assert "SCT^85756007^Tissue" in label.terminology


def test_the_settings_of_a_version_1_scene_open_whole(logic, tmp_path):
    load_scene((FIXTURES / "settings-v1.mrml").read_text(), tmp_path)
    assert logic.settings == Settings(
        standard_colours=True,
        model="/models/classifier",
        profile="/clinic/names.csv",
        gland_model="/models/glands",
        gland_cutoff=8,
        gland_uncertainty=True,
        archive_input_directory="/exports",
        archive_output_directory="/curated",
        archive_dry_run=True,
        archive_glands=True,
    )
    logic.configure(profile="")
    assert logic.settings.profile == ""


@pytest.mark.parametrize("has_application_profile", [False, True])
def test_the_profile_of_a_version_1_scene_migrates_unless_one_is_set(panel, logic, tmp_path, has_application_profile):
    scene_profile, application_profile = tmp_path / "scene.csv", tmp_path / "application.csv"
    scene_profile.touch()
    if has_application_profile:
        logic.configure(profile=application_profile)
    text = (FIXTURES / "settings-v1.mrml").read_text().replace("/clinic/names.csv", scene_profile.as_posix())
    load_scene(text, tmp_path)
    assert panel.names.configuration.text.startswith("Profile: scene.csv")
    slicer.mrmlScene.Clear()
    assert logic.settings.profile == str(application_profile if has_application_profile else scene_profile)
    assert logic.settings.model == ""  # the scene's model directory does not exist


@pytest.mark.usefixtures("stub_predictions")
def test_the_csv_report_keeps_the_columns_of_version_1(logic, tmp_path):
    logic.save_report(logic.classify(create_phantom_node()), tmp_path / "report.csv")
    expected, actual = (
        list(csv.reader(path.read_text("utf-8-sig").splitlines()))
        for path in (FIXTURES / "report-v1.csv", tmp_path / "report.csv")
    )
    assert actual[0][: len(expected[0])] == expected[0]
    assert [row[1] for row in actual] == [row[1] for row in expected]
    assert next(row[2:5] for row in actual if row[1] == "lt par") == next(r[2:5] for r in expected if r[1] == "lt par")
