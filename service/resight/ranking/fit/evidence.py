"""Evidence about travel times: the gaps that people took, beside the gaps that chance would give."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

import numpy as np
from numpy.typing import NDArray

from resight.domain.columns import CameraKeys, Ids, Seconds
from resight.ranking.arrays import Floats, Rows, evenly, expand, find, route_keys
from resight.ranking.fit.visits import Visits, label_known_visits
from resight.ranking.gaps import CENTRES, EDGES, ZERO, to_bins

_LATER_VISITS = 24
_SHORTEST_SPAN_SECONDS = 3600.0
_WORKING_DAY_SECONDS = 8 * 3600.0
_DECLARED_TRANSITS = 20


class Source(IntEnum):
    GALLERY = 0
    LABELS = 1
    DECLARED = 2
    CASES = 3


@dataclass(frozen=True, slots=True)
class Traffic:
    """Where and how far apart any two visits are, whoever made them."""

    cameras: CameraKeys
    """Sorted."""
    shares: Floats
    gaps: Floats
    """The share of pairs in each bin."""

    @classmethod
    def measured(cls, cameras: CameraKeys, seconds: Seconds) -> Self:
        times = np.sort(seconds)
        anchors = times[evenly(len(times), 256)]
        counts = np.diff(np.searchsorted(times, anchors[:, None] + EDGES).sum(axis=0))
        counts[ZERO] -= len(anchors)
        return cls._of(cameras, counts + counts[::-1])

    @classmethod
    def steady(cls, cameras: CameraKeys, span_seconds: float, thinnest: float = _WORKING_DAY_SECONDS) -> Self:
        """Labels cover a chosen few people, whose comings and goings say little about everybody else's."""
        span = max(span_seconds, _SHORTEST_SPAN_SECONDS)
        traffic = cls._of(cameras, np.diff(EDGES) * np.maximum(span - np.abs(CENTRES), 0))
        # Against a month of strangers every gap under a day would seem remarkable, so the crowd is never thinner.
        return replace(traffic, gaps=traffic.gaps * max(span / thinnest, 1))

    @classmethod
    def _of(cls, cameras: CameraKeys, gaps: Floats) -> Self:
        keys, counts = np.unique(cameras, return_counts=True)
        return cls(keys, counts / counts.sum(), gaps / max(gaps.sum(), 1e-9))

    def route_shares(self, routes: NDArray[np.int64]) -> Floats:
        """Return each route's share of the pairs of its kind: within one camera, or between two."""
        first, second = routes >> 32, routes & 0xFFFFFFFF
        shares = np.append(self.shares, 0)
        products = shares[find(self.cameras, first)] * shares[find(self.cameras, second)]
        within = float(np.square(self.shares).sum())
        result: Floats = np.where(first == second, products / within, 2 * products / max(1 - within, 1e-9))
        return result


@dataclass(frozen=True, slots=True)
class Evidence:
    """n pairs of visits, each believed to be by one person."""

    source: Source
    routes: NDArray[np.int64]
    """The lower camera key comes first, and a gap is negative if the person went the other way."""
    bins: NDArray[np.int16]
    """[n, m] gaps between moments of the two visits."""
    weights: Floats
    transits: Floats
    """What each pair adds to the sample count that operators see."""
    traffic: Traffic

    @classmethod
    def of_pairs(
        cls,
        source: Source,
        visits: Visits,
        pairs: tuple[Rows, Rows],
        weights: Floats,
        transits: Floats,
        traffic: Traffic,
    ) -> Self:
        first, second = np.where(visits.cameras[pairs[0]] <= visits.cameras[pairs[1]], pairs, pairs[::-1])
        bins = np.hstack(
            [to_bins(visits.moments[second] - moment[:, None]) for moment in visits.moments[first].T]
        )
        routes = route_keys(visits.cameras[first], visits.cameras[second])
        return cls(source, routes, bins, weights, transits, traffic)

    @classmethod
    def of_sightings(cls, source: Source, people: Ids, cameras: CameraKeys, seconds: Seconds) -> Self:
        """Pair each of a person's visits with the later ones; separate visits are never averaged."""
        visits = Visits.of(label_known_visits(people, cameras, seconds), cameras, seconds)
        person = people[visits.rows[:, 0]]
        order = np.lexsort((visits.seconds, person))
        person, position = person[order], np.arange(len(order))
        stops = np.minimum(np.searchsorted(person, person, "right"), position + _LATER_VISITS)
        earlier, later = expand(position, stops)
        routes = route_keys(visits.cameras[order[earlier]], visits.cameras[order[later]])
        route = np.unique(routes, return_inverse=True)[1]
        _, repeat, repeats = np.unique(
            route_keys(person[earlier], route), return_inverse=True, return_counts=True
        )
        # A direct transit is an observation of its own. A person's other pairs on a route count once in all.
        direct = later == earlier + 1
        weights = np.where(direct, 1, 1 / repeats[repeat])
        traffic = Traffic.steady(visits.cameras, float(np.ptp(seconds)))
        return cls.of_pairs(source, visits, (order[earlier], order[later]), weights, direct * 1.0, traffic)

    @classmethod
    def of_declaration(cls, origin: int, destination: int, shortest: float, longest: float) -> Self:
        """An operator's word counts as a fixed number of transits, so that enough observation can outweigh it."""
        gaps = np.linspace(shortest, longest, 64)[None] * (1 if origin < destination else -1)
        routes = route_keys(min(origin, destination), max(origin, destination))[None]
        traffic = Traffic.steady(np.array([origin, destination], np.int32), 50 * longest, thinnest=np.inf)
        return cls(
            Source.DECLARED, routes, to_bins(gaps), np.full(1, _DECLARED_TRANSITS * 1.0), np.ones(1), traffic
        )

    @property
    def within_camera(self) -> NDArray[np.bool_]:
        return is_within_camera(self.routes)


def is_within_camera(routes: NDArray[np.int64]) -> NDArray[np.bool_]:
    within: NDArray[np.bool_] = routes >> 32 == routes & 0xFFFFFFFF
    return within
