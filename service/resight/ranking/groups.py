"""Loop-free operations on runs of sorted rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.intp]
Floats = NDArray[np.floating[Any]]


def expand(starts: Rows, stops: Rows) -> tuple[Rows, Rows]:
    """List every (i, j) with starts[i] <= j < stops[i], as two columns."""
    sizes = np.maximum(stops - starts, 0)
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) + np.repeat(starts + sizes - np.cumsum(sizes), sizes)


def find(sorted_keys: NDArray[Any], keys: NDArray[Any]) -> Rows:
    """Return each key's position in `sorted_keys`, or -1."""
    if not len(sorted_keys):
        return np.full(np.shape(keys), -1)
    rows = np.minimum(np.searchsorted(sorted_keys, keys), len(sorted_keys) - 1)
    return np.where(sorted_keys[rows] == keys, rows, -1)


def route_keys(origins: NDArray[Any] | int, destinations: NDArray[Any] | int) -> NDArray[np.int64]:
    """One sortable number for each ordered pair of cameras."""
    return np.asarray(origins, np.int64) << 32 | np.asarray(destinations, np.int64)
