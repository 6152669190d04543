"""Measuring what a cosine means, from the crops alone."""

import numpy as np

from resight.domain.columns import Crops
from resight.ranking.arrays import evenly
from resight.ranking.scale import Scale

_FEWEST_CROPS = 20
_LOWEST_NEAREST = 0.7


def measure_scale(crops: Crops) -> Scale:
    """Measure crops that were taken close together in time, so that most have a match among them."""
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
