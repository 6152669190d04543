"""The first paper's training (equation 14), with the switches of its ablation (table 5)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from resight_training import augment, losses
from resight_training.networks.visual_stream import VisualStream, decoder
from resight_training.recipes.recipe import Recipe
from resight_training.recipes.task import Task, channels_last


class Disentangling(Task):
    network: VisualStream

    def __init__(self, recipe: Recipe, network: VisualStream, people: int) -> None:
        super().__init__(recipe, network)
        self.people = people
        classes = people * (augment.ORDERS if recipe.channel_shuffle else 1)
        size = recipe.dimension // len(network.encoders)
        self.fc2 = nn.ModuleList(
            nn.Sequential(nn.Dropout(0.5), nn.Linear(size, classes)) for _ in network.encoders
        )
        if recipe.disentangle:
            self.decoder = decoder(network.channels)

    def loss(self, pixels: Tensor, people: Tensor) -> Tensor:
        """Each equation sums over the original and its shuffled copy, which is twice the mean over both."""
        labels, copies = people, 1
        if self.recipe.channel_shuffle:
            orders = torch.cat([torch.zeros_like(people), augment.random_orders(people, 1)])
            pixels = augment.shuffle_channels(pixels.repeat(2, 1, 1, 1), orders)
            labels, copies = losses.soft_labels(people.repeat(2), orders, self.people), 2
        pixels = channels_last(pixels)
        maps, vectors = zip(*(encoder(pixels) for encoder in self.network.encoders), strict=True)
        logits = [classify(vector).float() for classify, vector in zip(self.fc2, vectors, strict=True)]
        identity = copies * torch.stack([F.cross_entropy(each, labels) for each in logits]).sum()
        if not self.recipe.disentangle:
            return identity
        return losses.disentangling_contrast(*vectors) + copies * self._redrawing(pixels, *maps) + identity

    def _redrawing(self, pixels: Tensor, content: Tensor, edge: Tensor) -> Tensor:
        """Equation 9: draw each image from its own content, with its own edges and then with its copy's."""
        own, swapped = (
            losses.reconstruction(self.decoder(torch.cat([content, edges], dim=1)), pixels)
            for edges in (edge, edge.roll(len(edge) // 2, 0))
        )
        return own + swapped
