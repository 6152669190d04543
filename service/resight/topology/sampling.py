"""Choosing a bounded part of the gallery to learn from.

Crops drawn at random would seldom include both ends of one walk, so the sample is a few stretches of unbroken
footage from all cameras, spread over the latest part of the gallery.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from resight.domain.columns import NO_TRACK, Crops, Ids
from resight.index.protocol import Index
from resight.store.activity import latest_crops, time_of_latest
from resight.store.database import Database

STRETCHES = 6
CROPS_A_STRETCH = 30_000
_LATEST_CROPS = 3_000_000
_ENOUGH = 20_000
_MOST_READS = 4
_MOST_CAMERAS = 1000
_SLOT_MICROSECONDS = 3_000_000
_UNTRACKED_A_SLOT = 4


def sample_stretches(database: Database, index: Index, gallery_size: int) -> Iterator[Crops]:
    """Yield stretches that do not overlap, the latest first. A small gallery is one stretch."""
    covered = min(gallery_size, _LATEST_CROPS)
    count = min(-(-covered // CROPS_A_STRETCH), STRETCHES)
    with database.read() as connection:
        ends = [time_of_latest(connection, covered * part // count) for part in range(count)]
    for until_us, after_us in zip(ends, [*ends[1:], None], strict=False):
        if until_us is not None:
            yield index.get(_stretch(database, until_us, after_us))


def _stretch(database: Database, until_us: int, after_us: int | None) -> Ids:
    """Read back in time from `until_us` until there are enough crops."""
    parts: list[NDArray[np.int64]] = []
    while len(parts) < _MOST_READS and sum(map(len, parts)) < _ENOUGH:
        with database.read() as connection:
            rows = latest_crops(connection, until_us, after_us, CROPS_A_STRETCH)
        if len(rows) < CROPS_A_STRETCH:
            parts.append(_thinned(rows) if parts and len(rows) else rows)
            break
        parts.append(_thinned(rows))
        until_us = int(rows[-1, 2]) - 1
    return np.sort(_of_busiest_cameras(np.concatenate(parts))[:CROPS_A_STRETCH, 0])


def _of_busiest_cameras(rows: NDArray[np.int64]) -> NDArray[np.int64]:
    """Travel times take memory for each pair of cameras."""
    _, camera, counts = np.unique(rows[:, 1], return_inverse=True, return_counts=True)
    return (
        rows if len(counts) <= _MOST_CAMERAS else rows[np.isin(camera, np.argsort(-counts)[:_MOST_CAMERAS])]
    )


def _thinned(rows: NDArray[np.int64]) -> NDArray[np.int64]:
    """Drop most of the frames of pipelines that send many a second, so that a stretch holds more people."""
    _, cameras, micros, tracks = rows.T
    groups = np.column_stack([cameras, micros // _SLOT_MICROSECONDS, tracks])
    order = np.lexsort(groups.T)
    positions = np.arange(len(rows))
    starts = np.append(True, np.diff(groups[order], axis=0).any(axis=1))
    place = positions - np.maximum.accumulate(positions * starts)
    return rows[np.sort(order[place < np.where(tracks[order] == NO_TRACK, _UNTRACKED_A_SLOT, 1)])]
