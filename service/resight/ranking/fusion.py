"""One similarity from the appearance, head and body streams. NaN marks a stream that a crop lacks."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from resight.ranking.arrays import Floats

# What strangers are taken to score until the gallery shows otherwise, and how many crops that belief is worth.
_USUAL_SPREAD = 0.1
_USUAL_CROPS = 8


@dataclass(frozen=True, slots=True)
class Strangers:
    """How alike one stream finds the probe and a random crop. It differs by network, site and probe."""

    mean: float
    spread: float

    @classmethod
    def measure(cls, cosines: Floats) -> Self:
        """Quantiles, because in a small gallery many of a random sample may be the person."""
        if not len(cosines):
            return cls(0, _USUAL_SPREAD)
        low, middle, high = np.quantile(cosines, [0.16, 0.5, 0.84])
        share = len(cosines) / (len(cosines) + _USUAL_CROPS)
        return cls(float(share * middle), float(share * (high - low) / 2 + (1 - share) * _USUAL_SPREAD))

    def surprise(self, cosines: Floats) -> Floats:
        """How many spreads above a stranger."""
        return (cosines - self.mean) / self.spread

    def cosines(self, surprises: Floats) -> Floats:
        return self.mean + self.spread * surprises


@dataclass(frozen=True, slots=True)
class Fusion:
    """A person is either in the same clothes, when all streams agree, or in others, when only the head does."""

    head_share: float = 0.3
    body_share: float = 0.1
    changed_slope: float = 1.0
    changed_offset: float = -1.0
    sharpness: float = 2.0

    def __call__(self, appearance: Floats, head: Floats, body: Floats, quality: Floats) -> Floats:
        """Fuse surprises, given each pair's head quality from 0 to 1. The result is on appearance's scale."""
        same = appearance + np.nan_to_num(self.head_share * quality * (head - appearance))
        same += np.nan_to_num(self.body_share * (body - appearance))
        changed = np.nan_to_num(self.changed_slope * quality * head + self.changed_offset, nan=-np.inf)
        fused: Floats = np.logaddexp(self.sharpness * same, self.sharpness * changed) / self.sharpness
        return fused


def merge_by_distance(head: Floats, body: Floats) -> Floats:
    """The multi-modal paper's section 3.5: merge each stream's nearest by their Euclidean distances.

    For unit vectors that is ordering by the higher cosine, whose first 20 are the paper's merged list.
    """
    merged: Floats = np.fmax(head, body)
    return merged
