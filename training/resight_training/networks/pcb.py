"""The body network of "Multi-Modal Long-Term Person Re-Identification": OSNet under PCB's six stripes."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from resight.domain.errors import SetupError
from resight_training.networks.osnet import CHANNELS, osnet_trunk
from resight_training.networks.pixels import Standardise

STRIPES = 6


class StripedOSNet(nn.Module):
    def __init__(self, height: int, dimension: int) -> None:
        super().__init__()
        if height % (16 * STRIPES) or dimension % STRIPES:
            raise SetupError(f"Six stripes need a height divisible by {16 * STRIPES} and a dimension by 6.")
        size = dimension // STRIPES
        self.standardise = Standardise()
        self.trunk = osnet_trunk()
        self.reducers = nn.ModuleList(
            nn.Sequential(nn.Linear(CHANNELS, size, bias=False), nn.BatchNorm1d(size)) for _ in range(STRIPES)
        )

    def parts(self, pixels: Tensor) -> Tensor:
        """Return [n, stripe, channels], from the top down."""
        stripes = self.trunk(self.standardise(pixels)).mean(3).unflatten(2, (STRIPES, -1)).mean(3)
        return torch.stack([reduce(stripes[:, :, row]) for row, reduce in enumerate(self.reducers)], dim=1)

    def forward(self, pixels: Tensor) -> Tensor:
        return F.normalize(self.parts(pixels), dim=2).flatten(1)
