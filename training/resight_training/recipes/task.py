"""A network together with whatever only its training needs."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from resight_training import augment
from resight_training.recipes.recipe import Recipe


class Task(nn.Module):
    """Calling it with uint8 [n, height, width, 3] crops and their people, numbered from 0, gives the loss."""

    def __init__(self, recipe: Recipe, network: nn.Module) -> None:
        super().__init__()
        self.recipe = recipe
        self.network = network

    def forward(self, crops: Tensor, people: Tensor) -> Tensor:
        return self.loss(self.augmented(crops), people)

    def loss(self, pixels: Tensor, people: Tensor) -> Tensor:
        raise NotImplementedError

    def augmented(self, crops: Tensor) -> Tensor:
        recipe, pixels = self.recipe, crops.permute(0, 3, 1, 2) / 255
        with torch.autocast(crops.device.type, enabled=False):
            if recipe.other_shoulders:
                pixels = augment.splice(pixels, recipe.other_shoulders, 0.6, 0.85)
            pixels = augment.reframe(pixels, shift=recipe.shift, zoom=recipe.zoom, narrow=recipe.narrow)
            for change, chance in (
                (augment.erase, recipe.erasing),
                (augment.relight, recipe.lighting),
                (augment.refocus, recipe.focus),
            ):
                if chance:
                    pixels = change(pixels, chance)
        return pixels


def channels_last(pixels: Tensor) -> Tensor:
    """The layout in which convolutions are fastest."""
    return pixels.contiguous(memory_format=torch.channels_last)


class PartClassifiers(nn.Module):
    """One identity classifier for each part of [n, part, channels]; gives their mean cross-entropy."""

    def __init__(self, parts: int, channels: int, classes: int, *, smoothing: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(0.001 * torch.randn(parts, channels, classes))
        self.smoothing = smoothing

    def forward(self, parts: Tensor, labels: Tensor) -> Tensor:
        logits = (parts.transpose(0, 1) @ self.weight).flatten(0, 1).float()
        return F.cross_entropy(logits, labels.repeat(len(self.weight)), label_smoothing=self.smoothing)
