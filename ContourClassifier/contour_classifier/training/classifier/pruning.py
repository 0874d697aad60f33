"""Structured pruning of torchvision's ResNet18. Its depth and residual connections stay."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn


@torch.no_grad()
def prune_channels(resnet: Any, stage_widths: Sequence[int]) -> None:
    """Keep in each stage the `stage_widths` channels with the largest batch normalization scales, in place."""
    inputs = torch.arange(3)
    stages = resnet.layer1, resnet.layer2, resnet.layer3, resnet.layer4
    for stage, width in zip(stages, stage_widths, strict=True):
        # The shortcut of the first stage is the stem. All terms of a residual sum must keep the same channels.
        shortcut = stage[0].downsample or (resnet.conv1, resnet.bn1)
        outputs = _select_channels(width, shortcut[1], *(block.bn2 for block in stage))
        _prune_layer(shortcut[0], shortcut[1], inputs, outputs)
        for block in stage:
            hidden = _select_channels(width, block.bn1)
            _prune_layer(block.conv1, block.bn1, inputs if block.downsample else outputs, hidden)
            _prune_layer(block.conv2, block.bn2, hidden, outputs)
        inputs = outputs


def remove_unused_taps(resnet: nn.Module) -> None:
    """Remove the kernel taps of the last stage that read only padding in a 32 × 32 window. The output is unchanged."""
    for convolution in resnet.get_submodule("layer4").modules():
        if isinstance(convolution, nn.Conv2d) and convolution.kernel_size == (3, 3):
            size = convolution.stride[0]
            convolution.weight = nn.Parameter(convolution.weight.detach()[:, :, 1 : 1 + size, 1 : 1 + size].clone())
            convolution.kernel_size, convolution.padding = (size, size), (0, 0)


def _select_channels(count: int, *norms: nn.BatchNorm2d) -> Tensor:
    importance = torch.stack([norm.weight.abs() for norm in norms]).sum(dim=0)
    return importance.argsort(descending=True, stable=True)[:count].sort().values


def _prune_layer(convolution: nn.Conv2d, norm: nn.BatchNorm2d, inputs: Tensor, outputs: Tensor) -> None:
    convolution.weight = nn.Parameter(convolution.weight[outputs][:, inputs].contiguous())
    convolution.in_channels, convolution.out_channels, norm.num_features = len(inputs), len(outputs), len(outputs)
    norm.weight, norm.bias = nn.Parameter(norm.weight[outputs]), nn.Parameter(norm.bias[outputs])
    for name, statistics in list(norm.named_buffers()):
        if statistics.ndim:
            setattr(norm, name, statistics[outputs])
