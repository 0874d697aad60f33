"""A trained U-Net → ONNX, with every 3D convolution rewritten as a 2D one.

ONNX Runtime has optimized kernels only for 2D convolutions. So the slices become the batch, and the slices that a
kernel spans are concatenated as channels. The result is the same, in under two thirds of the time.
"""

from copy import deepcopy

import torch
from torch import nn
from torch.nn import functional

from ..onnx_export import export_onnx
from .network import UpsamplingSum


def export_probability_network(network: nn.Module) -> bytes:
    """A locator or coarse member followed by a sigmoid, for one image of any size."""
    return _export_planar(nn.Sequential(network, nn.Sigmoid()), 1, "probability")


def export_refiner(network: nn.Module) -> bytes:
    """A refiner without its output for clinical contours, which serves only training."""
    return _export_planar(nn.Sequential(network, _ChannelSelection(2)), 4, "logits")


def _export_planar(network: nn.Module, channel_count: int, output_name: str) -> bytes:
    inputs = {"image": torch.zeros(1, channel_count, 12, 24, 24)}
    return export_onnx(_PlanarNetwork(network), inputs, output_name, {"image": [2, 3, 4], output_name: [2, 3, 4]})


class _ChannelSelection(nn.Module):
    def __init__(self, channel_count: int) -> None:
        super().__init__()
        self.channel_count = channel_count

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return features[:, : self.channel_count]


class _PlanarNetwork(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = deepcopy(network)
        for parent in list(self.network.modules()):
            for name, layer in parent.named_children():
                setattr(parent, name, _convert_to_planar(layer))

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return self.network(image[0].transpose(0, 1)).transpose(0, 1)[None]


def _convert_to_planar(layer: nn.Module) -> nn.Module:
    """`layer` for inputs (z, channels, y, x) instead of (1, channels, z, y, x)."""
    match layer:
        case nn.Conv3d():
            return _PlanarConvolution(layer)
        case nn.BatchNorm3d():
            norm = nn.BatchNorm2d(layer.num_features, layer.eps)
            norm.load_state_dict(layer.state_dict())
            return norm
        case UpsamplingSum():
            return _PlanarUpsamplingSum(layer.slice_factor)
        case nn.Dropout3d():
            return nn.Identity()
    return layer


class _PlanarConvolution(nn.Module):
    def __init__(self, layer: nn.Conv3d) -> None:
        super().__init__()
        self.weight = nn.Parameter(layer.weight.data.transpose(1, 2).flatten(1, 2).contiguous())
        self.bias = layer.bias
        self.stride, self.padding = layer.stride, tuple(map(int, layer.padding))
        self.dilation = layer.dilation[0] if layer.kernel_size[0] > 1 else 1
        self.taps = [tap * self.dilation for tap in range(layer.kernel_size[0])]

    def forward(self, slices: torch.Tensor) -> torch.Tensor:
        if self.padding[0]:
            slices = functional.pad(slices, (0, 0, 0, 0, 0, 0, self.padding[0], self.padding[0]))
        if len(self.taps) > 1:
            slices = torch.cat([slices[tap : tap - self.taps[-1] or None : self.stride[0]] for tap in self.taps], dim=1)
        return functional.conv2d(slices, self.weight, self.bias, self.stride[1:], self.padding[1:], self.dilation)


class _PlanarUpsamplingSum(nn.Module):
    def __init__(self, slice_factor: int) -> None:
        super().__init__()
        self.slice_factor = slice_factor

    def forward(self, slices: torch.Tensor, low_resolution: torch.Tensor) -> torch.Tensor:
        if self.slice_factor > 1:
            low_resolution = torch.stack([low_resolution] * self.slice_factor, dim=1).flatten(0, 1)
        return slices + functional.interpolate(low_resolution, scale_factor=2.0)
