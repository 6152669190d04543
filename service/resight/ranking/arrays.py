"""Loop-free array operations that NumPy lacks."""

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
    keys: NDArray[np.int64] = np.asarray(origins, np.int64) << 32 | np.asarray(destinations, np.int64)
    return keys


def components(count: int, firsts: Rows, seconds: Rows) -> Rows:
    """Number the connected parts of a graph from zero, in the order of their first nodes."""
    roots = np.arange(count)
    while (apart := roots[firsts] != roots[seconds]).any():
        firsts, seconds = firsts[apart], seconds[apart]
        ends = roots[firsts], roots[seconds]
        np.minimum.at(roots, np.maximum(*ends), np.minimum(*ends))
        while (roots[roots] != roots).any():
            roots = roots[roots]
    return np.unique(roots, return_inverse=True)[1]


def sums_by(labels: Rows, rows: Floats) -> Floats:
    """Add up the rows that share a label. Labels are numbered from zero without gaps."""
    order = labels.argsort(kind="stable")
    return np.add.reduceat(rows[order], np.searchsorted(labels[order], np.arange(labels.max() + 1)))


def largest(values: NDArray[Any], count: int) -> Rows:
    """Return the positions of the `count` largest values along the last axis, in no set order."""
    count = min(count, values.shape[-1])
    return np.argpartition(values, -count, axis=-1)[..., values.shape[-1] - count :]


def evenly(total: int, count: int) -> Rows:
    """Return up to `count` positions spread evenly over `total`."""
    count = min(count, total)
    return (2 * np.arange(count) + 1) * total // max(2 * count, 1)


def sigmoid(logits: Floats) -> Floats:
    result: Floats = 1 / (1 + np.exp(-np.clip(logits, -60, 60)))
    return result


def softmax(logits: Floats) -> Floats:
    """Along the last axis."""
    weights: Floats = np.exp(np.maximum(logits - logits.max(axis=-1, keepdims=True), -60))
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights


def unit(vectors: Floats) -> Floats:
    result: Floats = vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors))[..., None], 1e-9)
    return result
