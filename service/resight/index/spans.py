"""A filter as stretches of rows, in crops that are sorted by camera and then time."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from resight.domain.columns import Filter, Ids, Stay, Window

Keys = NDArray[np.complex128]


def sort_keys(cameras: ArrayLike, seconds: ArrayLike) -> Keys:
    """NumPy orders complex numbers by real and then imaginary part, which gives an exact two-column key."""
    keys = np.array(cameras, np.complex128)
    keys.imag = np.asarray(seconds)
    return keys


def _allowed_windows(where: Filter, cameras: Iterable[int]) -> list[Window]:
    """Restate a filter as windows alone."""
    since = -math.inf if where.since is None else where.since
    until = math.inf if where.until is None else where.until
    windows = [Window(camera, since, until) for camera in cameras] if where.windows is None else where.windows
    return [
        Window(window.camera, max(window.since, since), min(window.until, until))
        for window in windows
        if window.camera not in where.exclude_cameras
        and (where.cameras is None or window.camera in where.cameras)
        and max(window.since, since) <= min(window.until, until)
    ]


@dataclass(frozen=True, slots=True)
class Bounds:
    """The first and last key of each window, in order of the first."""

    firsts: Keys
    lasts: Keys
    since: float
    until: float
    skipped: tuple[Stay, ...]

    @classmethod
    def of(cls, where: Filter, cameras: Iterable[int]) -> Self:
        """`cameras` are all those that have crops."""
        windows = _allowed_windows(where, cameras)
        table = np.array([(w.camera, w.since, w.until) for w in windows], np.float64).reshape(-1, 3)
        keys, since, until = table[np.lexsort((table[:, 1], table[:, 0]))].T
        return cls(
            sort_keys(keys, since),
            sort_keys(keys, until),
            since.min(initial=math.inf),
            until.max(initial=-math.inf),
            where.skipped,
        )


class Spans:
    """The rows of sorted keys that lie within bounds, as stretches that do not overlap."""

    def __init__(self, keys: Keys, bounds: Bounds) -> None:
        self._size = len(keys)
        self._starts = keys.searchsorted(bounds.firsts)
        self._stops = np.maximum.accumulate(keys.searchsorted(bounds.lasts, "right"))
        self._starts[1:] = np.maximum(self._starts[1:], self._stops[:-1])
        self._lengths = self._stops - self._starts
        self.count = int(self._lengths.sum())

    def rows(self) -> Ids:
        rows: Ids = np.arange(self.count) + (self._stops - self._lengths.cumsum()).repeat(self._lengths)
        return rows

    def mask(self) -> NDArray[np.bool_]:
        edges = np.concatenate([[0], np.column_stack([self._starts, self._stops]).ravel(), [self._size]])
        return np.resize([False, True], len(edges) - 1).repeat(np.diff(edges))
