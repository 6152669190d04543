"""The `st_reid` metric as published: a histogram of gaps, Parzen smoothing and a logistic joint score.

It follows sections 3.2 and 3.3 of the first paper, with the units of the method's original code.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from resight.domain.columns import CameraKeys, Seconds
from resight.ranking.arrays import Floats, expand, find, route_keys, sigmoid

BIN_SECONDS = 4.0
SIGMA_BINS = 50
REACH = 3 * SIGMA_BINS
KERNEL = np.exp(-0.5 * (np.arange(-REACH, REACH + 1) / SIGMA_BINS) ** 2)
# Room for 35,000 years of bins under each route.
ROUTE_STRIDE = 1 << 38


@dataclass(frozen=True, slots=True)
class PublishedTopology:
    """Only occupied bins are held, and they are smoothed on demand, so a gap of months costs nothing."""

    routes: NDArray[np.int64]
    """Sorted keys of (earlier camera, later camera)."""
    cells: NDArray[np.int64]
    """Sorted: the route's position times a stride, plus the bin."""
    shares: NDArray[np.float64]
    """Each cell's count over the sum of its route's smoothed histogram."""

    def probability(self, camera: int, seconds: float, cameras: CameraKeys, other_seconds: Seconds) -> Floats:
        """Return each gap's smoothed share of its route; zero within one camera or on an unseen route."""
        gaps = other_seconds - seconds
        route = find(
            self.routes, np.where(gaps > 0, route_keys(camera, cameras), route_keys(cameras, camera))
        )
        wanted, inverse = np.unique(route * ROUTE_STRIDE + gap_bins(np.abs(gaps)), return_inverse=True)
        rows, cells = expand(
            np.searchsorted(self.cells, wanted - REACH),
            np.searchsorted(self.cells, wanted + REACH, "right"),
        )
        weights = self.shares[cells] * KERNEL[self.cells[cells] - wanted[rows] + REACH]
        return np.bincount(rows, weights, len(wanted))[inverse].astype(np.float64)


def joint_score(cosines: Floats, probabilities: Floats) -> Floats:
    """The paper's equation 20."""
    return sigmoid(5 * cosines.astype(np.float64)) * sigmoid(5 * probabilities - np.log(2))


def gap_bins(gaps: Seconds) -> NDArray[np.int64]:
    return np.minimum(gaps // BIN_SECONDS, ROUTE_STRIDE // 2).astype(np.int64)
