"""A filter as stretches of rows, in crops that are sorted by camera and then time."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from resight.domain.columns import CameraKeys, Filter, Ids, Stay

Keys = NDArray[np.complex128]


def sort_keys(cameras: ArrayLike, seconds: ArrayLike) -> Keys:
    """NumPy orders complex numbers by real and then imaginary part, which gives an exact two-column key."""
    keys = np.array(cameras, np.complex128)
    keys.imag = np.asarray(seconds)
    return keys


def _allowed_windows(where: Filter, cameras: Callable[[], CameraKeys]) -> NDArray[np.float64]:
    """Restate a filter as rows of camera, since and until."""
    if where.windows is not None:
        table = np.array([(w.camera, w.since, w.until) for w in where.windows], np.float64).reshape(-1, 3)
    else:
        keys = cameras() if where.cameras is None else list(where.cameras)
        table = np.tile([0, -math.inf, math.inf], (len(keys), 1))
        table[:, 0] = keys
    if where.since is not None:
        table[:, 1] = np.maximum(table[:, 1], where.since)
    if where.until is not None:
        table[:, 2] = np.minimum(table[:, 2], where.until)
    allowed = table[:, 1] <= table[:, 2]
    if where.windows is not None and where.cameras is not None:
        allowed &= np.isin(table[:, 0], list(where.cameras))
    if where.exclude_cameras:
        allowed &= ~np.isin(table[:, 0], list(where.exclude_cameras))
    return np.asarray(table[allowed])


@dataclass(frozen=True, slots=True)
class Bounds:
    """The first and last key of each window, in order of the first."""

    firsts: Keys
    lasts: Keys
    since: float
    until: float
    skipped: tuple[Stay, ...]

    @classmethod
    def of(cls, where: Filter, cameras: Callable[[], CameraKeys]) -> Self:
        """`cameras` gives all those that have crops."""
        table = _allowed_windows(where, cameras)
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
