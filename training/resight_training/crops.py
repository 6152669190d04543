"""Training crops, held on the device, and the batches drawn from them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from resight.domain.errors import InvalidInput
from resight.embedding.bundle import Stream
from resight.embedding.faces import FaceDetector
from resight.embedding.images import decode
from resight.embedding.regions import Pixels, region_pixels
from resight.evaluation.layouts import Samples
from resight_training.recipes.recipe import Recipe


def read_pixels(paths: Sequence[Path], view: Recipe | Stream) -> Pixels:
    """Decode and cut every file exactly as the service does."""
    pixels = np.empty((len(paths), view.height, view.width, 3), np.uint8)
    faces = FaceDetector.load(view.face_detector) if isinstance(view, Recipe) and view.face_detector else None

    def read(row: int) -> None:
        try:
            image = decode(paths[row].read_bytes())
        except (OSError, InvalidInput) as error:
            raise InvalidInput(f"{paths[row]}: {error}") from error
        face = faces.find(image) if faces else None
        pixels[row] = region_pixels(image, view.region, view.height, view.width, face)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(read, range(len(paths))))
    return pixels


def hold_out(samples: Samples, share: float) -> tuple[Samples, Samples]:
    """Split by person. The draw ignores the seed, so a student keeps back the same people as its teachers."""
    people = sorted({sample.person for sample in samples})
    kept_back = set(np.random.default_rng(0).permutation(people)[: round(share * len(people))].tolist())
    return (
        tuple(sample for sample in samples if sample.person not in kept_back),
        tuple(sample for sample in samples if sample.person in kept_back),
    )


class Batches:
    """Draws people in proportion to their crops, then distinct crops of each while they last."""

    def __init__(self, pixels: Tensor, people: Tensor, recipe: Recipe, labels: Tensor | None = None) -> None:
        """`people` gives each crop's person, numbered from 0 without gaps, or -1 for a crop that is never drawn.

        Crops are labelled with their people, unless `labels` gives something finer.
        """
        self.pixels, self._recipe = pixels, recipe
        self._counts = people[people >= 0].bincount()
        self._rows = people.argsort(stable=True)[int((people < 0).sum()) :]
        self._labels = people if labels is None else labels
        self._starts = self._counts.cumsum(0) - self._counts
        self._slots = torch.arange(
            max(int(self._counts.max()), recipe.crops_per_person), device=people.device
        )
        if len(self._counts) < recipe.people_per_batch:
            raise InvalidInput(
                f"A batch takes {recipe.people_per_batch} people, but there are {len(self._counts)}. "
                "Give more people, or lower people_per_batch."
            )

    def draw(self) -> tuple[Tensor, Tensor]:
        """Return uint8 crops and their labels, each person's crops together. Never waits for the device."""
        waits = torch.empty_like(self._counts, dtype=torch.float32).exponential_() / self._counts
        people = waits.topk(self._recipe.people_per_batch, largest=False).indices[:, None]
        counts = self._counts[people]
        tickets = torch.rand(len(people), len(self._slots), device=people.device) + (self._slots >= counts)
        slots = tickets.topk(self._recipe.crops_per_person, largest=False).indices % counts
        rows = self._rows[(self._starts[people] + slots).flatten()]
        return self.pixels[rows], self._labels[rows]
