"""Estimating, for each route and gap, how much likelier it is for one person than for any two visits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from resight.ranking.arrays import Floats, find, largest
from resight.ranking.fit.evidence import Evidence, is_within_camera
from resight.ranking.gaps import BINS, pool

MOST_ROUTES = 3000
_REACHES = (48, 12, 3)
"""Each finer look at the counts corrects the one before, so a curve is as sharp as its evidence allows."""
_PRIOR_TRANSITS = 3.0
_DISCOUNT = 0.75
"""Taken off any excess of transits, since one alone says little about when others will come."""
_FEWEST_TRANSITS = 0.9


@dataclass(frozen=True, slots=True)
class Ratios:
    routes: NDArray[np.int64]
    """Sorted keys of the routes that have evidence of their own."""
    curves: Floats
    """[routes + 1, BINS]. The last is shared by all other pairs of different cameras."""

    @classmethod
    def estimate(cls, evidence: Sequence[Evidence]) -> Self:
        routes = _busiest_routes(evidence)
        within = np.append(is_within_camera(routes), False)
        observed = count(evidence, routes, [part.weights for part in evidence])
        observed[within] = (observed[within] + observed[within, ::-1]) / 2
        expected = _by_chance(evidence, routes)

        curves = np.ones_like(observed)
        other = np.arange(len(within)) == len(routes)
        for kind in (within, ~within & ~other, other):
            curves[kind] = _common_shape(observed[kind].sum(axis=0), expected[kind].sum(axis=0))
        for start in range(0, len(routes), 64):
            rows = slice(start, min(start + 64, len(routes)))
            curves[rows] = _refine(curves[rows], observed[rows], expected[rows], _REACHES)
        return cls(routes, curves)

    def of(self, evidence: Evidence) -> Floats:
        """Return the ratio of each pair of visits."""
        starts = find(self.routes, evidence.routes) % len(self.curves) * BINS
        ratios: Floats = np.mean([self.curves.take(starts + bins) for bins in evidence.bins.T], axis=0)
        return ratios


def count(evidence: Sequence[Evidence], routes: NDArray[np.int64], weights: Sequence[Floats]) -> Floats:
    """Add up weights by route and bin, as [routes + 1, BINS]; the last row takes other journeys."""
    counts = np.zeros((len(routes) + 1) * BINS, np.float32)
    for part, weight in zip(evidence, weights, strict=True):
        rows = find(routes, part.routes)
        kept = (weight > 0) & ((rows >= 0) | ~part.within_camera)
        cells = rows[kept, None] % (len(routes) + 1) * BINS + part.bins[kept]
        moments = part.bins.shape[1]
        np.add.at(counts, cells.ravel(), np.repeat(weight[kept] / moments, moments).astype(np.float32))
    return counts.reshape(-1, BINS)


def _busiest_routes(evidence: Sequence[Evidence]) -> NDArray[np.int64]:
    routes, route = np.unique(np.concatenate([part.routes for part in evidence]), return_inverse=True)
    totals = np.bincount(route, np.concatenate([part.weights for part in evidence]))
    routes, totals = routes[totals >= _FEWEST_TRANSITS], totals[totals >= _FEWEST_TRANSITS]
    return np.sort(routes[largest(totals, MOST_ROUTES)])


def _by_chance(evidence: Sequence[Evidence], routes: NDArray[np.int64]) -> Floats:
    """Spread the same weight as chance would. Stays and journeys are spread apart, as stays are far commoner."""
    within = is_within_camera(routes)
    totals = np.empty((len(routes) + 1, len(evidence)), np.float32)
    for column, part in enumerate(evidence):
        shares = part.traffic.route_shares(routes)
        stays, journeys = part.weights[part.within_camera].sum(), part.weights[~part.within_camera].sum()
        totals[:-1, column] = shares * np.where(within, stays, journeys)
        totals[-1, column] = journeys * max(1 - shares[~within].sum() - 1e-9, 0)
    return totals @ np.array([part.traffic.gaps for part in evidence], np.float32)


def _common_shape(observed: Floats, expected: Floats) -> Floats:
    """The curve of many routes together, which a route follows where it has no evidence of its own."""
    curve = _refine(np.ones(BINS), observed, expected, _REACHES[:2])
    if len(watched := np.flatnonzero(expected)):
        # Gaps too long to have been watched are no likelier than the longest that were.
        edge = min(int(np.searchsorted(np.cumsum(expected), 0.9 * expected.sum())), watched[-1])
        curve[edge:] = np.minimum(curve[edge:], curve[edge])
        curve[: BINS - edge] = np.minimum(curve[: BINS - edge], curve[BINS - 1 - edge])
    return curve


def _refine(curves: Floats, observed: Floats, expected: Floats, reaches: Sequence[int]) -> Floats:
    for reach in reaches:
        seen, foreseen = pool(observed, reach), pool(expected * curves, reach)
        seen -= np.clip(seen - foreseen, 0, _DISCOUNT)
        curves = curves * (seen + _PRIOR_TRANSITS) / (foreseen + _PRIOR_TRANSITS)
    return curves
