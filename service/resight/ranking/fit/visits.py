"""Visits as a fit counts them: a few moments of each, however long it lasted."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from resight.domain.columns import CameraKeys, Ids, Seconds
from resight.ranking.arrays import Rows
from resight.ranking.visits import LONGEST_PAUSE_SECONDS

MOMENTS = 4
CROPS_A_VISIT = 8
"""For training and comparing networks. More crops of one pass show little that is new."""


def thin_visits(labels: Rows, seconds: Seconds) -> Rows:
    """Return the rows, in order, of up to CROPS_A_VISIT crops spread over each visit."""
    return np.unique(_spread_over_visits(labels, seconds, CROPS_A_VISIT))


def _spread_over_visits(labels: Rows, seconds: Seconds, count: int) -> Rows:
    """Return [visits, count] rows. A visit with fewer crops repeats each of them."""
    order = np.lexsort((seconds, labels))
    sizes = np.bincount(labels)[:, None]
    rows: Rows = order[np.cumsum(sizes)[:, None] - sizes + (2 * np.arange(count) + 1) * sizes // (2 * count)]
    return rows


def label_known_visits(people: Ids, cameras: CameraKeys, seconds: Seconds) -> Rows:
    """Number each labelled sighting's visit, in order of person."""
    order = np.lexsort((seconds, cameras, people))
    breaks = np.diff(seconds[order]) > LONGEST_PAUSE_SECONDS
    breaks |= (np.diff(cameras[order]) != 0) | (np.diff(people[order]) != 0)
    labels = np.empty(len(order), np.intp)
    labels[order] = np.append(0, np.cumsum(breaks))
    return labels


@dataclass(frozen=True, slots=True)
class Visits:
    """Where and when each of n visits took place."""

    cameras: CameraKeys
    moments: Seconds
    """[n, MOMENTS] times spread over each visit, so that a long stay counts no more than a short one."""
    rows: Rows
    """[n, MOMENTS] the crops taken at those times."""

    @classmethod
    def of(cls, labels: Rows, cameras: CameraKeys, seconds: Seconds) -> Self:
        rows = _spread_over_visits(labels, seconds, MOMENTS)
        return cls(cameras[rows[:, 0]], seconds[rows], rows)

    @property
    def seconds(self) -> Seconds:
        return self.moments[:, MOMENTS // 2]
