"""Finding the candidates for one query, and ranking them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from resight.domain.columns import NO_TRACK, Crops, Filter, Ids, Vectors, Window
from resight.index.protocol import Index
from resight.ranking.arrays import evenly, largest
from resight.ranking.probes import similarities
from resight.ranking.ranker import Ranker, Ranking
from resight.search.visits import Visit, VisitFinder

NEIGHBOURS = 128
PLAUSIBLE = 48
MOST_NEAREST = 65_536

_CROWDING_SHARE = 1 / 4
_KEPT_SHARE = 1 / 16
"""A visit that takes over the first share of a shortlist keeps only the second, so that it hides no others."""
_SAMPLED_FOR_CROWDS = 16
_MOST_SEARCHES = 4

Nearest = Callable[[int, Filter], Crops]
"""Returns at least so many of the best crops that pass a filter, with their appearance vectors."""


@dataclass(frozen=True, slots=True)
class Shortlist:
    ranked: Crops
    """The best first."""
    ranking: Ranking
    allowed: NDArray[np.bool_]
    """Whether each passes the query's filter. The others are here as the probe's neighbours."""
    complete: bool
    """Whether asking for more would find no more."""


@dataclass(frozen=True, slots=True)
class Source:
    """One way of searching the index."""

    nearest: Nearest
    queries: Vectors
    """Of a crowding visit, the crops nearest to these are kept."""
    visits: VisitFinder | None
    """If given, no visit may crowd out the others."""
    left_out: Ids

    @classmethod
    def by_appearance(cls, index: Index, queries: Vectors, visits: VisitFinder | None, left_out: Ids) -> Self:
        return cls(
            lambda limit, where: index.search(queries, limit=limit, where=where), queries, visits, left_out
        )

    def find(self, wanted: int, where: Filter, windows: tuple[Window, ...]) -> tuple[Crops, bool]:
        """Join the nearest crops overall with the nearest in the plausible windows; say if there are no more.

        In a month of footage the first kind alone would miss a true match that looks only fair.
        """
        limit = min(max(wanted, NEIGHBOURS), MOST_NEAREST) + len(self.left_out)
        crops, where, exhausted = self._uncrowded(limit, where)
        if windows and not exhausted:
            crops = crops.plus(
                self._uncrowded(max(PLAUSIBLE, limit // 4), replace(where, windows=windows))[0]
            )
        if len(self.left_out):
            crops = crops[~crops.among(self.left_out)]
        return crops, exhausted or wanted >= MOST_NEAREST

    def _uncrowded(self, limit: int, where: Filter) -> tuple[Crops, Filter, bool]:
        """Search again without each visit that crowds the result. Return also the filter that leaves them out."""
        kept: Crops | None = None
        for _ in range(_MOST_SEARCHES):
            found = self.nearest(limit, where)
            exhausted = len(found) < limit
            crowding = self._crowding(found, max(limit, NEIGHBOURS))
            for visit in crowding:
                held = np.flatnonzero(visit.holds(found))
                best = largest(similarities(self.queries, found.vectors[held]), int(_KEPT_SHARE * limit))
                found = found[np.delete(np.arange(len(found)), np.delete(held, best))]
                if self.visits and visit.stay.track == NO_TRACK and not exhausted:
                    # With no one track to leave out, the next search leaves out all of that camera meanwhile.
                    found = found.plus(self.visits.passers_by(visit, self.queries, limit, where))
            kept = found if kept is None else kept.plus(found)
            where = replace(where, skipped=(*where.skipped, *(visit.stay for visit in crowding)))
            if exhausted or not crowding:
                break
        assert kept is not None
        return kept, where, exhausted

    def _crowding(self, found: Crops, limit: int) -> list[Visit]:
        most = _CROWDING_SHARE * limit
        if self.visits is None or len(found) <= most or np.bincount(found.cameras).max() <= most:
            return []
        sample = found[np.lexsort((found.seconds, found.cameras))[evenly(len(found), _SAMPLED_FOR_CROWDS)]]
        alike = self.visits.resemble(sample, found)
        seeds = sample[alike.sum(axis=1) > most]
        crowding: list[Visit] = []
        for _ in range(round(1 / _CROWDING_SHARE)):
            if len(seeds):
                [visit] = self.visits.find(seeds[:1])
                seeds = seeds[~visit.holds(seeds)]
                if visit.holds(found).sum() > most:
                    crowding.append(visit)
        return crowding


@dataclass(frozen=True)
class Shortlister:
    ranker: Ranker
    source: Source
    neighbour_source: Source | None
    """Where the ranker needs the probe's neighbourhood."""
    where: Filter
    scope: Filter
    """All that the caller may see. The neighbourhood is drawn from it, whatever the query's own filter."""

    def find(self, wanted: int) -> Shortlist:
        neighbours, complete = self._neighbours
        crops = neighbours
        if self.source is not self.neighbour_source or not (complete or self._suffice(neighbours, wanted)):
            more, complete = self.source.find(wanted, self.where, self.ranker.windows)
            crops = neighbours.plus(more) if len(neighbours) else more
        ranking = self.ranker.rank(crops, len(neighbours))
        return Shortlist(ranked := crops[ranking.rows], ranking, self.where.allows(ranked), complete)

    def _suffice(self, neighbours: Crops, wanted: int) -> bool:
        return bool(np.count_nonzero(self.where.allows(neighbours)) >= max(wanted, NEIGHBOURS // 2))

    @cached_property
    def _neighbours(self) -> tuple[Crops, bool]:
        if self.neighbour_source is None:
            return Crops.empty(0), False
        return self.neighbour_source.find(NEIGHBOURS, self.scope, self.ranker.windows)
