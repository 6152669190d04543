"""Measuring what a cosine means, from the crops alone."""

import numpy as np

from resight.domain.columns import Crops
from resight.ranking.arrays import evenly
from resight.ranking.fit.neighbours import Neighbours
from resight.ranking.scale import Scale

_FEWEST_CROPS = 20
_LOWEST_NEAREST = 0.7
_STEP_IN_SPREADS = 0.65
"""How fast strangers thin out as the cosine rises, which is much the same for any network once casts are removed."""
_LEAST_NEAREST_IN_SPREADS = 4


def measure_plain_scale(crops: Crops) -> Scale:
    """Measure plain cosines, on crops taken close together in time so that most have a match among them."""
    if len(crops) < _FEWEST_CROPS or np.ptp(crops.cameras) == 0:
        return Scale()
    probes = crops[evenly(len(crops), 256)]
    cosines = probes.vectors @ crops.vectors.T
    elsewhere = probes.cameras[:, None] != crops.cameras
    low, stranger, high = np.quantile(
        cosines[elsewhere][:: 1 + elsewhere.sum() // 200_000], [0.16, 0.5, 0.84]
    )
    nearest = np.median(np.where(elsewhere, cosines, -1).max(axis=1))
    # Where few people cross cameras the best match is a stranger, and would set the bar too low.
    nearest = max(nearest, stranger + _LOWEST_NEAREST * (1 - stranger))
    # Two rules of thumb that agree with a logistic fit to labels; their mean is safer than either.
    step = np.sqrt((high - low) / 4.8 * abs(nearest - stranger) / 16)
    return Scale(float(stranger), float(nearest), max(float(step), 1e-3))


def measure_scale(stretch: Neighbours) -> Scale:
    """Measure cosines with casts removed. Many people pass one camera only, so a match is an upper quartile's."""
    if len(stretch.others) < _FEWEST_CROPS or not stretch.spread:
        return Scale()
    best = stretch.best_elsewhere
    nearest = float(np.quantile(best, 0.75)) if best.max() > 0 else 0
    nearest = min(max(nearest, _LEAST_NEAREST_IN_SPREADS * stretch.spread), 1)
    return Scale(0, nearest, max(_STEP_IN_SPREADS * min(stretch.spread, 0.15), 0.01))
