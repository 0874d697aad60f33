"""The 3D U-Nets: a small one for the locator and the coarse members, and the refiner."""

import torch
from torch import nn

DROPOUT = 0.05

Size = int | tuple[int, int, int]
IN_PLANE, IN_PLANE_STRIDE = (1, 3, 3), (1, 2, 2)


def _create_block(inputs: int, outputs: int, size: Size = 3, stride: Size = 1, dilation: int = 1) -> nn.Sequential:
    """A convolution with batch normalization and ReLU. A strided one has no padding."""
    depth, height, width = (each // 2 * dilation for each in ((size,) * 3 if isinstance(size, int) else size))
    padding = (depth, height, width) if stride == 1 else 0
    convolution = nn.Conv3d(inputs, outputs, size, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm3d(outputs), nn.ReLU(inplace=True))


class _ResidualBlock(nn.Module):
    def __init__(self, width: int, dilation: int = 1, size: Size = 3) -> None:
        super().__init__()
        self.branch = nn.Sequential(_create_block(width, width, size, dilation=dilation), nn.Dropout3d(DROPOUT))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return features + self.branch(features)


class UpsamplingSum(nn.Module):
    """Adds nearest-neighbor upsampled features by broadcasting, which keeps the channels-last format and bfloat16."""

    def __init__(self, slice_factor: int) -> None:
        super().__init__()
        self.slice_factor = slice_factor

    def forward(self, features: torch.Tensor, low_resolution: torch.Tensor) -> torch.Tensor:
        blocks = (
            features.movedim(1, -1).unflatten(3, (-1, 2)).unflatten(2, (-1, 2)).unflatten(1, (-1, self.slice_factor))
        )
        blocks = blocks + low_resolution.movedim(1, -1)[:, :, None, :, None, :, None]
        return blocks.flatten(5, 6).flatten(3, 4).flatten(1, 2).movedim(-1, 1)


class _Level(nn.Module):
    """A lower level of a U-Net: downsample, apply `layers`, upsample, and add the result to the input."""

    def __init__(self, outer_width: int, width: int, *layers: nn.Module, stride: tuple[int, int, int] = (2, 2, 2)):
        super().__init__()
        self.branch = nn.Sequential(
            _create_block(outer_width, width, stride, stride),
            *layers,
            _create_block(width, outer_width, 1),
        )
        self.merge = UpsamplingSum(stride[0])

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.merge(features, self.branch(features))


def create_coarse_network(output_count: int = 1, dilation: int = 1) -> nn.Module:
    """Three levels, for sizes divisible by four. `dilation` widens the receptive field for fine voxels."""
    bottom = _Level(32, 64, *(_ResidualBlock(64, each) for each in (1, dilation, dilation)))
    middle = _Level(16, 32, _ResidualBlock(32), _ResidualBlock(32), bottom, _ResidualBlock(32), _ResidualBlock(32))
    head = nn.Conv3d(16, output_count, 1)
    head.bias = nn.Parameter(torch.full((output_count,), -4.0))  # nearly every voxel is background
    return nn.Sequential(_create_block(1, 16), _ResidualBlock(16), middle, _create_block(16, 16), head)


def create_refiner() -> nn.Module:
    """Four levels, of which the first is two-dimensional, since its slices are twice as thick as its pixels.

    The outputs are the correction for guideline contours, the replacement logit and the correction for clinical ones.
    """
    level_4 = _Level(64, 96, _ResidualBlock(96), _ResidualBlock(96))
    level_3 = _Level(32, 64, _ResidualBlock(64), _ResidualBlock(64), level_4, _ResidualBlock(64))
    level_2_layers = _ResidualBlock(32, size=IN_PLANE), _ResidualBlock(32), level_3, _ResidualBlock(32)
    head = nn.Conv3d(16, 3, 1)
    nn.init.zeros_(head.weight)  # training starts from the coarse contours
    head.bias = nn.Parameter(torch.tensor([0.0, -2.0, 0.0]))  # few glands are replaced
    return nn.Sequential(
        _create_block(4, 16, IN_PLANE),
        _ResidualBlock(16, size=IN_PLANE),
        _Level(16, 32, *level_2_layers, stride=IN_PLANE_STRIDE),
        _create_block(16, 16, IN_PLANE),
        head,
    )


def move_network(network: nn.Module, device: torch.device) -> nn.Module:
    """`network` on `device`, in the form that trains fastest there."""
    for layer in network.modules():
        if device.type == "cpu" and isinstance(layer, nn.Conv3d) and layer.kernel_size == (1, 1, 1):
            layer.dilation = (2, 2, 2)  # changes no result, but avoids a slow routine: a step takes a fifth less
    return network.to(device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
