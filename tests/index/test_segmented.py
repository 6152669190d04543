import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from tests.index.oracle import crowd, nearest_ids, unit

from resight.domain.columns import Filter
from resight.index import segmented
from resight.index.scanners import FastScan
from resight.index.segmented import SegmentedIndex, Sizes

SIZES = Sizes(tail=64, sealed=256, segment=3000, exact=0)


def found_ids(index, queries, limit=10):
    return set(index.search(queries, limit=limit, where=Filter()).ids.tolist())


def test_changes_made_while_a_segment_is_sealed_neither_wait_nor_get_lost(monkeypatch):
    started, proceed = threading.Event(), threading.Event()

    def held_up(vectors):
        started.set()
        proceed.wait(30)
        return FastScan(vectors)

    monkeypatch.setattr(segmented, "FastScan", held_up)
    crops = crowd(2500)
    queries = unit(crops.vectors[:2].astype(np.float32))
    with closing(SegmentedIndex(64, sizes=SIZES)) as index:
        index.add(crops)
        assert started.wait(30)
        index.remove(crops.ids[:2])
        index.add(crops[1:2])
        expected = nearest_ids(crops[1:], queries, 10, Filter())
        assert found_ids(index, queries) == expected

        proceed.set()
        index.settle()

        assert found_ids(index, queries) == expected
        assert len(index) == 2499


def test_searches_stay_right_when_sealing_fails(monkeypatch):
    def out_of_memory(vectors):
        raise MemoryError

    monkeypatch.setattr(segmented, "FastScan", out_of_memory)
    crops = crowd(2500)
    queries = unit(crops.vectors[:2].astype(np.float32))
    with closing(SegmentedIndex(64, sizes=SIZES)) as index:
        index.add(crops)
        with pytest.raises(MemoryError):
            index.settle()
        assert found_ids(index, queries) == nearest_ids(crops, queries, 10, Filter())


def test_every_survivor_finds_itself_while_others_come_and_go():
    crops = crowd(12_000)
    kept = crops[:50]
    queries = unit(kept.vectors.astype(np.float32))
    with closing(SegmentedIndex(64, sizes=SIZES)) as index, ThreadPoolExecutor(1) as pool:
        index.add(kept)

        def write():
            for start in range(50, len(crops), 50):
                index.add(crops[start : start + 50])
                index.remove(crops.ids[start : start + 20])

        writing = pool.submit(write)
        while not writing.done():
            assert found_ids(index, queries, 1) == set(kept.ids.tolist())
        writing.result()
        index.settle()

        assert index.get(crops.ids).ids.tolist() == [i for i in crops.ids if i <= 50 or (i - 1) % 50 >= 20]


def test_a_segment_of_identical_crops_can_be_sealed():
    crops = crowd(2500)
    crops = replace(crops, vectors=crops.vectors[:1].repeat(2500, axis=0))
    with closing(SegmentedIndex(64, sizes=SIZES)) as index:
        index.add(crops)
        index.settle()
        assert len(found_ids(index, unit(crops.vectors[:1].astype(np.float32)))) == 10
