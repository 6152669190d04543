"""Scoring networks with no labels. Time is the witness: a true match stands at a time that a walk explains."""

from collections.abc import Sequence

import numpy as np

from resight.domain.columns import Crops
from resight.ranking.arrays import Floats, largest
from resight.ranking.travel_times import PLAUSIBLE_SCORE, TravelTimes

NEAREST = 5
BLOCKS = 20
"""Crops of one person are not independent, so the uncertainty comes from stretches of time, which nearly are."""
_STUDENTS_T = 2.093
"""For a 95% interval from BLOCKS stretches."""
_ROWS_AT_ONCE = 256


def plausible_shares(networks: Sequence[Crops], travel: TravelTimes) -> tuple[Floats, float]:
    """Given the same crops in order of time, with each network's vectors, return percentages.

    They are [networks, BLOCKS], for how many of a crop's nearest in other cameras stand at a plausible time, and
    one for crops taken at random.
    """
    crops, shares, chances = networks[0], [], []
    for start in range(0, len(crops), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        elsewhere = crops.cameras[rows, None] != crops.cameras
        plausible = elsewhere & (travel.between(crops[rows], crops) > PLAUSIBLE_SCORE)
        nearest = (
            largest(np.where(elsewhere, each.vectors[rows] @ each.vectors.T, -2), NEAREST)
            for each in networks
        )
        shares.append([np.take_along_axis(plausible, columns, 1).mean(1) for columns in nearest])
        chances.append(plausible.sum(1) / elsewhere.sum(1).clip(1))
    blocks = np.array_split(np.hstack(shares), BLOCKS, axis=1)
    return 100 * np.stack([block.mean(1) for block in blocks], axis=1), 100 * float(np.hstack(chances).mean())


def with_margin(blocks: Floats) -> tuple[float, float]:
    """Return the mean, and half of its 95% interval."""
    return float(blocks.mean()), min(float(_STUDENTS_T * blocks.std(ddof=1) / BLOCKS**0.5), 100)
