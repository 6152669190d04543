"""Labelling a site's crops with the network that is being trained, again and again as it improves."""

import logging
import time

import numpy as np
import torch

from resight.domain.columns import Vectors
from resight.domain.errors import TooLittle
from resight.embedding.bundle import Stream
from resight.embedding.network import Network
from resight.embedding.regions import Pixels
from resight.ranking.casts import Casts
from resight.ranking.fit.neighbours import Neighbours
from resight.ranking.fit.scale import measure_scale
from resight.ranking.fit.site import fit_site
from resight.schemas.learning import Footage
from resight.sources.footage import Embedded, travel_times_of
from resight_training.adapt.linked_people import LinkedPeople
from resight_training.adapt.links import NOBODY, Guess, join_links, link_visits, look_alikes, visit_means
from resight_training.adapt.material import Material
from resight_training.adapt.tunable import Tunable
from resight_training.crops import Batches
from resight_training.measuring import embed

log = logging.getLogger(__name__)

LEAST_PEOPLE = 30


class Labeller:
    """Raises TooLittle unless the starting network can follow enough people."""

    def __init__(
        self,
        task: LinkedPeople,
        network: Tunable,
        material: Material,
        stream: Stream,
        *,
        timed: bool,
        resumed: bool,
    ) -> None:
        self._task, self._network, self._material, self._stream, self._timed = (
            task,
            network,
            material,
            stream,
            timed,
        )
        self._pixels = torch.from_numpy(material.pixels).to(next(task.parameters()).device)
        started = time.monotonic()
        self._guess = guess_people(material.footage, material.vectors, timed=timed)
        require_enough_people(self._guess.count)
        self.seconds = (
            time.monotonic() - started + (0 if self._pixels.is_cuda else material.embedding_seconds)
        )
        """About how long each labelling takes."""
        self._trained = resumed

    def batches(self) -> Batches:
        material, vectors = self._material, self._material.vectors
        if self._trained:
            vectors = self._embed(material.pixels)
            guess = guess_people(material.footage, vectors, timed=self._timed)
            self._guess = guess if guess.count >= LEAST_PEOPLE else self._guess
        self._trained = True
        labels = self._task.relabel(Embedded.of(material.footage, vectors).crops, self._guess)
        return Batches(
            self._pixels, torch.from_numpy(self._guess.people).to(labels.device), self._task.recipe, labels
        )

    def _embed(self, pixels: Pixels) -> Vectors:
        if self._pixels.is_cuda:
            return embed(self._network, pixels)
        return Network(self._stream, self._network.to_graph()).embed_all(pixels)


def guess_people(footage: Footage, vectors: Vectors, *, timed: bool = True) -> Guess:
    """The gallery's travel times are used, or else fitted here."""
    seen = Embedded.of(footage, vectors)
    cleaned, travel = seen.without_casts(), None
    if timed:
        site = fit_site([seen.crops])
        scale, travel = site.scale, travel_times_of(footage) or site.travel
    else:
        scale = measure_scale(Neighbours.find(cleaned, Casts()))
    visits = visit_means(cleaned, seen.visits)
    number = dict(zip((crop.visit for crop in footage.crops), seen.visits.tolist(), strict=True))
    reviews = [
        each.model_copy(update={"visit": number[each.visit]})
        for each in footage.reviews
        if each.visit in number
    ]
    people = join_links(visits.cameras, link_visits(visits, scale, travel), reviews)
    log.info(
        "%d of %d visits are linked into %d people, by appearance %s.",
        np.count_nonzero(people != NOBODY),
        len(people),
        people.max() + 1,
        "and time" if travel else "alone, because the times say nothing" if timed else "alone",
    )
    return Guess(people[seen.visits], look_alikes(visits, people, scale))


def require_enough_people(count: int) -> None:
    if count < LEAST_PEOPLE:
        raise TooLittle(
            f"This footage has too little to teach: {count} people could be followed from one camera to another, "
            f"and it takes {LEAST_PEOPLE}. A few hundred work well."
        )
