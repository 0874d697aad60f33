"""`Testing/fixtures/classifier` holds tiny format 1 networks, and the results that release 3f78939 gave with them."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from contour_classifier import InputError
from contour_classifier.classifier.metadata import parse_metadata, serialize_metadata
from contour_classifier.classifier.model import BUNDLED, load_model
from contour_classifier.classifier.predict import predict_organs
from contour_classifier.geometry import SliceStack, Structure

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures" / "classifier"
RELEASED_RESULTS = json.loads((FIXTURE_DIRECTORY / "format-1-results.json").read_bytes())


def read_structures():
    fields = "occupancy", "z_mm", "corner_mm", "pixel_mm"
    with np.load(FIXTURE_DIRECTORY / "phantom-stacks.npz") as arrays:
        stacks = [SliceStack(*(arrays[f"{index}/{field}"] for field in fields)) for index in range(len(arrays) // 4)]
    return [Structure(str(index), "", stack) for index, stack in enumerate(stacks)]


@pytest.mark.parametrize("expected", RELEASED_RESULTS, ids=lambda result: str(result["anchor"]))
@pytest.mark.parametrize("is_rewritten", [False, True])
def test_a_format_1_model_gives_its_released_results(tmp_path, expected, is_rewritten):
    directory = shutil.copytree(FIXTURE_DIRECTORY / "format-1", tmp_path / "model")
    if is_rewritten:
        (directory / "model.json").write_bytes(serialize_metadata(load_model(directory).metadata))
    result = predict_organs(read_structures(), directory, expected["anchor"])
    assert result.anchors[0].kind == expected["kind"]
    assert [[p.organ, p.confidence, p.is_confident, p.votes] for p in result.predictions.values()] == [
        [organ, pytest.approx(confidence, abs=2e-3), *rest] for organ, confidence, *rest in expected["structures"]
    ]


def test_a_format_1_model_keeps_its_25_organs():
    model_directory = FIXTURE_DIRECTORY / "format-1"
    prediction = predict_organs(read_structures(), model_directory).predictions["0"]
    assert len(prediction.probabilities) == 26
    assert "Liver" not in prediction.excluded_organs | prediction.plausible_organs
    assert load_model(model_directory).metadata.training == {"patients": {"training": 2, "validation": 1}}
    with pytest.raises(InputError, match="cannot be 'Liver'"):
        predict_organs(read_structures(), model_directory, {"0": "Liver"})


def test_a_format_2_model_keeps_its_calibration_and_the_full_weight_of_no_organ():
    document = json.loads(serialize_metadata(load_model().metadata)) | {"format_version": 2}
    del document["calibration"]["selection_other_weight"]
    calibration = parse_metadata(json.dumps(document).encode()).calibration
    assert calibration == replace(load_model().calibration, selection_other_weight=1)


def test_metadata_survives_serialization():
    content = serialize_metadata(load_model().metadata)
    assert json.loads(serialize_metadata(parse_metadata(content))) == json.loads(content)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 99}, "newer release"),
        ({"classes": ["Brain", "Other"]}, "lists 2 classes, but slice_head.onnx has"),
        ({"classes": ["Tail", "Other"]}, "class 'Tail'"),
        ({"classes": ["Other", "Brain"]}, "class 'Other'"),
        ({"classes": ["Brain", "Brain", "Other"]}, "distinct"),
        ({"calibration": []}, "does not describe"),
        ({"sha256": {}}, "does not describe"),
        ({"sha256": dict.fromkeys(["slice_trunk", "slice_head", "set"], "0")}, "damaged"),
    ],
)
def test_inconsistent_metadata_is_refused(tmp_path, change, cause):
    directory = shutil.copytree(BUNDLED, tmp_path / "model")
    document = json.loads(serialize_metadata(load_model().metadata))
    (directory / "model.json").write_text(json.dumps(document | change))
    with pytest.raises(InputError, match=cause):
        load_model(directory)


def test_a_directory_without_metadata_is_refused(tmp_path):
    with pytest.raises(InputError, match="no trained classifier"):
        load_model(tmp_path)
