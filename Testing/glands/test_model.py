"""The gland model directory: its stored keys, its earlier formats and its errors."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from contour_classifier import InputError
from contour_classifier.glands import find_glands, grids
from contour_classifier.glands.config import Thresholds, TissueConfig
from contour_classifier.glands.crop import create_crop
from contour_classifier.glands.metadata import METADATA_FILE_NAME, parse_config, serialize_config
from contour_classifier.glands.model import BUNDLED_DIRECTORY, load_model
from support.glands import create_neck_ct, create_threshold_model

FIXTURES = Path(__file__).parents[1] / "fixtures" / "glands"


@pytest.fixture
def model_directory(tmp_path):
    """A model as the first release wrote it, reduced to one member for each gland type."""
    for name in ("locator.onnx", "Parotid-01.onnx", "Glnd_Submand-01.onnx"):
        shutil.copy(BUNDLED_DIRECTORY / name, tmp_path)
    shutil.copy(FIXTURES / "format-2.json", tmp_path / METADATA_FILE_NAME)
    return tmp_path


def update_metadata(directory, **changes):
    path = directory / METADATA_FILE_NAME
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))


@pytest.mark.parametrize("version", [1, 2])
def test_earlier_formats_get_the_values_that_they_were_used_with(model_directory, version):
    update_metadata(model_directory, format_version=version)
    model = load_model(model_directory)
    expected = json.loads((FIXTURES / "format-2-migrated.json").read_bytes())
    expected |= {"format_version": 4, "uses_scan_voxels": version == 2, "tissue": {"fine": None, "coarse": None}}
    assert json.loads(json.dumps(serialize_config(model.config))) == expected
    assert (model.member_count, model.refiners) == (1, ())
    assert model.locator(np.zeros((8, 8, 8), np.float32)).shape == (4, 8, 8, 8)


def test_format_3_keeps_its_values_and_has_no_tissue_classifier(model_directory):
    stored = json.loads((FIXTURES / "format-2-migrated.json").read_bytes())
    update_metadata(model_directory, **stored | {"vote_probability": 0.4, "refiners": []})
    config = load_model(model_directory).config
    assert (stored["format_version"], config.vote_probability, config.tissue) == (3, 0.4, TissueConfig())


def test_format_1_gets_the_interpolated_crops_that_it_was_trained_on(model_directory):
    update_metadata(model_directory, format_version=1)
    config = load_model(model_directory).config
    for spacing_mm in ((2, 2, 2.5), (4.5, 4.5, 3)):
        crop = create_crop(create_neck_ct(spacing_mm), "Parotid_L", np.array([51.0, 12, 22]), config)
        assert crop.grid.GetSpacing() == (3.9, 3.9, 2.5)
        assert grids.compute_corners_lps_mm(crop.grid).mean(axis=0) == pytest.approx([51, 12, 22])


def test_thresholds_survive_storage_and_decide_the_status():
    model = create_threshold_model(3)
    parotid = replace(model.config.parotid, coarse_thresholds=Thresholds(0.9, 0, (0.5, 0, 0.25), 0.8, 0.4))
    submandibular = replace(model.config.submandibular, coarse_thresholds=Thresholds(1.01))
    config = replace(model.config, parotid=parotid, submandibular=submandibular, tissue=TissueConfig((0.5, -1.0)))
    assert parse_config(json.loads(json.dumps(serialize_config(config)))) == config
    result = find_glands(create_neck_ct(), model=replace(model, config=config))
    assert [(gland.status, gland.predicted_dice) for gland in result] == [("review", 0.75)] * 2 + [
        ("not found", None)
    ] * 2


def test_result_keeps_the_keys_and_values_of_the_first_release():
    expected = json.loads((FIXTURES / "result-1.json").read_bytes())
    result = find_glands(create_neck_ct(), model=create_threshold_model()).to_dict()
    for gland, expected_gland in zip(result.pop("glands"), expected.pop("glands"), strict=True):
        assert gland.items() >= expected_gland.items()
    assert result == expected


@pytest.mark.parametrize(
    ("file_name", "content", "message"),
    [
        (METADATA_FILE_NAME, '{"format_version": 5}', "later release"),
        (METADATA_FILE_NAME, '{"format_version": 3}', "damaged"),
        (METADATA_FILE_NAME, "{", "damaged"),
        ("Parotid-01.onnx", "x", "checksum"),
    ],
)
def test_damaged_model_is_refused(model_directory, file_name, content, message):
    (model_directory / file_name).write_text(content)
    with pytest.raises(InputError, match=message):
        load_model(model_directory)
