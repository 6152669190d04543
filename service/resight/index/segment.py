"""A run of crops that never changes: removing from it makes a new one that shares its columns."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from resight.domain.columns import CameraKeys, Crops, Ids, Vectors, Window
from resight.index.exact import nearest
from resight.index.scanners import Mask, Scanner
from resight.index.spans import Bounds, Keys, Spans, sort_keys

FEW_ROWS = 2048
"""Scoring this many exactly costs about what a scan does."""
_MANY_CAMERAS = 100
"""With fewer, those that have lost all their crops slow no search."""


@dataclass(frozen=True, slots=True, eq=False)
class Segment:
    crops: Crops
    """Float16, sorted by camera and then time, so that any filter is a few stretches of rows."""
    keys: Keys
    rows_by_id: Ids
    cameras: CameraKeys
    """Each once."""
    since: float
    until: float
    size: int
    """How many crops are not removed."""
    alive: Mask | None = None
    """None until something is removed."""
    scanner: Scanner | None = None
    """None until the segment is sealed."""

    @classmethod
    def of(cls, *parts: Crops) -> Self:
        crops = Crops.concatenate([part.without_vectors() for part in parts])
        keys = sort_keys(crops.cameras, crops.seconds)
        order = keys.argsort(kind="stable")
        # Each part's vectors go straight to their places, so that a merge holds no further copy of them.
        vectors = np.empty((len(crops), parts[0].vectors.shape[1]), np.float16)
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        for part in parts:
            vectors[places[: len(part)]], places = part.vectors, places[len(part) :]
        crops = replace(crops[order], vectors=vectors)
        since, until = float(crops.seconds.min()), float(crops.seconds.max())
        return cls(
            crops, keys[order], crops.ids.argsort(), _distinct(crops.cameras), since, until, len(crops)
        )

    def survivors(self) -> Crops:
        return self.crops if self.alive is None else self.crops[self.alive]

    def find(self, ids: Ids) -> tuple[Ids, Ids]:
        """Return the positions in `ids` of the crops that are held, and their rows."""
        held = self.crops.ids
        rows = self.rows_by_id.take(held.searchsorted(ids, sorter=self.rows_by_id), mode="clip")
        found = held[rows] == ids
        if self.alive is not None:
            found &= self.alive[rows]
        return np.flatnonzero(found), rows[found]

    def without(self, ids: Ids) -> Self:
        _, rows = self.find(ids)
        if not len(rows):
            return self
        alive = np.ones(len(self.crops), np.bool_) if self.alive is None else self.alive.copy()
        alive[rows] = False
        cameras = self.cameras if len(self.cameras) < _MANY_CAMERAS else _distinct(self.crops.cameras[alive])
        return replace(self, alive=alive, cameras=cameras, size=int(np.count_nonzero(alive)))

    def rows_in(self, window: Window) -> slice:
        """Removed crops included."""
        start = self.keys.searchsorted(complex(window.camera, window.since))
        return slice(start, self.keys.searchsorted(complex(window.camera, window.until), "right"))

    def timeline(self, window: Window) -> Crops:
        crops = self.crops[rows := self.rows_in(window)].without_vectors()
        return crops if self.alive is None else crops[self.alive[rows]]

    def search(self, queries: Vectors, limit: int, bounds: Bounds | None) -> tuple[Vectors, Ids]:
        """Return the exact cosines and the rows, both [q, at most limit], of each query's nearest crops."""
        return nearest(self.crops.vectors, queries, limit, self._candidates(queries, limit, bounds))

    def _candidates(self, queries: Vectors, limit: int, bounds: Bounds | None) -> Ids | None:
        """Return the rows to score exactly, or None for all."""
        allowed, count = self.alive, self.size
        if bounds is not None and bounds.skipped:
            allowed = np.ones(len(self.crops), np.bool_) if allowed is None else allowed.copy()
            for stay in bounds.skipped:
                inside = self.rows_in(stay)
                allowed[inside] &= ~stay.covers(self.crops[inside])
            count = int(np.count_nonzero(allowed))
        few = max(FEW_ROWS, 4 * limit)
        if bounds is not None and (spans := Spans(self.keys, bounds)).count < len(self.crops):
            if self.scanner is None or spans.count <= few:
                rows = spans.rows()
                return rows if allowed is None else rows[allowed[rows]]
            allowed = spans.mask() if allowed is None else spans.mask() & allowed
            count = int(np.count_nonzero(allowed))
        if self.scanner is not None and count > few:
            proposed = self.scanner.propose(queries, limit, allowed)
            if proposed is not None:
                return proposed
        return None if allowed is None else np.flatnonzero(allowed)


def _distinct(cameras: CameraKeys) -> CameraKeys:
    """They come sorted."""
    return cameras[np.flatnonzero(np.diff(cameras, prepend=cameras[:1] - 1))]
