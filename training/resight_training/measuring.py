"""Embedding crops with a torch network, and scoring it by the service's protocols."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from resight.domain.columns import Vectors
from resight.domain.errors import InvalidInput
from resight.embedding.bundle import Stream
from resight.embedding.regions import Pixels
from resight.evaluation.layouts import Samples
from resight.evaluation.protocols import Trial
from resight.evaluation.scoring import Scores, score_similarities
from resight_training.crops import read_pixels
from resight_training.devices import mixed_precision
from resight_training.graph import Served
from resight_training.recipes.recipe import Recipe

Embed = Callable[[Pixels], Vectors]

CHUNK = 4096


@torch.no_grad()
def embed(network: nn.Module, pixels: Pixels | Tensor) -> Vectors:
    device, was_training = next(network.parameters()).device, network.training
    served = Served(network).eval()
    with mixed_precision(device):
        batches = torch.split(torch.as_tensor(pixels), 256 if device.type == "cuda" else 16)
        vectors = torch.cat([served(batch.to(device)) for batch in batches])
    network.train(was_training)
    return vectors.float().cpu().numpy()


def embed_samples(embedder: Embed, samples: Samples, view: Recipe | Stream) -> Vectors:
    paths = [sample.path for sample in samples]
    chunks = (paths[start : start + CHUNK] for start in range(0, len(paths), CHUNK))
    return np.concatenate([embedder(read_pixels(chunk, view)) for chunk in chunks])


def score(embedder: Embed, trial: Trial, view: Recipe | Stream) -> Scores:
    query, gallery = (embed_samples(embedder, part, view) for part in (trial.query, trial.gallery))
    return score_similarities(trial, query @ gallery.T)


class HeldOut:
    """Searches for each held-out crop among the others, with some training crops as distractors."""

    def __init__(self, held_out: Samples, training: Samples, recipe: Recipe) -> None:
        sightings = {(sample.person, sample.camera) for sample in held_out}
        if len(sightings) == len({person for person, _ in sightings}):
            raise InvalidInput(
                "No held-out person was seen by two cameras, so checkpoints cannot be compared. "
                "Raise held_out, or use --set held_out=0 to keep the last checkpoint."
            )
        self._trial = Trial(
            "standard", held_out, held_out + training[:: 1 + len(training) // (4 * len(held_out))]
        )
        self._pixels = read_pixels([sample.path for sample in self._trial.gallery], recipe)

    def score(self, network: nn.Module) -> Scores:
        vectors = embed(network, self._pixels)
        return score_similarities(self._trial, vectors[: len(self._trial.query)] @ vectors.T)
