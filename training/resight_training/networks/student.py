"""The network that is served: a MobileNetV3 with partial instance normalisation and attention pooling."""

import torch
from torch import Tensor, nn

from resight.domain.errors import SetupError
from resight_training.networks.backbones import create_backbone
from resight_training.networks.pixels import Standardise

PARTS = 4
STRIDE = 16
STYLE_STAGES = 3


class StyleFilter(nn.Module):
    """Instance normalisation removes a camera's cast, but colour too. Each channel learns how much."""

    def __init__(self, deviation: Tensor) -> None:
        super().__init__()
        self.kept = nn.Parameter(torch.full((1, len(deviation), 1, 1), 0.5))
        self.norm = nn.InstanceNorm2d(len(deviation), affine=True)
        # Both halves start at the scale that the pretrained layers after them expect.
        self.norm.weight = nn.Parameter(deviation.detach().abs() / 2)

    def forward(self, maps: Tensor) -> Tensor:
        filtered: Tensor = maps * self.kept + self.norm(maps)
        return filtered


class AttentionPool(nn.Module):
    """Parts that start as the whole and three stripes, and learn to follow a badly framed figure."""

    def __init__(self, channels: int, rows: int) -> None:
        super().__init__()
        self.attention = nn.Conv2d(channels, PARTS, 1, bias=False)
        nn.init.zeros_(self.attention.weight)
        heights = (torch.arange(rows) + 0.5) / rows
        stripes = [-(((heights - centre) * 4) ** 2) for centre in (1 / 6, 1 / 2, 5 / 6)]
        self.prior = nn.Parameter(torch.stack([torch.zeros(rows), *stripes]).view(1, PARTS, rows, 1))

    def forward(self, maps: Tensor) -> Tensor:
        weights: Tensor = (self.attention(maps) / 4 + self.prior).flatten(2).softmax(2)
        return (weights @ maps.flatten(2).transpose(1, 2)).flatten(1)


class Student(nn.Module):
    def __init__(self, backbone: str, height: int, dimension: int, *, pretrained: bool) -> None:
        super().__init__()
        if not backbone.startswith("mobilenetv3") or height % STRIDE:
            raise SetupError(f"A student needs a mobilenetv3 backbone and a height divisible by {STRIDE}.")
        mobile = create_backbone(backbone, pretrained=pretrained)
        # Without its last stride the map keeps enough rows to tell a bag from a shirt.
        strided = [layer for layer in mobile.modules() if getattr(layer, "stride", None) == (2, 2)]
        strided[-1].stride = (1, 1)
        for stage in mobile.blocks[:STYLE_STAGES]:
            norms = [layer for layer in stage[0].modules() if isinstance(layer, nn.BatchNorm2d)]
            stage.append(StyleFilter(norms[-1].weight))
        self.standardise = Standardise()
        self.trunk = nn.Sequential(mobile.conv_stem, mobile.bn1, *mobile.blocks)
        self.pool = AttentionPool(mobile.num_features, height // STRIDE)
        pooled = PARTS * mobile.num_features
        self.project = nn.Sequential(nn.BatchNorm1d(pooled), nn.Linear(pooled, dimension))

    def forward(self, pixels: Tensor) -> Tensor:
        embeddings: Tensor = self.project(self.pool(self.trunk(self.standardise(pixels))))
        return embeddings
