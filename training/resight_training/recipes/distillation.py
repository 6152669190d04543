"""A student learns to give its teachers' embeddings, on far more varied pictures than the data set has."""

from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from resight_training import augment, losses
from resight_training.recipes.recipe import Recipe
from resight_training.recipes.task import Task, channels_last


class Distillation(Task):
    basis: Tensor

    def __init__(
        self, recipe: Recipe, network: nn.Module, teachers: Sequence[tuple[Recipe, nn.Module]]
    ) -> None:
        super().__init__(recipe, network)
        self.sizes = [(taught.height, taught.width) for taught, _ in teachers]
        self.teachers = nn.ModuleList(teacher for _, teacher in teachers).requires_grad_(False).eval()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.teachers.eval()
        return self

    @torch.no_grad()
    def fit_basis(self, crops: Tensor) -> None:
        """Find the directions that keep most of the teachers' embeddings in the student's dimension."""
        taught = torch.cat(
            [
                self._teach(self._invented(self.augmented(batch)))
                for batch in torch.split(crops, self.recipe.batch_size)
            ]
        )
        with torch.autocast(crops.device.type, enabled=False):
            strongest = torch.linalg.eigh(taught.T @ taught).eigenvectors[:, -self.recipe.dimension :]
        self.register_buffer("basis", F.pad(strongest, (0, self.recipe.dimension - strongest.shape[1])))

    def loss(self, pixels: Tensor, people: Tensor) -> Tensor:
        """The student sees the teachers' view, and the same view as another site's camera would show it."""
        pixels = self._invented(pixels)
        with torch.no_grad():
            targets = self._teach(pixels) @ self.basis
        with torch.autocast(pixels.device.type, enabled=False):
            elsewhere = augment.change_scenery(pixels.flip(3), 0.4)
            elsewhere = augment.refocus(augment.relight(elsewhere, 0.8), 0.5)
        as_taught, as_elsewhere = self.network(channels_last(torch.cat([pixels, elsewhere]))).chunk(2)
        return (losses.imitation(as_taught, targets) + losses.imitation(as_elsewhere, targets)) / 2

    def _invented(self, pixels: Tensor) -> Tensor:
        """People whom the data set does not have. They need no label, because the teachers describe them."""
        orders = augment.random_orders(pixels, self.recipe.channel_shuffle, 1)
        pixels = augment.shuffle_channels(pixels, orders)
        return augment.blend(augment.splice(pixels, 0.35, 0.35, 0.65), 0.2)

    def _teach(self, pixels: Tensor) -> Tensor:
        views = (channels_last(F.interpolate(pixels, size, mode="bilinear")) for size in self.sizes)
        return torch.cat(
            [F.normalize(teacher(view).float()) for teacher, view in zip(self.teachers, views, strict=True)],
            dim=1,
        )
