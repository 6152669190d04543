"""SQL stays the truth, however far behind or ahead Milvus is."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from tests.index.fed import NETWORK, FedIndex
from tests.index.oracle import START, crowd, nearest_ids, unit
from tests.support.crops import add, eventually, picture
from tests.support.milvus import MilvusLite
from tests.support.postgres import free_port

from resight.client import Probe
from resight.domain.columns import Filter
from resight.domain.errors import SetupError, Unavailable
from resight.store.changes import prune, read_state
from resight.store.cursors import move_cursor, read_cursors
from resight.sync.milvus import replica as milvus_replica
from resight.sync.milvus import server as milvus

CROPS = crowd(400)
QUERIES = unit(crowd(2, seed=9).vectors.astype(np.float32))
EVERYTHING = Filter()


@pytest.fixture
def index(milvus_server, tmp_path):
    with closing(FedIndex(milvus_server.url, tmp_path, 64)) as index:
        index.add(CROPS[:300])
        index.settle()
        yield index


def cursor_of(index):
    with index.database.read() as connection:
        return read_cursors(connection)[NETWORK]


def assert_finds(index, crops, where=EVERYTHING):
    found = index.search(QUERIES, limit=10, where=where)
    assert sorted(found.ids.tolist()) == sorted(nearest_ids(crops, QUERIES, 10, where))


def test_crops_past_the_cursor_are_found_and_leave_the_tail_once_fed(index):
    index.add(CROPS[300:])
    assert_finds(index, CROPS)
    assert len(index.replica.tail_ids) == 100

    index.settle()

    assert_finds(index, CROPS)
    assert len(index.replica.tail_ids) == 0


def test_erased_crops_that_milvus_still_holds_are_replaced_by_the_next_best(index):
    best = np.array(sorted(nearest_ids(CROPS[:300], QUERIES, 60, EVERYTHING)))
    index.remove(best)

    assert index.milvus.count(cursor_of(index).collection) == 300
    assert_finds(index, CROPS[:300][~np.isin(CROPS.ids[:300], best)])
    index.settle()
    assert index.milvus.count(cursor_of(index).collection) == 300 - len(best)


def test_a_corrected_time_is_filtered_on_before_and_after_it_is_fed(index):
    moved = replace(CROPS[:300], seconds=CROPS.seconds[:300] + np.repeat([1e6, 0], 150))
    index.remove(moved.ids[:150])
    index.add(moved[:150])

    for _ in range(2):
        assert_finds(index, moved, Filter(since=START + 5e5, until=START + 2e6))
        assert_finds(index, moved, Filter(until=START + 5e5))
        index.settle()


def lose_the_collection(index):
    index.milvus.drop(cursor_of(index).collection)


def prune_unread_changes(index):
    index.remove(CROPS.ids[:1])
    index.add(CROPS[:1])
    index.writer.run(lambda connection: prune(connection, read_state(connection).sequence))


def put_sql_back(index):
    """As a restore by the database's own tools does, which brings back a crop that Milvus has deleted."""
    before = cursor_of(index)
    index.remove(CROPS.ids[:1])
    index.settle()
    index.add(CROPS[:1])
    index.writer.run(lambda connection: move_cursor(connection, read_cursors(connection)[NETWORK], before))


@pytest.mark.parametrize("mishap", [lose_the_collection, prune_unread_changes, put_sql_back])
def test_a_collection_that_cannot_be_trusted_is_rebuilt(index, mishap):
    old = cursor_of(index).collection
    assert_finds(index, CROPS[:300])
    mishap(index)

    index.settle()

    assert old not in index.milvus.collections()
    assert index.milvus.count(cursor_of(index).collection) == 300
    assert_finds(index, CROPS[:300])


def test_a_feeder_that_was_overtaken_cannot_move_the_cursor_back(index):
    stale = cursor_of(index)
    index.add(CROPS[300:])
    index.settle()

    assert not index.writer.run(
        lambda connection: move_cursor(connection, stale, replace(stale, last_id=350))
    )
    assert cursor_of(index).last_id == 400


def test_searches_are_refused_rather_than_partial_while_the_backlog_is_too_long_to_hold(index, monkeypatch):
    monkeypatch.setattr(milvus_replica, "LONGEST_TAIL", 50)
    index.add(CROPS[300:])
    with pytest.raises(Unavailable, match="still being filled"):
        index.search(QUERIES, limit=10, where=EVERYTHING)

    index.settle()

    assert_finds(index, CROPS)


@pytest.mark.parametrize("url", ["milvus.db", "ftp://127.0.0.1", "http://user:secret@127.0.0.1:{port}"])
def test_a_bad_address_stops_start_up_and_shows_no_password(url, monkeypatch):
    monkeypatch.setattr(milvus, "TIMEOUT_SECONDS", 0.2)
    with pytest.raises(SetupError, match=r"RESIGHT_INDEX_URL must|cannot be reached") as refusal:
        milvus.Milvus(url.format(port=free_port()))
    assert "secret" not in str(refusal.value)


def test_while_milvus_is_down_ingest_goes_on_and_searches_say_why_they_fail(serving, tmp_path, monkeypatch):
    monkeypatch.setattr(milvus, "TIMEOUT_SECONDS", 2)
    with closing(MilvusLite(tmp_path / "milvus")) as server, serving(index_url=server.url) as client:
        ids = add(client, range(5))
        follower = client.server.resight.context.follower
        eventually(lambda: not len(follower.catch_up().indexes["appearance"].tail_ids))
        assert client.query(Probe(image=picture(3))).matches[0].crop_id == ids[3]

        server.close()

        assert len(add(client, [7])) == 1
        with pytest.raises(Unavailable, match="Milvus index is unavailable"):
            client.query(Probe(image=picture(3)))
