from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from torchvision.models import resnet18

from contour_classifier import InputError
from contour_classifier.anatomy.organs import CLASSES as ALL_CLASSES
from contour_classifier.classifier.metadata import Calibration, ModelMetadata, OrganCalibration
from contour_classifier.classifier.model import load_model
from contour_classifier.classifier.predict import predict_organs
from contour_classifier.classifier.relations import compute_pairwise_features
from contour_classifier.classifier.shape import compute_shape_features
from contour_classifier.demo import phantom
from contour_classifier.geometry.window import render_slice_windows
from contour_classifier.training.classifier import slice_network
from contour_classifier.training.classifier.base_model import read_base_weights
from contour_classifier.training.classifier.config import RESNET18_WIDTHS, SliceConfig
from contour_classifier.training.classifier.export import export_networks, write_model
from contour_classifier.training.classifier.pruning import prune_channels, remove_unused_taps
from contour_classifier.training.classifier.set_network import SetEnsemble
from contour_classifier.training.classifier.slice_network import POSITION_FEATURE_COUNT, SliceNetwork

STRUCTURES = list(phantom(12))
CLASSES = ("Liver", "Kidney_L", "Kidney_R", "Other")


@pytest.fixture(scope="module")
def networks():
    torch.manual_seed(0)
    slices, sets = SliceNetwork(SliceConfig(pretrained=False), len(CLASSES)).eval(), SetEnsemble(2, len(CLASSES)).eval()
    return slices, sets, export_networks(slices, sets, len(CLASSES))


@torch.no_grad()
def test_removing_unused_taps_keeps_the_output():
    torch.manual_seed(0)
    network, images = resnet18().eval(), torch.rand(4, 3, 32, 32)
    expected = network(images)
    remove_unused_taps(network)
    assert torch.allclose(network(images), expected, atol=1e-4)


@torch.no_grad()
def test_pruning_removes_exactly_the_channels_without_effect():
    torch.manual_seed(0)
    network, images = resnet18().eval(), torch.rand(4, 3, 32, 32)
    network.fc = torch.nn.Identity()
    for name, module in network.named_modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            is_hidden = name.startswith("layer") and name.endswith("bn1")
            module.weight[int(is_hidden) :: 2] = 0
            module.running_mean.normal_(0, 0.1)
    expected = network(images)[:, 1::2]
    prune_channels(network, [width // 2 for width in RESNET18_WIDTHS])
    assert expected.abs().max() > 0.01
    assert torch.allclose(network(images), expected, atol=1e-5)


@torch.no_grad()
def test_onnx_agrees_with_torch(tmp_path, networks):
    slices, sets, files = networks
    write_model(tmp_path, files, ModelMetadata(CLASSES))
    model = load_model(tmp_path)

    windows = render_slice_windows(STRUCTURES[0].stack)
    position = torch.randn(len(windows), POSITION_FEATURE_COUNT)
    actual = model.predict_slice_probabilities(model.compute_image_features(windows), position.numpy())
    assert actual == pytest.approx(slices(torch.tensor(windows), position).softmax(dim=1).numpy(), abs=1e-3)

    shapes = [compute_shape_features(structure.stack) for structure in STRUCTURES]
    neighbors, relations = compute_pairwise_features(shapes, 7)
    features, votes = np.array([shape.features for shape in shapes]), torch.rand(len(shapes), len(CLASSES))
    expected = sets(torch.tensor(features), votes, torch.tensor(relations), torch.tensor(neighbors))
    actual = model.predict_set_log_probabilities(features, votes.numpy(), neighbors, relations)
    assert actual == pytest.approx(expected.numpy(), abs=1e-2)


def test_a_model_brings_its_own_classes_frames_and_thresholds(tmp_path, networks):
    calibration = Calibration(organs={"Liver": OrganCalibration(rename_threshold=0.5, bias=20)})
    head, trunk = ModelMetadata.frames
    frames = head, replace(trunk, name="abdomen", default_anchor_kind="abdominal organs")
    write_model(tmp_path, networks[2], ModelMetadata(CLASSES, calibration, frames, neighbor_count=3))
    structure = STRUCTURES[0]
    result = predict_organs([structure], tmp_path, {structure.id: "Kidney_L"})
    prediction = result.predictions[structure.id]
    assert (prediction.organ, prediction.is_confident, prediction.classes) == ("Liver", True, CLASSES)
    assert (prediction.plausible_organs, prediction.excluded_organs) == ({"Liver"}, {"Kidney_L", "Kidney_R"})
    assert set(prediction.votes) <= set(CLASSES)
    assert (result.anchors[0].frame, result.anchors[0].kind) == ("abdomen", "abdominal organs")


@torch.no_grad()
def test_a_base_model_keeps_its_outputs_among_all_classes(tmp_path, networks):
    write_model(tmp_path, networks[2], ModelMetadata(CLASSES))
    ensemble = SetEnsemble(2).eval()
    ensemble.load_state_dict(read_base_weights(tmp_path, 2))
    shapes = [compute_shape_features(structure.stack) for structure in STRUCTURES]
    neighbors, relations = map(torch.tensor, compute_pairwise_features(shapes, 7))
    features, votes = torch.tensor(np.array([shape.features for shape in shapes])), torch.rand(len(shapes), 44)
    columns = [ALL_CLASSES.index(name) for name in CLASSES]
    expected = networks[1](features, votes[:, columns], relations, neighbors)
    actual = ensemble(features, votes, relations, neighbors)[:, columns].log_softmax(dim=1)
    assert torch.allclose(actual, expected, atol=1e-2)


def test_a_base_model_of_another_architecture_is_refused():
    with pytest.raises(InputError, match="cannot be a base model"):
        read_base_weights(Path(__file__).parents[1] / "fixtures" / "classifier" / "format-1", 1)


def test_the_download_sends_no_telemetry_or_token(monkeypatch):
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "0")
    monkeypatch.setattr("safetensors.torch.load_file", lambda path: path)
    monkeypatch.setattr(
        "huggingface_hub.hf_hub_download",
        lambda *_, **options: (slice_network.os.environ["HF_HUB_DISABLE_TELEMETRY"], options),
    )
    assert slice_network.download_imagenet_weights() == ("1", {"token": False})
