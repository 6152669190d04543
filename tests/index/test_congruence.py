"""Every index gives the oracle's answers."""

from contextlib import closing

import numpy as np
import pytest
from tests.index.oracle import START, allowed, crowd, nearest_ids, unit

from resight.domain.columns import Crops, Filter, Stay, Window
from resight.index import scanners
from resight.index.segmented import SegmentedIndex, Sizes

SMALL_SEGMENTS = Sizes(tail=256, sealed=1024, segment=9000, exact=0)
KINDS = [
    "exact",
    "fast-scan",
    "fast-scan-without-selectors",
    "milvus",
    pytest.param("gpu", marks=pytest.mark.gpu),
]
CROPS = crowd(12_000)
QUERIES = unit(crowd(3, seed=9).vectors.astype(np.float32))
FILTERS = {
    "none": Filter(),
    "one camera": Filter(cameras=frozenset({3})),
    "most cameras": Filter(exclude_cameras=frozenset({3})),
    "no cameras": Filter(cameras=frozenset()),
    "unknown camera": Filter(cameras=frozenset({99})),
    "since": Filter(since=START + 3000),
    "until": Filter(until=START + 5000),
    "both ends included": Filter(since=float(CROPS.seconds[50]), until=float(CROPS.seconds[50])),
    "a thousandth": Filter(cameras=frozenset({2}), since=START + 7000, until=START + 7100),
    "backwards": Filter(since=START + 9, until=START),
    "after the end": Filter(since=START + 1e6),
    "no windows": Filter(windows=()),
    "overlapping windows": Filter(
        windows=(
            Window(2, START + 100, START + 200),
            Window(1, START, START + 50),
            Window(2, START, START + 150),
            Window(2, START + 20, START + 30),
        )
    ),
    "skipped stays": Filter(skipped=(Stay(2, START, START + 9000), Stay(5, START + 50, START + 11_000))),
    "skipped within windows": Filter(
        windows=(Window(2, START, START + 900),), skipped=(Stay(2, START + 100, START + 600),)
    ),
    "wide windows, narrowed": Filter(
        exclude_cameras=frozenset({1}),
        until=START + 8000,
        windows=tuple(Window(camera, START + 100 * camera, np.inf) for camera in range(1, 8)),
    ),
}


@pytest.fixture(scope="module", params=KINDS)
def make_index(request, tmp_path_factory):
    def make(dimension):
        if request.param == "milvus":
            from tests.index.fed import FedIndex  # A GPU installation cannot have Milvus Lite.

            return FedIndex(
                request.getfixturevalue("milvus_server").url, tmp_path_factory.mktemp("sql"), dimension
            )
        sizes = None if request.param == "exact" else SMALL_SEGMENTS
        return SegmentedIndex(dimension, "cuda" if request.param == "gpu" else "cpu", sizes)

    with pytest.MonkeyPatch.context() as patch:
        if request.param == "fast-scan-without-selectors":
            patch.setattr(scanners, "FAST_SCAN_FILTERS", False)
        yield make


def fill(index, crops):
    for start in range(0, len(crops), 700):
        index.add(crops[start : start + 700])
    index.settle()
    return closing(index)


@pytest.fixture(scope="module")
def full(make_index):
    with fill(make_index(64), CROPS) as index:
        yield index


def assert_same_crops(found, expected):
    assert found.ids.tolist() == expected.ids.tolist()
    assert found.vectors.dtype == np.float32
    np.testing.assert_allclose(found.vectors, expected.vectors.astype(np.float32), atol=1e-6)
    for column in ("cameras", "seconds", "tracks", "flaws"):
        np.testing.assert_array_equal(getattr(found, column), getattr(expected, column))


def assert_congruent(index, crops, queries, limit, where):
    found = index.search(queries, limit=limit, where=where)
    expected = crops[np.isin(crops.ids, list(nearest_ids(crops, queries, limit, where)))]
    assert_same_crops(found[found.ids.argsort()], expected[expected.ids.argsort()])


@pytest.mark.parametrize("where", FILTERS.values(), ids=FILTERS)
@pytest.mark.parametrize("probes", [1, 3])
def test_filters_apply_before_the_limit(full, where, probes):
    assert_congruent(full, CROPS, QUERIES[:probes], 20, where)


@pytest.mark.parametrize("where", FILTERS.values(), ids=FILTERS)
def test_a_filter_allows_what_the_indexes_return(where):
    assert CROPS.ids[where.allows(CROPS)].tolist() == allowed(CROPS, where).ids.tolist()


def test_a_timeline_is_one_cameras_crops_in_order_of_time(full):
    window = Window(3, START + 500, START + 9500)
    expected = allowed(CROPS, Filter(windows=(window,)))

    timeline = full.timeline(window)

    assert timeline.seconds.tolist() == sorted(expected.seconds)
    assert set(zip(timeline.ids, timeline.tracks, strict=True)) == set(
        zip(expected.ids, expected.tracks, strict=True)
    )
    assert len(full.timeline(Window(99, START, START + 9500))) == 0


def test_a_limit_past_what_a_gpu_returns_is_met(full):
    assert_congruent(full, CROPS, QUERIES[:1], 2100, Filter())


def test_crops_come_back_in_the_order_asked_without_unknown_ones(full):
    assert len(full) == len(CROPS)
    assert_same_crops(full.get(np.array([11_999, 0, 5, 99_999, 7000])), CROPS[np.array([11_998, 4, 6999])])


def test_an_empty_index_finds_nothing(make_index):
    with closing(make_index(64)) as index:
        index.add(Crops.empty(64))
        index.remove(np.array([1]))
        assert len(index) == len(index.get(np.array([1]))) == 0
        assert index.search(QUERIES, limit=5, where=Filter()).vectors.shape == (0, 64)


def test_removed_crops_are_gone_and_may_return(make_index):
    crops = CROPS[:5000]
    with fill(make_index(64), crops) as index:
        best = np.array(sorted(nearest_ids(crops, QUERIES, 30, Filter())))
        for removed in (best, np.union1d(best, crops.ids[::3])):
            index.remove(removed)
            index.settle()
            survivors = crops[~np.isin(crops.ids, removed)]
            assert len(index) == len(survivors)
            assert len(index.get(removed)) == 0
            for where in (Filter(), FILTERS["most cameras"], FILTERS["overlapping windows"]):
                assert_congruent(index, survivors, QUERIES, 20, where)

        index.add(crops[np.isin(crops.ids, removed)][::-1])
        assert_congruent(index, crops, QUERIES, 20, Filter())


@pytest.mark.parametrize("dimension", [3, 130, 515])
def test_any_dimension_works(make_index, dimension):
    crops = crowd(2600, dimension)
    with fill(make_index(dimension), crops) as index:
        assert_congruent(index, crops, unit(crops.vectors[:2].astype(np.float32)), 5, Filter())
