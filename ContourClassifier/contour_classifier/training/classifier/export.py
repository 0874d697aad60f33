"""Writing trained networks as a model directory."""

import math
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from ...classifier.metadata import METADATA_FILE_NAME, ModelMetadata, serialize_metadata
from ...classifier.relations import RELATION_FEATURE_COUNT
from ...classifier.shape import SHAPE_FEATURE_COUNT
from ...geometry.window import DEFAULT_WINDOW
from ...io.atomic import write_atomically
from ...runtime import compute_checksum
from ..onnx_export import export_onnx
from .set_network import SetEnsemble
from .slice_network import POSITION_FEATURE_COUNT, ImageTrunk, SliceNetwork


def export_networks(slices: SliceNetwork, sets: SetEnsemble, class_count: int) -> dict[str, bytes]:
    """Return each network's ONNX file by name."""
    assert slices.trunk is not None
    size = DEFAULT_WINDOW.pixel_count
    trunk_inputs = {"windows": torch.zeros(2, 3, size, size, dtype=torch.uint8)}
    head_inputs = {
        "features": torch.zeros(2, slices.head.image_feature_count),
        "position": torch.zeros(2, POSITION_FEATURE_COUNT),
    }
    set_inputs = {
        "shapes": torch.zeros(3, SHAPE_FEATURE_COUNT),
        "votes": torch.zeros(3, class_count),
        "relations": torch.zeros(3, 2, RELATION_FEATURE_COUNT),
        "neighbours": torch.zeros(3, 2, dtype=torch.int64),
    }
    pair_axes = {"relations": [0, 1], "neighbours": [0, 1]}
    return {
        name: export_onnx(module, inputs, output, {key: pair_axes.get(key, [0]) for key in (*inputs, output)})
        for name, module, inputs, output in (
            ("slice_trunk", _convert_third_stage(slices.trunk), trunk_inputs, "features"),
            ("slice_head", slices.head, head_inputs, "scores"),
            ("set", sets, set_inputs, "log_probabilities"),
        )
    }


class _DenseConvolution(nn.Module):
    """A convolution with batch normalization, as one matrix product over a whole feature map of `size` × `size`."""

    @torch.no_grad()
    def __init__(self, convolution: nn.Conv2d, norm: nn.BatchNorm2d, size: int) -> None:
        super().__init__()
        fused, self.shape = fuse_conv_bn_eval(convolution, norm), (convolution.in_channels, size, size)
        feature_count = math.prod(self.shape)
        bias = fused(torch.zeros(1, *self.shape)).flatten()
        self.linear = nn.Linear(feature_count, feature_count)
        self.linear.weight.copy_((fused(torch.eye(feature_count).view(-1, *self.shape)).flatten(1) - bias).T)
        self.linear.bias.copy_(bias)

    def forward(self, features: Tensor) -> Tensor:
        return self.linear(features.flatten(1)).view(-1, *self.shape)


def _convert_third_stage(trunk: ImageTrunk) -> nn.Module:
    """Return an equivalent trunk. On the third stage's 2 × 2 maps, a matrix product takes a third of the time."""
    trunk = deepcopy(trunk).cpu().eval()
    for index, block in enumerate(trunk.resnet.layer3):
        for number in (1, 2) if index else (2,):  # the first convolution has a stride
            convolution, norm = block.get_submodule(f"conv{number}"), block.get_submodule(f"bn{number}")
            block.add_module(f"conv{number}", _DenseConvolution(convolution, norm, DEFAULT_WINDOW.pixel_count // 16))
            block.add_module(f"bn{number}", nn.Identity())
    return trunk


def write_model(directory: Path, networks: Mapping[str, bytes], metadata: ModelMetadata) -> None:
    """Write the metadata last, so that an incomplete directory cannot be opened as a model."""
    for name, content in networks.items():
        write_atomically(directory / f"{name}.onnx", content)
    checksums = {name: compute_checksum(content) for name, content in networks.items()}
    write_atomically(directory / METADATA_FILE_NAME, serialize_metadata(replace(metadata, network_checksums=checksums)))
