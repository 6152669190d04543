"""The visual stream of "Combined visual and spatial-temporal information..." (sections 3.1.2 and 4.1)."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from resight_training.networks.backbones import create_backbone
from resight_training.networks.pixels import Standardise


class Encoder(nn.Module):
    """A backbone with max pooling and the paper's fc1."""

    def __init__(self, backbone: str, dimension: int, *, pretrained: bool) -> None:
        super().__init__()
        self.standardise = Standardise()
        self.trunk = create_backbone(backbone, pretrained=pretrained)
        self.channels: int = self.trunk.num_features
        self.fc1 = nn.Sequential(nn.Linear(self.channels, dimension), nn.BatchNorm1d(dimension))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Return the feature maps and the feature vector."""
        maps = self.trunk.forward_features(self.standardise(pixels))
        return maps, self.fc1(maps.flatten(2).max(2).values)


class VisualStream(nn.Module):
    """The content and edge encoders side by side, or the one encoder of the ablation's first two rows."""

    def __init__(self, backbone: str, dimension: int, encoders: int, *, pretrained: bool) -> None:
        super().__init__()
        built = [Encoder(backbone, dimension // encoders, pretrained=pretrained) for _ in range(encoders)]
        self.channels = sum(encoder.channels for encoder in built)
        self.encoders = nn.ModuleList(built)

    def forward(self, pixels: Tensor) -> Tensor:
        return torch.cat([F.normalize(encoder(pixels)[1]) for encoder in self.encoders], dim=1)


def decoder(channels: int) -> nn.Sequential:
    """Table 1: five 3x3 transposed convolutions, each doubling the size, from both encoders' maps to RGB."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise((channels, 512, 128, 64, 32, 3)):
        layers.append(nn.ConvTranspose2d(inputs, outputs, 3, stride=2, padding=1, output_padding=1))
        layers += [nn.Sigmoid()] if outputs == 3 else [nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*layers)
