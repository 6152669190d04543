"""The optional stage: train the whole network on pseudo-labels that are renewed as it improves."""

import logging
import math
import time
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from resight.ranking.arrays import Rows
from resight_training import losses
from resight_training.adapt.linear import fit_linear
from resight_training.adapt.pseudo_labels import cameras_of, link_visits, means
from resight_training.adapt.site import Site
from resight_training.crops import Batches
from resight_training.loop import Diverged
from resight_training.measuring import embed
from resight_training.optimiser import Optimiser
from resight_training.recipes.recipe import Recipe
from resight_training.recipes.task import Task, channels_last
from resight_training.step import Step

log = logging.getLogger(__name__)

PARTNERS = 4
SHARPNESS = 16


def fine_tuning_recipe(trained: Recipe) -> Recipe:
    """The same network with a gentler schedule. `checks` counts the rounds of pseudo-labels."""
    return replace(
        trained,
        epochs=40,
        people_per_batch=32,
        crops_per_person=4,
        optimiser="muon",
        learning_rate=8e-4,
        new_layer_factor=1,
        weight_decay=0.02,
        warmup=0.05,
        schedule="cosine",
        checks=8,
        lighting=0.4,
        focus=0.25,
        erasing=0.5,
    )


class Visits(Task):
    """Tell a crop's visit from the others in its camera, and its linked visit from the others in both.

    Unlinked visits in other cameras may show the same person, so they are never pushed away.
    """

    centres: Tensor
    cameras: Tensor
    partners: Tensor

    def __init__(self, recipe: Recipe, network: nn.Module, cameras: Rows, dimension: int) -> None:
        super().__init__(recipe, network)
        self.register_buffer("centres", torch.zeros(len(cameras), dimension))
        self.register_buffer("cameras", torch.from_numpy(cameras))
        self.register_buffer("partners", torch.zeros(len(cameras), PARTNERS, dtype=torch.long))

    def relabel(self, centres: Tensor, links: Rows) -> None:
        """Give each visit its clearest partners, or itself if it has none."""
        found: list[list[int]] = [[] for _ in centres]
        for first, second in links.tolist():
            found[first].append(second)
            found[second].append(first)
        partners = [((linked or [visit]) * PARTNERS)[:PARTNERS] for visit, linked in enumerate(found)]
        self.partners.copy_(torch.tensor(partners))
        self.centres.copy_(F.normalize(centres))

    def loss(self, pixels: Tensor, people: Tensor) -> Tensor:
        embeddings = F.normalize(self.network(channels_last(pixels)).float())
        logits = SHARPNESS * losses.cosines(embeddings, self.centres.clone())
        partners = self.partners[people, torch.randint_like(people, PARTNERS)]
        linked = partners != people
        here, there = (self.cameras == self.cameras[visits, None] for visits in (people, partners))
        rivals = (here | there).scatter(1, people[:, None], ~linked[:, None])
        within = F.cross_entropy(logits.masked_fill(~here, -1e4), people)
        across = F.cross_entropy(logits.masked_fill(~rivals, -1e4), partners, reduction="none")
        self._remember(embeddings.detach(), people)
        return within + (across * linked).mean()

    def _remember(self, embeddings: Tensor, visits: Tensor) -> None:
        count = self.recipe.crops_per_person
        seen, visits = torch.unflatten(embeddings, 0, (-1, count)).mean(1), visits[::count]
        self.centres.index_copy_(0, visits, F.normalize(self.centres[visits] + seen))


def fine_tune(
    recipe: Recipe, network: nn.Module, site: Site, visits: Rows, device: torch.device, minutes: float | None
) -> None:
    """Change the network in place, and leave it on the device."""
    torch.manual_seed(recipe.seed)
    dimension = embed(network, site.pixels[:1]).shape[1]
    task = Visits(recipe, network, cameras_of(visits, site.cameras), dimension).train()
    task.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    batches = Batches(torch.from_numpy(site.pixels).to(device), torch.from_numpy(visits).to(device), recipe)
    optimiser = Optimiser(task)
    step, steps = Step(task, batches, optimiser), recipe.epochs * len(visits) / recipe.batch_size
    started, progress, rounds = time.monotonic(), 0.0, 0
    while progress < 1:
        if progress * recipe.checks >= rounds:
            rounds += 1
            vectors = embed(network, batches.pixels)
            mapped = fit_linear(vectors, visits, site.cameras)(vectors)
            # Only the clearest links are trusted at first, and nearly all of them in the end.
            links = link_visits(mapped, visits, site.cameras, min(0.6 + progress / 2, 0.95))
            task.relabel(torch.from_numpy(means(vectors, visits)), links)
            log.info(
                "Round %d of %d: %d links among %d visits.",
                rounds,
                recipe.checks,
                len(links),
                np.max(visits) + 1,
            )
        optimiser.follow_schedule(progress)
        if not math.isfinite(step()):
            raise Diverged(step.taken)
        progress = max(step.taken / steps, (time.monotonic() - started) / (60 * minutes) if minutes else 0)
    log.info("Fine-tuned for %d steps.", step.taken)
