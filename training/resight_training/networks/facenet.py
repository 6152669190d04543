"""FaceNet on Inception-ResNet-v1 (Schroff et al. 2015; Szegedy et al. 2017), the second paper's head network.

Attribute names follow the weights files that facenet-pytorch publishes, so that those load unchanged.
"""

from collections import OrderedDict

import torch
from torch import Tensor, nn
from torch.nn import functional as F

CHANNELS = 1792


def _unit(
    inputs: int, outputs: int, size: int | tuple[int, int] = 1, stride: int = 1, *, pad: bool = True
) -> nn.Sequential:
    padding = "same" if pad and stride == 1 else "valid"
    return nn.Sequential(
        OrderedDict(
            conv=nn.Conv2d(inputs, outputs, size, stride, padding, bias=False),
            bn=nn.BatchNorm2d(outputs, eps=0.001),
            relu=nn.ReLU(),
        )
    )


class Branches(nn.Module):
    """Several paths from one input, joined along the channels."""

    def __init__(self, *branches: nn.Module) -> None:
        super().__init__()
        self.names = [f"branch{number}" for number in range(len(branches))]
        for name, branch in zip(self.names, branches, strict=True):
            self.add_module(name, branch)

    def forward(self, maps: Tensor) -> Tensor:
        return torch.cat([getattr(self, name)(maps) for name in self.names], dim=1)


class Residual(Branches):
    """A 1x1 branch beside one branch for each list of kernel sizes, scaled and added to the input."""

    def __init__(
        self,
        channels: int,
        width: int,
        paths: list[list[tuple[int, int]]],
        scale: float,
        *,
        relu: bool = True,
    ) -> None:
        deeper = (
            nn.Sequential(_unit(channels, width), *(_unit(width, width, size) for size in path))
            for path in paths
        )
        super().__init__(_unit(channels, width), *deeper)
        self.conv2d = nn.Conv2d(width * len(self.names), channels, 1)
        self.scale, self.relu = scale, relu

    def forward(self, maps: Tensor) -> Tensor:
        maps = maps + self.scale * self.conv2d(super().forward(maps))
        return F.relu(maps) if self.relu else maps


def _inception_resnet() -> nn.Sequential:
    fine, middle, coarse = [[(3, 3)], [(3, 3), (3, 3)]], [[(1, 7), (7, 1)]], [[(1, 3), (3, 1)]]
    return nn.Sequential(
        OrderedDict(
            conv2d_1a=_unit(3, 32, 3, 2),
            conv2d_2a=_unit(32, 32, 3, pad=False),
            conv2d_2b=_unit(32, 64, 3),
            maxpool_3a=nn.MaxPool2d(3, 2),
            conv2d_3b=_unit(64, 80),
            conv2d_4a=_unit(80, 192, 3, pad=False),
            conv2d_4b=_unit(192, 256, 3, 2),
            repeat_1=nn.Sequential(*(Residual(256, 32, fine, 0.17) for _ in range(5))),
            mixed_6a=Branches(
                _unit(256, 384, 3, 2),
                nn.Sequential(_unit(256, 192), _unit(192, 192, 3), _unit(192, 256, 3, 2)),
                nn.MaxPool2d(3, 2),
            ),
            repeat_2=nn.Sequential(*(Residual(896, 128, middle, 0.1) for _ in range(10))),
            mixed_7a=Branches(
                nn.Sequential(_unit(896, 256), _unit(256, 384, 3, 2)),
                nn.Sequential(_unit(896, 256), _unit(256, 256, 3, 2)),
                nn.Sequential(_unit(896, 256), _unit(256, 256, 3), _unit(256, 256, 3, 2)),
                nn.MaxPool2d(3, 2),
            ),
            repeat_3=nn.Sequential(*(Residual(CHANNELS, 192, coarse, 0.2) for _ in range(5))),
            block8=Residual(CHANNELS, 192, coarse, 1, relu=False),
        )
    )


class FaceNet(nn.Module):
    def __init__(self, dimension: int) -> None:
        super().__init__()
        self.trunk = _inception_resnet()
        self.project = nn.Sequential(nn.Linear(CHANNELS, dimension, bias=False), nn.BatchNorm1d(dimension))

    def forward(self, pixels: Tensor) -> Tensor:
        embeddings: Tensor = self.project(self.trunk((pixels * 255 - 127.5) / 128).mean((2, 3)))
        return embeddings
