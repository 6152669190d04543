"""Ranking one shortlist for one query."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from resight.domain.columns import Crops, Window
from resight.ranking.arrays import Floats, Rows
from resight.ranking.casts import Casts
from resight.ranking.joint import Journeys, lift_look_alikes, time_trust
from resight.ranking.probabilities import Chances, likely_first
from resight.ranking.probes import Probes
from resight.ranking.published import PublishedTopology, joint_score
from resight.ranking.reranking import Neighbourhood
from resight.ranking.scale import Scale
from resight.ranking.site import Site
from resight.ranking.weights import WEIGHTS
from resight.schemas.query import Metric

SHORT_GAP_SECONDS = 1800
"""Well past this, somebody sought in other clothes may have gone home and come back, and the journey says nothing."""

_LOOK_ALIKE = 0.55
_CROPS_AT_ONCE = 256

Fused = Callable[[Crops], Floats]
"""Long-term mode's similarity with the probes, on the scale of a plain cosine."""


@dataclass(frozen=True, slots=True)
class Ranking:
    """Every array runs from the best candidate to the worst."""

    rows: Rows
    """Positions in the shortlist."""
    scores: Floats
    time_scores: Floats | None
    chances: Chances | None


class Ranker:
    def __init__(
        self,
        site: Site,
        casts: Casts,
        probes: Probes,
        metric: Metric = "joint",
        *,
        reranking: bool = True,
        fused: Fused | None = None,
    ) -> None:
        self._site, self._casts, self._fused = site, casts, fused
        self.probes, self.cast_free = probes, probes.without(casts)
        self._published = site.published if metric == "st_reid" and probes.timed else None
        travel = site.travel if metric == "joint" else None
        origins = [at for at in probes.timed if travel and travel.slot(at.camera, at.seconds) >= 0]
        self.journeys = Journeys(travel, origins, SHORT_GAP_SECONDS if fused else None)
        self.metric: Metric = metric if origins or self._published else "visual"
        # Re-ranking and probabilities assume unchanged clothes: they would gather everyone dressed as the probe is.
        self.reranks = reranking and metric != "st_reid" and not fused
        self.gives_probabilities = site.calibrated and not self._published and not fused
        self.is_plain = not self.reranks and (metric if fused else self.metric) != "joint"
        """Whether the order is a formula of the plain cosine, as a benchmark would have it."""

    @property
    def uses_neighbours(self) -> bool:
        return self.gives_probabilities or not (self.is_plain or self._fused)

    @cached_property
    def windows(self) -> tuple[Window, ...]:
        """The cameras and times at which the person is most likely to have been seen."""
        travel, origins = self.journeys.travel, self.journeys.origins
        if not travel:
            return ()
        return tuple(w for at in origins for w in travel.windows(at.camera, at.seconds, at.uncertainty))

    def rank(self, crops: Crops, neighbours: int) -> Ranking:
        """The first `neighbours` crops are the probe's nearest before any filter. Ties go to the lower id."""
        if self._published:
            return self._as_published(self._published, crops)
        scale = self._site.scale
        nearest, others = self.without_casts(crops[:neighbours]), crops[neighbours:]
        scored, chances = None, None
        if neighbours and (self.reranks or self.gives_probabilities):
            neighbourhood = Neighbourhood(self.cast_free, nearest, self.journeys, scale, WEIGHTS.graph)
            scored = neighbourhood.score(WEIGHTS.score, self._in_parts(others))
            if self.gives_probabilities:
                chances = Chances.of(scored, crops.flaws, scale, self.probes.flaws, WEIGHTS)
        times = scored.relations.times if scored else self.journeys.to(crops)
        if self._fused:
            scores = self._joint(crops, self._fused(crops), times, self._site.plain_scale)
        elif self.is_plain:
            scores = self.probes.similarities(crops.vectors)
        elif scored and self.reranks:
            scores = self._lifted(
                nearest,
                likely_first(scored, chances) if chances else scored.scores,
                self.cast_free.similarities(nearest.vectors),
                scale,
            )
        else:
            parts = chain([nearest], self._in_parts(others))
            cosines = np.concatenate([self.cast_free.similarities(part.vectors) for part in parts])
            scores = self._joint(nearest, cosines, times, scale)
        rows = np.lexsort((crops.ids, -scores))
        time_scores = times[rows] if self.journeys.origins else None
        return Ranking(rows, scores[rows], time_scores, chances[rows] if chances else None)

    def without_casts(self, crops: Crops) -> Crops:
        return replace(crops, vectors=self._casts.remove(crops.vectors, crops.cameras, crops.seconds))

    def _in_parts(self, crops: Crops) -> Iterator[Crops]:
        for start in range(0, len(crops), _CROPS_AT_ONCE):
            yield self.without_casts(crops[start : start + _CROPS_AT_ONCE])

    def _joint(self, nearest: Crops, cosines: Floats, times: Floats, scale: Scale) -> Floats:
        """The arrays begin with the `nearest`, from which trust in time is judged."""
        first = slice(len(nearest))
        trust = time_trust(scale.in_steps(cosines[first]), times[first], self._elsewhere(nearest))
        return self._lifted(nearest, cosines + np.float32(scale.step * trust) * times, cosines[first], scale)

    def _lifted(self, nearest: Crops, scores: Floats, cosines: Floats, scale: Scale) -> Floats:
        eligible = self._elsewhere(nearest) & (cosines > scale.between(_LOOK_ALIKE))
        return np.append(lift_look_alikes(scores[: len(nearest)], cosines, eligible), scores[len(nearest) :])

    def _elsewhere(self, crops: Crops) -> NDArray[np.bool_]:
        elsewhere: NDArray[np.bool_] = crops.cameras != self.probes.camera
        return elsewhere

    def _as_published(self, topology: PublishedTopology, crops: Crops) -> Ranking:
        shares = np.mean(
            [
                topology.probability(at.camera, at.seconds, crops.cameras, crops.seconds)
                for at in self.probes.timed
            ],
            axis=0,
        )
        scores = joint_score(self.probes.similarities(crops.vectors), shares)
        rows = np.lexsort((crops.ids, -scores))
        return Ranking(rows, scores[rows], shares[rows], None)
