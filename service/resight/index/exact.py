"""Exact cosine search over float16 rows."""

from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from resight.domain.columns import Ids, Vectors

ROWS_AT_ONCE = 8192
"""FAISS takes a copy of what it scans, and this keeps the copy in the processor's cache."""


def use_one_thread() -> None:
    """Keep FAISS on the calling thread; its OpenMP teams spin, and take the cores from other requests."""
    faiss.omp_set_num_threads(1)


def widen(vectors: NDArray[Any]) -> Vectors:
    """Convert float16 rows to float32, several times faster than NumPy does."""
    use_one_thread()
    codec = faiss.ScalarQuantizer(vectors.shape[1], faiss.ScalarQuantizer.QT_fp16)
    widened: Vectors = codec.decode(np.ascontiguousarray(vectors).view(np.uint8))
    return widened


def nearest(
    vectors: NDArray[Any], queries: Vectors, limit: int, rows: Ids | None = None
) -> tuple[Vectors, Ids]:
    """Return the cosines and rows, both [q, at most limit], of each query's nearest among these float16 rows."""
    if len(vectors if rows is None else rows) > ROWS_AT_ONCE:
        rows = np.arange(len(vectors)) if rows is None else rows
        parts = np.array_split(rows, -(-len(rows) // ROWS_AT_ONCE))
        found = [nearest(vectors, queries, limit, part) for part in parts]
        scores, places = (np.concatenate(column, axis=1) for column in zip(*found, strict=True))
        best = best_columns(scores, limit)
        return np.take_along_axis(scores, best, axis=1), np.take_along_axis(places, best, axis=1)
    chosen = vectors if rows is None else vectors.take(rows, axis=0)
    if not len(chosen):
        return np.empty((len(queries), 0), np.float32), np.empty((len(queries), 0), np.int64)
    use_one_thread()
    flat = faiss.IndexScalarQuantizer(
        vectors.shape[1], faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_INNER_PRODUCT
    )
    flat.add_sa_codes(chosen.view(np.uint8))
    scores, places = flat.search(queries, min(limit, len(chosen)))
    return scores, places if rows is None else rows[places]


def best_columns(scores: Vectors, limit: int) -> Ids:
    """Return the columns of each row's `limit` highest scores, in no set order."""
    limit = min(limit, scores.shape[1])
    return np.argpartition(scores, -limit, axis=1)[:, -limit:]
