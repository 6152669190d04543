"""Crops as NumPy columns: what the store loads, the index holds and the ranking scores."""

from collections.abc import Sequence
from dataclasses import dataclass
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

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: slice | NDArray[Any]) -> Self:
        return type(self)(*(column[rows] for column in self._columns()))

    def _columns(self) -> tuple[NDArray[Any], ...]:
        return self.ids, self.vectors, self.cameras, self.seconds, self.tracks

    @classmethod
    def empty(cls, dimension: int) -> Self:
        ids = np.empty(0, np.int64)
        return cls(ids, np.empty((0, dimension), np.float32), np.empty(0, np.int32), np.empty(0), ids)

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
class Filter:
    """The crops that a search may return. Every condition must hold; both time limits are included."""

    cameras: frozenset[int] | None = None
    exclude_cameras: frozenset[int] = frozenset()
    since: float | None = None
    until: float | None = None
    windows: tuple[Window, ...] | None = None
    """If given, a crop must also lie in at least one of these."""
