"""Finding the candidates for one query, and ranking them."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from resight.domain.columns import Crops, Filter, Ids
from resight.index.protocol import Index
from resight.ranking.arrays import Floats
from resight.ranking.probes import Probes
from resight.ranking.ranker import Ranker, Ranking

FEWEST_NEAREST = 128
PLAUSIBLE = 48
MOST_NEAREST = 65_536


class Comparison(Protocol):
    def nearest(self, limit: int, where: Filter) -> Crops:
        """Return at least the `limit` best crops that pass the filter, with their appearance vectors."""

    def similarities(self, crops: Crops) -> Floats:
        """Compare crops with the probes, on the scale of an appearance cosine."""


@dataclass(frozen=True, slots=True)
class ByAppearance:
    index: Index
    probes: Probes

    def nearest(self, limit: int, where: Filter) -> Crops:
        return self.index.search(self.probes.vectors, limit=limit, where=where)

    def similarities(self, crops: Crops) -> Floats:
        return self.probes.similarities(crops.vectors)


@dataclass(frozen=True, slots=True)
class Shortlist:
    crops: Crops
    ranking: Ranking
    complete: bool
    """Whether asking for more would find no more."""


@dataclass(frozen=True, slots=True)
class Shortlister:
    comparison: Comparison
    ranker: Ranker
    where: Filter
    left_out: Ids

    def find(self, wanted: int) -> Shortlist:
        """Join the nearest crops overall with the nearest at plausible cameras and times.

        In a month of footage the first kind alone would miss a true match that looks only fair.
        """
        limit = min(max(wanted, FEWEST_NEAREST), MOST_NEAREST) + len(self.left_out)
        crops = self.comparison.nearest(limit, self.where)
        exhausted = len(crops) < limit
        if not exhausted and (windows := self.ranker.windows()):
            plausible = self.comparison.nearest(
                max(PLAUSIBLE, limit // 4), replace(self.where, windows=windows)
            )
            crops = Crops.concatenate([crops, plausible[~np.isin(plausible.ids, crops.ids, kind="sort")]])
        if len(self.left_out):
            crops = crops[~np.isin(crops.ids, self.left_out, kind="sort")]
        ranking = self.ranker.rank(crops, self.comparison.similarities(crops))
        return Shortlist(crops, ranking, exhausted or wanted >= MOST_NEAREST)
