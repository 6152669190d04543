"""The visits in a stretch of footage that look most alike: the raw material for learning without labels."""

from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np

from resight.domain.columns import Crops
from resight.ranking.arrays import Floats, Rows, evenly, largest, route_keys
from resight.ranking.casts import Casts
from resight.ranking.fit.evidence import Evidence, Source, Traffic
from resight.ranking.fit.visits import MOMENTS, Visits
from resight.ranking.visits import label_visits

NEIGHBOURS = 16
MOST_VISITS = 8192
_BLOCK = 128


@dataclass(frozen=True, slots=True)
class Neighbours:
    """Each of n visits with its k nearest by appearance. The arrays are [n, k]."""

    visits: Visits
    spread: float
    """The standard deviation of the cosines of any two visits."""
    others: Rows
    cosines: Floats
    places: Rows
    """Where the visit stands among that other's nearest, or -1."""
    pairs: Evidence
    """All n * k pairs, as yet without weight."""

    @classmethod
    def find(cls, crops: Crops, casts: Casts) -> Self:
        """The cost grows with the square of the visits, so only the latest MOST_VISITS are compared."""
        labels = label_visits(crops, casts)
        visits = Visits.of(labels, crops.cameras, crops.seconds)
        kept = np.argsort(visits.seconds, kind="stable")[-MOST_VISITS:]
        visits = Visits(visits.cameras[kept], visits.moments[kept], visits.rows[kept])
        means = reduce(np.add, (crops.vectors[rows] for rows in visits.rows.T)) / MOMENTS
        vectors = casts.remove(means, visits.cameras, visits.seconds)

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
        mutual = others[others] == owners[:, :, None]
        places = np.where(mutual.any(axis=2), mutual.argmax(axis=2), -1) if count else others
        pairs = np.repeat(owners, count), others.ravel()
        nothing, traffic = np.zeros(others.size), Traffic.measured(visits.cameras, visits.seconds)
        return cls(
            visits,
            _spread(vectors),
            others,
            cosines,
            places,
            Evidence.of_pairs(Source.GALLERY, visits, pairs, nothing, nothing, traffic),
        )

    @property
    def best_elsewhere(self) -> Floats:
        """Each visit's highest cosine in another camera, or -1 if none is among its nearest."""
        elsewhere = self.visits.cameras[self.others] != self.visits.cameras[:, None]
        best: Floats = self.cosines.max(axis=1, where=elsewhere, initial=-1)
        return best

    def stays(self) -> Evidence:
        """Pair each visit with itself, which shows how long people stay before each camera."""
        each, ones = np.arange(len(self.others)), np.ones(len(self.others))
        return Evidence.of_pairs(
            Source.GALLERY, self.visits, (each, each), ones, 0 * ones, self.pairs.traffic
        )

    def weights(self, log_odds: Floats) -> Floats:
        """Turn [n, k] log odds of a match into weights under which a person counts about once on each route.

        A visit's look-alikes in one camera compete, and both visits must choose each other. So junk and dark coats,
        which resemble many, count for little.
        """
        odds, homes = np.exp(np.minimum(log_odds, 60)), self.visits.cameras[self.others]
        rivals = np.einsum("nij,nj->ni", homes[:, :, None] == homes[:, None, :], odds)
        chances = odds / (1 + rivals)
        beliefs = np.sqrt(chances * np.where(self.places >= 0, chances[self.others, self.places], 0))
        beliefs = np.where(beliefs > 0.02, beliefs, 0)
        owners, cameras = np.arange(len(beliefs))[:, None], self.visits.cameras
        ends = [route_keys(owners, cameras[self.others]), route_keys(self.others, cameras[owners])]
        keys, (outward, inward) = np.unique(ends, return_inverse=True)
        matches = np.maximum(np.bincount(outward.ravel(), beliefs.ravel(), len(keys)), 1)
        # Each mutual pair is listed from both ends.
        weights: Floats = (beliefs / (2 * matches[outward] * matches[inward])).ravel()
        return weights


def _spread(vectors: Floats) -> float:
    low, high = np.quantile(vectors[evenly(len(vectors), _BLOCK)] @ vectors.T, [0.16, 0.84])
    return float(high - low) / 2
