"""Visits: one pass of one person before one camera."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from resight.domain.columns import NO_TRACK, CameraKeys, Crops, Ids, Seconds
from resight.ranking.arrays import Rows, components
from resight.ranking.scale import Scale

LONGEST_PAUSE_SECONDS = 30.0
"""A person who is unseen for longer has left, and begins another visit on coming back."""
MOMENTS = 4

_UNTRACKED_LIKENESS = 0.8
_TRACKED_LIKENESS = 0.5
_LOOK_BACK = 128


def label_visits(crops: Crops, scale: Scale) -> Rows:
    """Number each crop's visit, whatever order the crops are in. The cost is linear in their count.

    Crops join when they share a camera and a track id (or both have none), are close in time, and look alike.
    A track id lowers the likeness needed but does not waive it, as trackers swap people and reuse ids.
    """
    order = np.lexsort((crops.ids, crops.seconds, crops.tracks, crops.cameras))
    vectors, crops = crops.vectors, replace(crops, vectors=crops.vectors[:, :0])[order]
    runs = np.cumsum(_breaks(crops.seconds, crops.cameras, crops.tracks))
    needed = np.where(
        crops.tracks == NO_TRACK, scale.between(_UNTRACKED_LIKENESS), scale.between(_TRACKED_LIKENESS)
    )
    firsts, seconds = [np.empty(0, np.intp)], [np.empty(0, np.intp)]
    for start in range(0, len(crops), _LOOK_BACK):
        back = max(start - _LOOK_BACK, int(np.searchsorted(runs, runs[start])))
        rows, columns = slice(start, start + _LOOK_BACK), slice(back, start + _LOOK_BACK)
        alike = vectors[order[rows]] @ vectors[order[columns]].T > needed[rows, None]
        first, second = np.nonzero(alike & (runs[rows, None] == runs[columns]))
        first, second = first + start, second + back
        close = (second < first) & (crops.seconds[first] - crops.seconds[second] <= LONGEST_PAUSE_SECONDS)
        firsts.append(first[close])
        seconds.append(second[close])
    labels = np.empty(len(crops), np.intp)
    labels[order] = components(len(crops), np.concatenate(firsts), np.concatenate(seconds))
    return labels


def label_known_visits(people: Ids, cameras: CameraKeys, seconds: Seconds) -> Rows:
    """Number each labelled sighting's visit, in order of person."""
    order = np.lexsort((seconds, cameras, people))
    labels = np.empty(len(order), np.intp)
    labels[order] = np.cumsum(_breaks(seconds[order], cameras[order], people[order])) - 1
    return labels


def _breaks(seconds: Seconds, cameras: CameraKeys, owners: Ids) -> Rows:
    starts = np.ones(len(seconds), np.intp)
    starts[1:] = (
        (np.diff(seconds) > LONGEST_PAUSE_SECONDS) | (np.diff(cameras) != 0) | (owners[1:] != owners[:-1])
    )
    return starts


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
        order = np.lexsort((seconds, labels))
        sizes = np.bincount(labels)[:, None]
        rows = order[
            np.cumsum(sizes)[:, None] - sizes + (2 * np.arange(MOMENTS) + 1) * sizes // (2 * MOMENTS)
        ]
        return cls(cameras[rows[:, 0]], seconds[rows], rows)

    @property
    def seconds(self) -> Seconds:
        return self.moments[:, MOMENTS // 2]
