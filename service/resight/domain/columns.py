"""Crops as NumPy columns: what the store loads, the index holds and the ranking scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int64]
Vectors = NDArray[np.float32]
Seconds = NDArray[np.float64]
CameraKeys = NDArray[np.int32]

NO_TRACK = 0


@dataclass(frozen=True, slots=True)
class Crops:
    """n crops of one stream. Cameras are the store's small positive keys, times are Unix seconds."""

    ids: Ids
    vectors: NDArray[np.floating[Any]]
    """Unit rows, [n, dimension]: float16 as stored, float32 once shortlisted."""
    cameras: CameraKeys
    seconds: Seconds
    tracks: Ids
    """A hash of the tracker's id, which only means something within one camera, or NO_TRACK."""
    flaws: NDArray[np.int8]
    """As in Flaws. A crop that came with no image has none."""

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: slice | NDArray[Any]) -> Self:
        return type(self)(*(column[rows] for column in self._columns()))

    def _columns(self) -> tuple[NDArray[Any], ...]:
        return self.ids, self.vectors, self.cameras, self.seconds, self.tracks, self.flaws

    @classmethod
    def empty(cls, dimension: int) -> Self:
        ids = np.empty(0, np.int64)
        vectors = np.empty((0, dimension), np.float32)
        return cls(ids, vectors, np.empty(0, np.int32), np.empty(0), ids, np.empty(0, np.int8))

    def without_vectors(self) -> Self:
        return replace(self, vectors=self.vectors[:, :0])

    def among(self, ids: Ids) -> NDArray[np.bool_]:
        return np.isin(self.ids, ids, kind="sort")

    def plus(self, others: Self) -> Self:
        """These crops, and then those of the others that are new."""
        return self.concatenate([self, others[~others.among(self.ids)]])

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(part._columns() for part in parts), strict=True)))


@dataclass(frozen=True, slots=True)
class Window:
    """One camera from `since` to `until`, both included."""

    camera: int
    since: float
    until: float


@dataclass(frozen=True, slots=True)
class Stay(Window):
    """The crops of one track in a window, or with NO_TRACK all of its crops."""

    track: int = NO_TRACK

    def covers(self, crops: Crops) -> NDArray[np.bool_]:
        inside = (
            (crops.cameras == self.camera) & (crops.seconds >= self.since) & (crops.seconds <= self.until)
        )
        covered: NDArray[np.bool_] = (
            inside if self.track == NO_TRACK else inside & (crops.tracks == self.track)
        )
        return covered


@dataclass(frozen=True, slots=True)
class Filter:
    """The crops that a search may return. Every condition must hold; both time limits are included."""

    cameras: frozenset[int] | None = None
    exclude_cameras: frozenset[int] = frozenset()
    since: float | None = None
    until: float | None = None
    windows: tuple[Window, ...] | None = None
    """If given, a crop must also lie in at least one of these."""
    skipped: tuple[Stay, ...] = ()
    """A crop must lie in none of these."""

    def allows(self, crops: Crops) -> NDArray[np.bool_]:
        allowed = np.ones(len(crops), np.bool_)
        if self.cameras is not None:
            allowed &= np.isin(crops.cameras, list(self.cameras))
        if self.exclude_cameras:
            allowed &= ~np.isin(crops.cameras, list(self.exclude_cameras))
        if self.since is not None:
            allowed &= crops.seconds >= self.since
        if self.until is not None:
            allowed &= crops.seconds <= self.until
        if self.windows is not None:
            allowed &= np.any([Stay(w.camera, w.since, w.until).covers(crops) for w in self.windows], axis=0)
        for stay in self.skipped:
            allowed &= ~stay.covers(crops)
        return allowed
