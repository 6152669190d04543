"""The views of one person that a search starts from."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from resight.domain.columns import Vectors
from resight.domain.flaws import Flaws
from resight.ranking.arrays import Floats, unit
from resight.ranking.casts import NO_CAMERA, Casts


@dataclass(frozen=True, slots=True)
class Origin:
    """Where and when a probe was taken; the true time lies within `uncertainty` seconds. Either may be unknown."""

    camera: int = NO_CAMERA
    seconds: float = np.nan
    uncertainty: float = 0.0


@dataclass(frozen=True, slots=True)
class Probes:
    vectors: Vectors
    """Unit rows, [probes, dimension]."""
    origins: tuple[Origin, ...]
    """One for each row."""
    flaws: Flaws = Flaws.NONE
    """Those that every view has."""

    @property
    def timed(self) -> list[Origin]:
        return [origin for origin in dict.fromkeys(self.origins) if not np.isnan(origin.seconds)]

    @property
    def camera(self) -> int:
        """Probes from several cameras have none of their own."""
        cameras = {origin.camera for origin in self.origins} - {NO_CAMERA}
        return cameras.pop() if len(cameras) == 1 else NO_CAMERA

    def without(self, casts: Casts) -> Self:
        cameras, seconds = zip(*((origin.camera, origin.seconds) for origin in self.origins), strict=True)
        return replace(self, vectors=casts.remove(self.vectors, np.array(cameras), np.array(seconds)))

    def similarities(self, vectors: Floats) -> Floats:
        return similarities(self.vectors, vectors)


def similarities(views: Floats, vectors: Floats) -> Floats:
    """The cosine, for one view. For several, half that of their mean and half that of the nearest.

    The mean cancels each view's noise; the nearest keeps a match for a view unlike the others.
    """
    cosines: Floats = vectors @ views.T
    if len(views) == 1:
        return cosines[:, 0]
    blended: Floats = (vectors @ unit(views.sum(axis=0)) + cosines.max(axis=1)) / np.float32(2)
    return blended
