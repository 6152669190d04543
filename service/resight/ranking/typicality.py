"""Whether a probe looks like this site's crops at all. Probabilities were never measured for one that does not.

A blurred, tinted photo of a monitor matches nobody well, which must not be read as the person's absence.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from resight.domain.columns import Crops, Vectors
from resight.ranking.arrays import Floats, evenly
from resight.ranking.scale import Scale

_MOST_CROPS = 4096
_FEWEST_CROPS = 1024
_FEWEST_PEOPLE = 200
_TYPICAL_SHARE = 0.97


@dataclass(frozen=True, slots=True)
class Typicality:
    """A limit on the Mahalanobis distance. It is worked out in memory and never stored."""

    mean: Floats
    precision: Floats
    limit: float

    @classmethod
    def measure(cls, reference: Crops, scale: Scale) -> Self | None:
        """Return None where the crops show so few people that any stranger would seem strange."""
        if len(reference) < max(_FEWEST_CROPS, 2 * reference.vectors.shape[1]):
            return None
        vectors = reference.vectors[
            np.argsort(reference.seconds, kind="stable")[evenly(len(reference), _MOST_CROPS)]
        ]
        # The limit comes from later crops, which are mostly of people whom the earlier ones do not show.
        earlier, later = np.split(vectors, [3 * len(vectors) // 4])
        if (earlier[evenly(len(earlier), 256)] @ earlier.T > scale.between(0.9)).mean() > 1 / _FEWEST_PEOPLE:
            return None
        covariance = np.cov(earlier.T).reshape(vectors.shape[1], -1)
        covariance += np.eye(len(covariance)) * (0.03 * covariance.trace() / len(covariance) + 1e-9)
        spread = cls(earlier.mean(axis=0), np.linalg.inv(covariance).astype(np.float32), 0)
        return cls(
            spread.mean, spread.precision, float(np.quantile(spread._distances(later), _TYPICAL_SHARE))
        )

    def covers(self, probes: Vectors) -> bool:
        """One typical view is enough."""
        return bool(self._distances(probes).min() <= self.limit)

    def _distances(self, vectors: Floats) -> Floats:
        centred = vectors - self.mean
        distances: Floats = (centred @ self.precision * centred).sum(axis=1)
        return distances
