"""Fast first passes over a sealed segment. They propose rows, which are then scored exactly."""

import logging
import math
import threading
from collections.abc import Callable
from itertools import cycle
from typing import Any, Protocol

import faiss
import numpy as np
from numpy.typing import NDArray

from resight.domain.columns import Ids, Vectors
from resight.index.exact import use_one_thread, widen

logger = logging.getLogger(__name__)

Mask = NDArray[np.bool_]

TRAINING_ROWS = 2048
ENCODING_ROWS = 4096
MOST_RESULTS = 2048
"""The most that FAISS returns from a GPU."""
GPU_LANES = 16
# The GPU build of FAISS lags behind, and its fast-scan indexes refuse a selector.
FAST_SCAN_FILTERS = tuple(map(int, faiss.__version__.split(".")[:3])) >= (1, 16, 1)


class Scanner(Protocol):
    def propose(self, queries: Vectors, limit: int, allowed: Mask | None) -> Ids | None:
        """Return allowed rows that include each query's `limit` nearest, or None if it cannot tell."""


class FastScan:
    """Four-bit product codes on the CPU: 32 bytes a crop at dimension 256."""

    def __init__(self, vectors: NDArray[Any]) -> None:
        use_one_thread()
        dimension = vectors.shape[1]
        groups = min(dimension, max(64, math.ceil(dimension / 4)), 256)
        sample = widen(vectors[:: max(1, len(vectors) // TRAINING_ROWS)])
        self._rotation = _balancing_rotation(sample, groups)
        self._codes = faiss.IndexPQFastScan(self._rotation.shape[1], groups, 4, faiss.METRIC_INNER_PRODUCT)
        self._codes.pq.cp.niter = 8
        self._codes.pq.cp.min_points_per_centroid = 1
        self._codes.train(sample @ self._rotation)
        for start in range(0, len(vectors), ENCODING_ROWS):
            self._codes.add(widen(vectors[start : start + ENCODING_ROWS]) @ self._rotation)

    def propose(self, queries: Vectors, limit: int, allowed: Mask | None) -> Ids | None:
        use_one_thread()
        rotated = np.einsum("qd,de->qe", queries, self._rotation)  # Unlike `@`, wakes no BLAS threads.
        count = 2 * limit + 100
        if allowed is None or not FAST_SCAN_FILTERS:
            return _over_fetch(lambda k: self._codes.search(rotated, k)[1], count, allowed)
        bitmap = np.packbits(allowed, bitorder="little")
        selector = faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))
        only_allowed = faiss.SearchParameters()
        only_allowed.sel = selector
        return _distinct(self._codes.search(rotated, count, params=only_allowed)[1])


class GpuScanners:
    """Makes GPU scanners. One query keeps one multiprocessor busy, so segments spread over CUDA streams."""

    def __init__(self) -> None:
        self._lanes = cycle(_GpuLane() for _ in range(GPU_LANES))
        self._full = False

    def __call__(self, vectors: NDArray[Any]) -> Scanner:
        if not self._full:
            try:
                return GpuScan(vectors, next(self._lanes))
            except RuntimeError as error:
                # It is not tried again: FAISS aborts if it sets up a lane in the last of the memory.
                self._full = True
                logger.warning("The GPU has no room, so further segments are scanned on the CPU. %s", error)
        return FastScan(vectors)


class _GpuLane:
    """A CUDA stream with its scratch memory, which one thread at a time may use."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.resources = faiss.StandardGpuResources()
        self.resources.setTempMemory(64 << 20)
        self.resources.setPinnedMemory(0)


class GpuScan:
    """Every vector as float16 on the GPU."""

    def __init__(self, vectors: NDArray[Any], lane: _GpuLane) -> None:
        config = faiss.GpuIndexFlatConfig()
        config.useFloat16 = True
        self._lane = lane
        self._flat: Any = None
        widened = widen(vectors)
        with lane.lock:
            self._flat = faiss.GpuIndexFlatIP(lane.resources, vectors.shape[1], config)
            self._flat.add(widened)
            self._flat.search(widened[:1], 1)

    def propose(self, queries: Vectors, limit: int, allowed: Mask | None) -> Ids | None:
        count = limit + 16  # The queries are rounded to float16 too, which reorders near ties.
        if count > MOST_RESULTS:
            return None
        with self._lane.lock:
            # A GPU index accepts a selector and ignores it.
            return _over_fetch(lambda k: self._flat.search(queries, k)[1], count, allowed)

    def __del__(self) -> None:
        with self._lane.lock:  # Freeing goes through the lane's allocator, on whichever thread lets go last.
            del self._flat


def _over_fetch(search: Callable[[int], Ids], count: int, allowed: Mask | None) -> Ids | None:
    """Filter after an unfiltered search, asking for enough that `count` rows a query should survive."""
    if allowed is None:
        return _distinct(search(count))
    likely_enough = math.ceil(1.5 * count * len(allowed) / np.count_nonzero(allowed))
    for attempt in (likely_enough, MOST_RESULTS) if likely_enough < MOST_RESULTS else ():
        rows = search(attempt)
        kept = allowed[rows] & (rows >= 0)
        if kept.sum(axis=1).min() >= count:
            return _distinct(rows[kept & (kept.cumsum(axis=1) <= count)])
    return None


def _distinct(rows: Ids) -> Ids:
    """Drop repeats, and the -1 with which FAISS pads."""
    if rows.ndim > 1 and len(rows) == 1:
        return rows[rows >= 0]
    rows = np.sort(rows, axis=None)
    return rows[np.diff(rows, prepend=-1) > 0]


def _balancing_rotation(sample: Vectors, groups: int) -> Vectors:
    """Rotate onto principal axes and deal them out, so that each group of a code carries like variance."""
    dimension = sample.shape[1]
    centred = sample - sample.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
    axes = np.pad(axes, ((0, 0), (0, -dimension % groups)))
    dealt = np.arange(axes.shape[1]).reshape(-1, groups)
    dealt[1:] = dealt[1:, ::-1]
    return np.ascontiguousarray(axes[:, dealt.T.ravel()], np.float32)
