"""The bins in which signed gaps between sightings are counted: a quarter of a second wide at first, 2.5% later."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from resight.ranking.arrays import Floats

_KNEE_SECONDS = 10.0
_WIDTH = 0.025
ZERO = 600
"""The bin of no gap. The outermost bins begin at six months and have no end."""
BINS = 2 * ZERO + 1

CENTRES = _KNEE_SECONDS * np.sinh((np.arange(BINS) - ZERO) * _WIDTH)
EDGES = _KNEE_SECONDS * np.sinh((np.arange(BINS + 1) - ZERO - 0.5) * _WIDTH)


def to_bins(gaps: NDArray[Any]) -> NDArray[np.int16]:
    scaled = np.abs(gaps, dtype=np.float32) * np.float32(1 / _KNEE_SECONDS)
    # This is arcsinh, which NumPy does not vectorise on every processor.
    steps = np.log(scaled + np.sqrt(scaled * scaled + 1)) * np.float32(1 / _WIDTH)
    bins: NDArray[np.int16] = (
        np.copysign(np.minimum(steps, ZERO), gaps, dtype=np.float32) + (ZERO + 0.5)
    ).astype(np.int16)
    return bins


def pool(counts: Floats, reach: int) -> Floats:
    """Sum the counts around each bin of the last axis, under a triangle that falls to zero `reach` bins away."""
    padding = [(0, 0)] * (counts.ndim - 1) + [(reach + 1, reach - 1)]
    sums = np.pad(counts, padding).cumsum(axis=-1, dtype=np.float64).cumsum(axis=-1)
    pooled: Floats = (sums[..., 2 * reach :] - 2 * sums[..., reach:-reach] + sums[..., : -2 * reach]) / reach
    return np.maximum(pooled, 0)
