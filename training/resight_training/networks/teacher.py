"""A large network that is too slow to serve: any timm ViT or CNN with one global and three stripe parts."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from resight_training.networks.backbones import create_backbone
from resight_training.networks.pixels import Standardise

STRIPES = 3


class Teacher(nn.Module):
    def __init__(self, backbone: str, height: int, width: int, *, pretrained: bool) -> None:
        super().__init__()
        self.transformer = "vit" in backbone.split(".")[0].split("_")
        options = {"img_size": (height, width), "drop_path_rate": 0.1} if self.transformer else {}
        self.standardise = Standardise()
        self.trunk = create_backbone(backbone, pretrained=pretrained, **options)
        self.channels: int = self.trunk.num_features
        self.neck = nn.BatchNorm1d((1 + STRIPES) * self.channels)

    def parts(self, pixels: Tensor) -> Tensor:
        """Return [n, part, channels], the global part first."""
        features = self.trunk.forward_features(self.standardise(pixels))
        if self.transformer:
            patches = features[:, self.trunk.num_prefix_tokens :]
            whole, rows = features[:, 0], patches.unflatten(1, self.trunk.patch_embed.grid_size).mean(2)
        else:
            whole, rows = features.mean((2, 3)), features.mean(3).transpose(1, 2)
        stripes = [stripe.mean(1) for stripe in rows.tensor_split(STRIPES, dim=1)]
        parts: Tensor = self.neck(torch.cat([whole, *stripes], dim=1).float())
        return parts.reshape(-1, 1 + STRIPES, self.channels)

    def forward(self, pixels: Tensor) -> Tensor:
        return F.normalize(self.parts(pixels), dim=2).flatten(1)
