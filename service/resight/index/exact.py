"""Exact cosine search over float16 rows."""

from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from resight.domain.columns import Ids, Vectors

Halves = NDArray[np.float16]


def use_one_thread() -> None:
    """Keep FAISS on the calling thread; its OpenMP teams spin, and take the cores from other requests."""
    faiss.omp_set_num_threads(1)


def widen(vectors: NDArray[Any]) -> Vectors:
    """Convert float16 rows to float32, several times faster than NumPy does."""
    use_one_thread()
    codec = faiss.ScalarQuantizer(vectors.shape[1], faiss.ScalarQuantizer.QT_fp16)
    widened: Vectors = codec.decode(np.ascontiguousarray(vectors).view(np.uint8))
    return widened


def nearest(vectors: NDArray[Any], queries: Vectors, limit: int) -> tuple[Vectors, Ids]:
    """Return the cosines and rows, both [q, min(limit, n)], of each query's nearest float16 rows."""
    use_one_thread()
    flat = faiss.IndexScalarQuantizer(
        vectors.shape[1], faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_INNER_PRODUCT
    )
    flat.add_sa_codes(np.ascontiguousarray(vectors).view(np.uint8))
    scores, rows = flat.search(queries, min(limit, len(vectors)))
    return scores, rows


def best_columns(scores: Vectors, limit: int) -> Ids:
    """Return the columns of each row's `limit` highest scores, in no set order."""
    limit = min(limit, scores.shape[1])
    return np.argpartition(scores, -limit, axis=1)[:, -limit:]
