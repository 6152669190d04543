"""The `st_reid` metric as published: a histogram of gaps, Parzen smoothing and a logistic joint score.

It follows sections 3.2 and 3.3 of the first paper, with the units of the method's original code.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from resight.domain.columns import CameraKeys, Ids, Seconds
from resight.ranking.arrays import Floats, expand, find, route_keys, sigmoid

BIN_SECONDS = 4.0
SIGMA_BINS = 50
_REACH = 3 * SIGMA_BINS
_KERNEL = np.exp(-0.5 * (np.arange(-_REACH, _REACH + 1) / SIGMA_BINS) ** 2)
# Room for 35,000 years of bins under each route.
_ROUTE_STRIDE = 1 << 38


@dataclass(frozen=True, slots=True)
class PublishedTopology:
    """Only occupied bins are held, and they are smoothed on demand, so a gap of months costs nothing."""

    routes: NDArray[np.int64]
    """Sorted keys of (earlier camera, later camera)."""
    cells: NDArray[np.int64]
    """Sorted: the route's position times a stride, plus the bin."""
    shares: NDArray[np.float64]
    """Each cell's count over the sum of its route's smoothed histogram."""

    @classmethod
    def fit(cls, people: Ids, cameras: CameraKeys, seconds: Seconds) -> Self:
        """Learn from labelled sightings, with one mean time for each person and camera, as published."""
        stays, stay = np.unique(np.column_stack([people, cameras]), axis=0, return_inverse=True)
        means = np.bincount(stay, seconds) / np.bincount(stay)
        order = np.lexsort((means, stays[:, 0]))
        person, camera, means = stays[order, 0], stays[order, 1], means[order]
        earlier, later = expand(np.arange(len(person)) + 1, np.searchsorted(person, person, "right"))

        routes, route = np.unique(route_keys(camera[earlier], camera[later]), return_inverse=True)
        bins = _bins(means[later] - means[earlier])
        # The histogram starts at a gap of zero, which cuts off the kernels of short gaps.
        totals = np.bincount(route, np.cumsum(_KERNEL)[np.minimum(bins, _REACH) + _REACH])
        cells, counts = np.unique(route * _ROUTE_STRIDE + bins, return_counts=True)
        return cls(routes, cells, counts / totals[cells // _ROUTE_STRIDE])

    def probability(self, camera: int, seconds: float, cameras: CameraKeys, other_seconds: Seconds) -> Floats:
        """Return each gap's smoothed share of its route; zero within one camera or on an unseen route."""
        gaps = other_seconds - seconds
        route = find(
            self.routes, np.where(gaps > 0, route_keys(camera, cameras), route_keys(cameras, camera))
        )
        wanted, inverse = np.unique(route * _ROUTE_STRIDE + _bins(np.abs(gaps)), return_inverse=True)
        rows, cells = expand(
            np.searchsorted(self.cells, wanted - _REACH),
            np.searchsorted(self.cells, wanted + _REACH, "right"),
        )
        weights = self.shares[cells] * _KERNEL[self.cells[cells] - wanted[rows] + _REACH]
        return np.bincount(rows, weights, len(wanted))[inverse].astype(np.float64)


def joint_score(cosines: Floats, probabilities: Floats) -> Floats:
    """The paper's equation 20."""
    return sigmoid(5 * cosines.astype(np.float64)) * sigmoid(5 * probabilities - np.log(2))


def _bins(gaps: Seconds) -> NDArray[np.int64]:
    return np.minimum(gaps // BIN_SECONDS, _ROUTE_STRIDE // 2).astype(np.int64)
