"""OSNet x1.0 (Zhou et al., "Omni-Scale Feature Learning for Person Re-Identification").

Attribute names follow the makers' weights files, so that those load unchanged.
"""

from collections import OrderedDict

from torch import Tensor, nn
from torch.nn import functional as F

CHANNELS = 512


def _unit(inputs: int, outputs: int, size: int = 1, stride: int = 1, *, relu: bool = True) -> nn.Sequential:
    return nn.Sequential(
        OrderedDict(
            conv=nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False),
            bn=nn.BatchNorm2d(outputs),
            relu=nn.ReLU() if relu else nn.Identity(),
        )
    )


def _lite(channels: int) -> nn.Sequential:
    return nn.Sequential(
        OrderedDict(
            conv1=nn.Conv2d(channels, channels, 1, bias=False),
            conv2=nn.Conv2d(channels, channels, 3, padding=1, groups=channels, bias=False),
            bn=nn.BatchNorm2d(channels),
            relu=nn.ReLU(),
        )
    )


class AggregationGate(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.fc1 = nn.Conv2d(channels, channels // 16, 1)
        self.fc2 = nn.Conv2d(channels // 16, channels, 1)

    def forward(self, maps: Tensor) -> Tensor:
        return maps * F.sigmoid(self.fc2(F.relu(self.fc1(F.adaptive_avg_pool2d(maps, 1)))))


class OmniScaleBlock(nn.Module):
    """Four streams with receptive fields of 3, 5, 7 and 9, mixed by one shared gate."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        narrow = outputs // 4
        self.conv1 = _unit(inputs, narrow)
        self.conv2a = _lite(narrow)
        self.conv2b, self.conv2c, self.conv2d = (
            nn.Sequential(*(_lite(narrow) for _ in range(depth))) for depth in (2, 3, 4)
        )
        self.gate = AggregationGate(narrow)
        self.conv3 = _unit(narrow, outputs, relu=False)
        self.downsample = nn.Identity() if inputs == outputs else _unit(inputs, outputs, relu=False)

    def forward(self, maps: Tensor) -> Tensor:
        narrow = self.conv1(maps)
        mixed = self.gate(self.conv2a(narrow))
        for stream in (self.conv2b, self.conv2c, self.conv2d):
            mixed = mixed + self.gate(stream(narrow))
        return F.relu(self.conv3(mixed) + self.downsample(maps))


def _stage(inputs: int, outputs: int, *, halve: bool) -> nn.Sequential:
    stage = nn.Sequential(OmniScaleBlock(inputs, outputs), OmniScaleBlock(outputs, outputs))
    return stage.append(nn.Sequential(_unit(outputs, outputs), nn.AvgPool2d(2))) if halve else stage


def osnet_trunk() -> nn.Sequential:
    """Normalised pixels to 512 feature maps at a sixteenth of the size."""
    return nn.Sequential(
        OrderedDict(
            conv1=_unit(3, 64, 7, 2),
            maxpool=nn.MaxPool2d(3, 2, 1),
            conv2=_stage(64, 256, halve=True),
            conv3=_stage(256, 384, halve=True),
            conv4=_stage(384, CHANNELS, halve=False),
            conv5=_unit(CHANNELS, CHANNELS),
        )
    )


def osnet() -> nn.Sequential:
    """The whole network with its makers' 512-d head: the baseline that speed is measured against."""
    head = nn.Sequential(nn.Linear(CHANNELS, CHANNELS), nn.BatchNorm1d(CHANNELS), nn.ReLU())
    return nn.Sequential(osnet_trunk(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), head)
