"""What a cosine means for one network at one site."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from resight.domain.columns import Crops
from resight.ranking.arrays import evenly

_FEWEST_CROPS = 20
_LOWEST_NEAREST = 0.7


@dataclass(frozen=True, slots=True)
class Scale:
    """The defaults suit common re-identification networks, and serve until a gallery has been measured."""

    stranger: float = 0.0
    """The typical cosine of two crops taken at random."""
    nearest: float = 0.85
    """The typical cosine of a crop and its best match in another camera."""
    step: float = 0.055
    """The rise in cosine that multiplies the odds of a match by e."""

    def between(self, share: float) -> float:
        """Return the cosine that lies this share of the way from a stranger to a best match."""
        return self.stranger + share * (self.nearest - self.stranger)

    @classmethod
    def measure(cls, crops: Crops) -> Self:
        """Measure crops that were taken close together in time, so that most have a match among them."""
        if len(crops) < _FEWEST_CROPS or np.ptp(crops.cameras) == 0:
            return cls()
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
        return cls(float(stranger), float(nearest), max(float(step), 1e-3))
