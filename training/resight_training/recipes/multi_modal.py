"""The second paper's two modalities, each trained by itself (section 3.5)."""

import torch
from torch import Tensor, nn

from resight_training import losses
from resight_training.networks.pcb import STRIPES, StripedOSNet
from resight_training.recipes.recipe import Recipe
from resight_training.recipes.task import PartClassifiers, Task, channels_last


class Stripes(Task):
    """A softmax classifier on each of the body's six stripes."""

    network: StripedOSNet

    def __init__(self, recipe: Recipe, network: StripedOSNet, people: int) -> None:
        super().__init__(recipe, network)
        self.classify = PartClassifiers(STRIPES, recipe.dimension // STRIPES, people, smoothing=0)

    def loss(self, pixels: Tensor, people: Tensor) -> Tensor:
        identity: Tensor = self.classify(self.network.parts(channels_last(pixels)), people)
        return identity


class Siamese(Task):
    """Both streams share their weights, so one pass over a batch serves every pair in it."""

    def __init__(self, recipe: Recipe, network: nn.Module) -> None:
        super().__init__(recipe, network)
        self.steepness = nn.Parameter(torch.tensor(8.0))

    def loss(self, pixels: Tensor, people: Tensor) -> Tensor:
        embeddings = self.network(channels_last(pixels))
        return losses.verification(losses.cosines(embeddings, embeddings), people, self.steepness)
