"""The task of fine-tuning: in every camera that saw a crop's person, tell that person from the others it saw."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from resight.domain.columns import Crops
from resight.ranking.arrays import sums_by, unit
from resight_training import losses
from resight_training.adapt.links import NOBODY, Guess
from resight_training.recipes.recipe import Recipe
from resight_training.recipes.task import Task, channels_last

SHARPNESS = 16
_UPDATE = 0.3
"""How far each crop that is drawn moves its centre."""


class LinkedPeople(Task):
    """It keeps a running centre for each person in each camera. They are left out of checkpoints."""

    def __init__(self, recipe: Recipe, network: nn.Module) -> None:
        super().__init__(recipe, network)
        self._centres = self._people = self._cameras = self._in_camera = self._alike = torch.empty(0)

    def relabel(self, crops: Crops, guess: Guess) -> Tensor:
        """Return each crop's label for `loss`."""
        people = guess.people
        device, linked = next(self.parameters()).device, people != NOBODY
        cameras = np.unique(crops.cameras[linked], return_inverse=True)[1]
        pairs, centre = np.unique(np.column_stack([people[linked], cameras]), axis=0, return_inverse=True)
        self._centres = torch.tensor(unit(sums_by(centre, crops.vectors[linked])), device=device)
        self._people, self._cameras = torch.tensor(pairs.T, device=device)
        self._in_camera = F.one_hot(self._cameras).float()
        self._alike = torch.tensor(guess.alike, device=device)
        labels = np.full(len(people), NOBODY)
        labels[linked] = centre
        return torch.tensor(labels, device=device)

    def loss(self, pixels: Tensor, people: Tensor) -> Tensor:
        embeddings = F.normalize(self.network(channels_last(pixels)).float())
        with torch.autocast(pixels.device.type, enabled=False):
            odds = (SHARPNESS * losses.cosines(embeddings, self._centres)).exp()
            own = self._people == self._people[people, None]
            # Rivals come from the centre's own camera, so that a camera's cast is no help.
            strangers = ~(own | self._alike[self._people[people]][:, self._people])
            rivals = ((odds * strangers) @ self._in_camera)[:, self._cameras]
            loss = (((rivals / odds).log1p() * own).sum(1) / own.sum(1)).mean()
        self._centres.index_add_(0, people, embeddings.detach(), alpha=_UPDATE)
        self._centres.copy_(F.normalize(self._centres))
        return loss
