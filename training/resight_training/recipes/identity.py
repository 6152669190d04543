"""A teacher learns from identity labels. A person in another channel order counts as another person."""

from torch import Tensor
from torch.nn import functional as F

from resight_training import augment, losses
from resight_training.networks.teacher import STRIPES, Teacher
from resight_training.recipes.recipe import Recipe
from resight_training.recipes.task import PartClassifiers, Task, channels_last


class Identity(Task):
    network: Teacher

    def __init__(self, recipe: Recipe, network: Teacher, people: int) -> None:
        super().__init__(recipe, network)
        self.people = people
        self.classify = PartClassifiers(1 + STRIPES, network.channels, augment.ORDERS * people, smoothing=0.1)

    def loss(self, pixels: Tensor, people: Tensor) -> Tensor:
        orders = augment.random_orders(people, self.recipe.channel_shuffle, self.recipe.crops_per_person)
        labels = orders * self.people + people
        parts = self.network.parts(channels_last(augment.shuffle_channels(pixels, orders)))
        embeddings = F.normalize(parts, dim=2).flatten(1)
        similarities = losses.cosines(embeddings, embeddings)
        identity: Tensor = self.classify(parts, labels)
        return (
            identity
            + losses.multi_similarity(similarities, labels)
            + losses.hard_triplet(similarities, labels)
        )
