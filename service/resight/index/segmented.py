"""The index in memory: a small exact tail, and segments that a background thread merges and seals."""

import logging
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from loky import cpu_count

from resight.domain.columns import Crops, Filter, Ids, Vectors, Window
from resight.index.exact import best_columns, widen
from resight.index.scanners import GPU_LANES, FastScan, GpuScanners
from resight.index.segment import Segment
from resight.index.spans import Bounds

logger = logging.getLogger(__name__)

RETRY_SECONDS = 30
SEGMENTS_A_THREAD = 4
"""On the CPU, handing fewer than this to another thread costs more than it saves."""


@dataclass(frozen=True, slots=True)
class Sizes:
    """All in crops."""

    tail: int = 1024
    """Each write copies the tail, and a new one starts past this size."""
    sealed: int = 4096
    """Smaller segments are scanned exactly."""
    segment: int = 270_000
    """Merging stops here, which bounds the time and the spare memory that a rebuild takes."""
    exact: int = 32_768
    """A gallery of up to this size is never sealed, so its results are exact."""


SIZES = {"cpu": Sizes(), "cuda": Sizes(sealed=16_384, segment=1_080_000)}
"""A call to the GPU costs more than one to the CPU, and scans far more in its time."""


def select_nearest(crops: Crops, queries: Vectors, *, limit: int, where: Filter) -> Crops:
    """Search a handful of crops exactly, as an index of them would."""
    if not len(crops):
        return crops
    segment = Segment.of(crops)
    _, rows = segment.search(queries, limit, Bounds.of(where, lambda: segment.cameras))
    found = segment.crops[np.unique(rows)]
    return replace(found, vectors=widen(found.vectors))


class SegmentedIndex:
    """Searches take no lock: they read a tuple of unchanging segments, which writers replace whole."""

    def __init__(
        self, dimension: int, device: Literal["cpu", "cuda"] = "cpu", sizes: Sizes | None = None
    ) -> None:
        self._dimension = dimension
        self._sizes = sizes or SIZES[device]
        self._make_scanner = GpuScanners() if device == "cuda" else FastScan
        self._threads = GPU_LANES if device == "cuda" else cpu_count()
        self._segments_a_thread = 1 if device == "cuda" else SEGMENTS_A_THREAD
        self._searchers = ThreadPoolExecutor(self._threads, "index-search")
        self._segments: tuple[Segment, ...] = ()
        self._changed = threading.Condition()
        self._removed_meanwhile: list[Ids] | None = None
        """Removals since the rebuild in progress began; None when there is none."""
        self._failure: Exception | None = None
        self._closed = False
        self._sealer = threading.Thread(target=self._maintain, name="index-seal", daemon=True)
        self._sealer.start()

    def __len__(self) -> int:
        return sum(segment.size for segment in self._segments)

    def add(self, crops: Crops) -> None:
        if not len(crops):
            return
        with self._changed:
            segments = self._segments
            if segments and self._is_tail(segments[-1]):
                self._segments = (*segments[:-1], Segment.of(segments[-1].survivors(), crops))
            else:
                self._segments = (*segments, Segment.of(crops))
            if not self._is_tail(self._segments[-1]):
                self._changed.notify_all()

    def remove(self, ids: Ids) -> None:
        with self._changed:
            remaining = (segment.without(ids) for segment in self._segments)
            self._segments = tuple(segment for segment in remaining if segment.size)
            if self._removed_meanwhile is not None:
                self._removed_meanwhile.append(ids)
            self._changed.notify_all()

    def get(self, ids: Ids) -> Crops:
        found = [(segment, *segment.find(ids)) for segment in self._segments]
        crops = self._gather([segment.crops[rows] for segment, _, rows in found if len(rows)])
        return crops[np.concatenate([positions for _, positions, _ in found]).argsort()] if found else crops

    def search(self, queries: Vectors, *, limit: int, where: Filter) -> Crops:
        segments: Sequence[Segment] = self._segments
        bounds = None
        if segments and where != Filter():
            bounds = Bounds.of(where, lambda: np.unique(np.concatenate([s.cameras for s in segments])))
            segments = [s for s in segments if s.since <= bounds.until and s.until >= bounds.since]
        if not segments or not len(queries) or limit < 1:
            return Crops.empty(self._dimension)
        found = self._search_each(segments, np.ascontiguousarray(queries, np.float32), limit, bounds)
        scores, rows = (np.concatenate(column, axis=1) for column in zip(*found, strict=True))
        owners = np.arange(len(segments)).repeat([each.shape[1] for _, each in found])
        best = best_columns(scores, limit)
        places = np.unique(np.take_along_axis(rows, best, axis=1) * len(segments) + owners[best])
        rows, owners = np.divmod(places, len(segments))
        return self._gather([segments[owner].crops[rows[owners == owner]] for owner in set(owners.tolist())])

    def timeline(self, window: Window) -> Crops:
        during = (s for s in self._segments if s.since <= window.until and s.until >= window.since)
        parts = [part for segment in during if len(part := segment.timeline(window))]
        if len(parts) < 2:
            return parts[0] if parts else Crops.empty(0)
        crops = Crops.concatenate(parts)
        return crops if (np.diff(crops.seconds) >= 0).all() else crops[crops.seconds.argsort(kind="stable")]

    def settle(self) -> None:
        """Wait until nothing is left to seal or merge. Searches are right before then, only slower."""
        with self._changed:
            self._changed.wait_for(
                lambda: self._failure or (self._removed_meanwhile is None and not self._next_rebuild())
            )
            if self._failure:
                raise self._failure

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._sealer.join()
        self._searchers.shutdown()

    def _gather(self, parts: list[Crops]) -> Crops:
        if not parts:
            return Crops.empty(self._dimension)
        crops = Crops.concatenate(parts)
        return replace(crops, vectors=widen(crops.vectors))

    def _search_each(
        self, segments: Sequence[Segment], queries: Vectors, limit: int, bounds: Bounds | None
    ) -> list[tuple[Vectors, Ids]]:
        sealed = sum(segment.scanner is not None for segment in segments)
        shares = max(1, min(self._threads, sealed // self._segments_a_thread))

        def search_share(share: int) -> list[tuple[Vectors, Ids]]:
            return [segment.search(queries, limit, bounds) for segment in segments[share::shares]]

        others = self._searchers.map(search_share, range(1, shares))
        results = [search_share(0), *others]
        return [results[place % shares][place // shares] for place in range(len(segments))]

    def _is_tail(self, segment: Segment) -> bool:
        return len(segment.crops) < self._sizes.tail

    def _should_seal(self, size: int) -> bool:
        return size >= self._sizes.sealed and len(self) > self._sizes.exact

    def _next_rebuild(self) -> Sequence[Segment]:
        """Choose neighbours to rebuild as one segment. Neighbours in arrival are close in time."""
        segments = self._segments
        if segments and self._is_tail(segments[-1]):
            segments = segments[:-1]
        for start, first in enumerate(segments):
            # A segment joins later ones only once they match its size, so a crop is rebuilt a few times.
            run = [first]
            for following in segments[start + 1 :]:
                if sum(s.size for s in run) + following.size > self._sizes.segment:
                    break
                run.append(following)
            if sum(s.size for s in run) >= 1.75 * first.size:
                return run
            unsealed = first.scanner is None and self._should_seal(first.size)
            if unsealed or first.size < 0.75 * len(first.crops):
                return [first]
        return []

    def _maintain(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed or self._next_rebuild())
                if self._closed:
                    return
                old = self._next_rebuild()
                self._removed_meanwhile = []
            try:
                self._swap(old, self._rebuild(old))
                del old
            except Exception as error:
                logger.exception("A segment could not be sealed; searches stay right but are slower.")
                with self._changed:
                    self._failure, self._removed_meanwhile = error, None
                    self._changed.notify_all()
                    self._changed.wait_for(lambda: self._closed, RETRY_SECONDS)
                    self._failure = None

    def _rebuild(self, old: Sequence[Segment]) -> Segment:
        segment = Segment.of(*(part.survivors() for part in old))
        if self._should_seal(segment.size):
            return replace(segment, scanner=self._make_scanner(segment.crops.vectors))
        return segment

    def _swap(self, old: Sequence[Segment], new: Segment) -> None:
        with self._changed:
            for ids in self._removed_meanwhile or ():
                new = new.without(ids)
            # A removal replaces a segment with one that shares its columns.
            merged = {id(segment.crops) for segment in old}
            is_merged = [id(segment.crops) in merged for segment in self._segments]
            if any(is_merged):
                start = is_merged.index(True)
                self._segments = (*self._segments[:start], new, *self._segments[start + sum(is_merged) :])
            self._removed_meanwhile = None
            self._changed.notify_all()
