"""The views of one person that a search starts from."""

from dataclasses import dataclass

import numpy as np

from resight.domain.columns import Vectors
from resight.ranking.arrays import Floats, unit


@dataclass(frozen=True, slots=True)
class Origin:
    """Where and when a probe was taken; the true time lies within `uncertainty` seconds."""

    camera: int
    seconds: float
    uncertainty: float = 0.0


@dataclass(frozen=True, slots=True)
class Probes:
    vectors: Vectors
    """Unit rows, [probes, dimension]."""
    origins: tuple[Origin, ...] = ()
    """Of those probes that have one."""

    def similarities(self, vectors: Floats) -> Floats:
        """The cosine, for one probe. For several, half that of their mean and half that of the nearest.

        The mean cancels each view's noise; the nearest keeps a match for a view unlike the others.
        """
        cosines: Floats = vectors @ self.vectors.T
        if len(self.vectors) == 1:
            return cosines[:, 0]
        blended: Floats = (vectors @ unit(self.vectors.sum(axis=0)) + cosines.max(axis=1)) / np.float32(2)
        return blended
