"""The visits in a stretch of footage that look most alike: the raw material for learning without labels."""

from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np
from numpy.typing import NDArray

from resight.domain.columns import Crops
from resight.ranking.arrays import Floats, Rows, largest, route_keys, unit
from resight.ranking.fit.evidence import Evidence, Source, Traffic
from resight.ranking.scale import Scale
from resight.ranking.visits import Visits, label_visits

NEIGHBOURS = 16
MOST_VISITS = 8192
_BLOCK = 128


@dataclass(frozen=True, slots=True)
class Neighbours:
    """Each of n visits with its k nearest by appearance. The arrays are [n, k]."""

    visits: Visits
    others: Rows
    cosines: Floats
    mutual: NDArray[np.bool_]
    pairs: Evidence
    """All n * k pairs, as yet without weight."""

    @classmethod
    def find(cls, crops: Crops, scale: Scale) -> Self:
        """The cost grows with the square of the visits, so only the latest MOST_VISITS are compared."""
        labels = label_visits(crops, scale)
        visits = Visits.of(labels, crops.cameras, crops.seconds)
        kept = np.argsort(visits.seconds, kind="stable")[-MOST_VISITS:]
        visits = Visits(visits.cameras[kept], visits.moments[kept], visits.rows[kept])
        vectors = unit(reduce(np.add, (crops.vectors[rows] for rows in visits.rows.T)))

        count = min(NEIGHBOURS, len(vectors) - 1)
        others, cosines = (
            np.empty((len(vectors), count), np.intp),
            np.empty((len(vectors), count), np.float32),
        )
        for start in range(0, len(vectors), _BLOCK):
            block = vectors[start : start + _BLOCK] @ vectors.T
            np.fill_diagonal(block[:, start:], -2)
            others[start : start + _BLOCK] = nearest = largest(block, count)
            cosines[start : start + _BLOCK] = np.take_along_axis(block, nearest, axis=1)

        owners = np.arange(len(vectors))[:, None]
        mutual = (others[others] == owners[:, :, None]).any(axis=2)
        pairs = np.repeat(owners, count), others.ravel()
        nothing, traffic = np.zeros(others.size), Traffic.measured(visits.cameras, visits.seconds)
        return cls(
            visits,
            others,
            cosines,
            mutual,
            Evidence.of_pairs(Source.GALLERY, visits, pairs, nothing, nothing, traffic),
        )

    def stays(self) -> Evidence:
        """Pair each visit with itself, which shows how long people stay before each camera."""
        each, ones = np.arange(len(self.others)), np.ones(len(self.others))
        return Evidence.of_pairs(
            Source.GALLERY, self.visits, (each, each), ones, 0 * ones, self.pairs.traffic
        )

    def weights(self, beliefs: Floats) -> Floats:
        """Turn [n, k] chances of a match into weights under which a person counts about once on each route."""
        beliefs = np.where(self.mutual & (beliefs > 0.02), beliefs, 0)
        owners, cameras = np.arange(len(beliefs))[:, None], self.visits.cameras
        ends = [route_keys(owners, cameras[self.others]), route_keys(self.others, cameras[owners])]
        keys, (outward, inward) = np.unique(ends, return_inverse=True)
        matches = np.maximum(np.bincount(outward.ravel(), beliefs.ravel(), len(keys)), 1)
        # Each mutual pair is listed from both ends.
        weights: Floats = (beliefs / (2 * matches[outward] * matches[inward])).ravel()
        return weights
