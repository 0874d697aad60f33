"""The slice network: a pruned ResNet18 on a slice's window, joined with its position by one hidden layer."""

import os

import torch
from torch import Tensor, nn
from torchvision.models import resnet18

from ...anatomy.organs import CLASSES
from ...classifier.anchor import FEATURES_PER_FRAME
from ...geometry.frames import DEFAULT_FRAMES
from .config import SliceConfig
from .pruning import prune_channels, remove_unused_taps

IMAGENET_WEIGHTS = "timm/resnet18.a1_in1k"
POSITION_FEATURE_COUNT = FEATURES_PER_FRAME * len(DEFAULT_FRAMES) + 1
POSITION_GAIN = 4.0  # balances the few position features against the many image features


def download_imagenet_weights() -> dict[str, Tensor]:
    """Return ResNet18's weights from the local cache or from huggingface.co, without telemetry or credentials."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read when huggingface_hub is imported
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    return load_file(hf_hub_download(IMAGENET_WEIGHTS, "model.safetensors", token=False))


class ImageTrunk(nn.Module):
    """uint8 windows → image features."""

    def __init__(self, config: SliceConfig) -> None:
        super().__init__()
        self.resnet = resnet18()
        if config.pretrained:
            self.resnet.load_state_dict(download_imagenet_weights())
        self.resnet.fc = nn.Identity()
        prune_channels(self.resnet, config.stage_widths)
        remove_unused_taps(self.resnet)
        uses_neighbors = config.image == "neighbors"
        self.gain: Tensor
        self.register_buffer("gain", torch.tensor([uses_neighbors, True, uses_neighbors]).view(3, 1, 1) * (2 / 255))

    def forward(self, windows: Tensor) -> Tensor:
        return self.resnet(windows.float() * self.gain - 0.5)


class SliceHead(nn.Module):
    """Image features and position features → a score for each class."""

    def __init__(self, config: SliceConfig, class_count: int) -> None:
        super().__init__()
        self.image_feature_count = 0 if config.image == "none" else config.stage_widths[-1]
        input_count, width = POSITION_FEATURE_COUNT + self.image_feature_count, config.hidden_width
        self.dropout = nn.Dropout(config.dropout[0])
        hidden = [nn.Linear(input_count, width), nn.ReLU(), nn.Dropout(config.dropout[1])] if width else []
        self.layers = nn.Sequential(*hidden, nn.Linear(width or input_count, class_count))

    def forward(self, features: Tensor, position: Tensor) -> Tensor:
        return self.layers(torch.cat([self.dropout(features), position * POSITION_GAIN], dim=1))


class SliceNetwork(nn.Module):
    def __init__(self, config: SliceConfig, class_count: int = len(CLASSES)) -> None:
        super().__init__()
        self.trunk = None if config.image == "none" else ImageTrunk(config)
        self.head = SliceHead(config, class_count)

    def compute_image_features(self, windows: Tensor) -> Tensor:
        if self.trunk is None:
            return torch.zeros(len(windows), 0, device=windows.device)
        return self.trunk(windows.contiguous(memory_format=torch.channels_last)).float()

    def forward(self, windows: Tensor, position: Tensor) -> Tensor:
        features = self.compute_image_features(windows)
        with torch.autocast(windows.device.type, enabled=False):  # bfloat16 would round positions by millimeters
            return self.head(features, position)
