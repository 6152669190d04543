"""Ranking one shortlist for one query."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from resight.domain.columns import Crops, Window
from resight.ranking.arrays import Floats, Rows
from resight.ranking.joint import Doubt, Timing, keep_look_alikes_in_sight, time_scores
from resight.ranking.probes import Origin, Probes
from resight.ranking.published import PublishedTopology, joint_score
from resight.ranking.reranking import CANDIDATES, rerank
from resight.ranking.site import Site
from resight.schemas.query import Metric

_LOOK_ALIKE = 0.55


@dataclass(frozen=True, slots=True)
class Ranking:
    """Every array runs from the best candidate to the worst."""

    rows: Rows
    """Positions in the shortlist."""
    scores: Floats
    time_scores: Floats | None
    probabilities: Floats | None


class Ranker:
    def __init__(
        self,
        site: Site,
        probes: Probes,
        metric: Metric = "joint",
        *,
        reranking: bool = True,
        short_gap_seconds: float | None = None,
    ) -> None:
        self._site = site
        self._probes = probes
        self._short_gap_seconds = short_gap_seconds
        self._travel = site.travel if metric == "joint" else None
        self._published = site.published if metric == "st_reid" and probes.origins else None
        self._origins: list[Origin] = []
        if self._travel:
            self._origins = [at for at in probes.origins if self._travel.slot(at.camera, at.seconds) >= 0]
        self.metric: Metric = metric if self._origins or self._published else "visual"
        self.gives_probabilities = site.calibration is not None and not self._published
        self.reranks = reranking and metric != "st_reid"

    def windows(self) -> tuple[Window, ...]:
        """Return the cameras and times at which the person is most likely to have been seen."""
        if not self._travel:
            return ()
        return tuple(
            w for at in self._origins for w in self._travel.windows(at.camera, at.seconds, at.uncertainty)
        )

    def rank(self, shortlist: Crops, similarities: Floats | None = None) -> Ranking:
        """`similarities` replace the cosines with the probes, and must be on their scale. Ties go to the lower id."""
        cosines = self._probes.similarities(shortlist.vectors) if similarities is None else similarities
        if self._published:
            return self._as_published(self._published, shortlist, cosines)
        # Probes from several cameras have no one camera of their own.
        cameras = {origin.camera for origin in self._probes.origins}
        elsewhere = shortlist.cameras != (cameras.pop() if len(cameras) == 1 else -1)
        timing = self._timing(shortlist, cosines, elsewhere)
        scores = cosines + self._site.scale.step * timing.trust * timing.scores
        rows = np.lexsort((shortlist.ids, -scores))
        scores = scores[rows]
        if self.reranks and len(rows) > 2:
            # Candidates change places while the scores and probabilities stay, so both keep their meaning.
            best = rows[:CANDIDATES]
            again = self._rerank(shortlist[best], cosines[best], timing.scores[best], elsewhere[best])
            rows[:CANDIDATES] = best[np.argsort(-again, kind="stable")]
        places = np.arange(len(rows))
        if self._origins or self.reranks:
            alike = elsewhere & (cosines > self._site.scale.between(_LOOK_ALIKE))
            places = keep_look_alikes_in_sight(cosines[rows], alike[rows])
        probabilities = None
        if calibration := self._site.calibration:
            probabilities = np.sort(calibration.probabilities(cosines, timing, elsewhere))[::-1][places]
        return Ranking(
            rows[places], scores, timing.scores[rows[places]] if self._origins else None, probabilities
        )

    def _as_published(self, topology: PublishedTopology, crops: Crops, cosines: Floats) -> Ranking:
        origins = self._probes.origins
        shares = np.mean(
            [topology.probability(at.camera, at.seconds, crops.cameras, crops.seconds) for at in origins],
            axis=0,
        )
        scores = joint_score(cosines, shares)
        rows = np.lexsort((crops.ids, -scores))
        return Ranking(rows, scores[rows], shares[rows], None)

    def _timing(self, crops: Crops, cosines: Floats, elsewhere: NDArray[np.bool_]) -> Timing:
        if not (self._travel and self._origins and len(crops)):
            return Timing(np.zeros(len(crops), np.float32), np.zeros(len(crops), np.bool_), 0)
        scores = time_scores(self._travel, self._origins, crops, self._short_gap_seconds)
        known = self._travel.slots(crops.cameras, crops.seconds) >= 0
        return Timing(scores, known, Doubt().trust(cosines / self._site.scale.step, scores, elsewhere))

    def _rerank(self, crops: Crops, cosines: Floats, times: Floats, elsewhere: NDArray[np.bool_]) -> Floats:
        scale = self._site.scale
        looks = (_bordered(crops.vectors @ crops.vectors.T, cosines, 1) - scale.nearest) / scale.step
        between = np.zeros((len(crops), len(crops)), np.float32)
        if self._travel and self._origins:
            between = self._travel.between(crops.cameras, crops.seconds)
        same_camera = _bordered(crops.cameras[:, None] == crops.cameras, ~elsewhere, True)
        return rerank(looks, _bordered(between, times, between.diagonal().max()), same_camera)


def _bordered(inner: NDArray[Any], edge: NDArray[Any], corner: float) -> NDArray[Any]:
    """Put the probe's row and column before the candidates'."""
    whole = np.empty((len(edge) + 1, len(edge) + 1), inner.dtype)
    whole[1:, 1:], whole[0, 1:], whole[1:, 0], whole[0, 0] = inner, edge, edge, corner
    return whole
