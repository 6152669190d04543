"""SQL stays the truth, however far behind or ahead Milvus is."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from pymilvus import MilvusException
from sqlalchemy import Engine, event
from tests.index.fed import NETWORK, FedIndex
from tests.index.oracle import START, crowd, nearest_ids, unit
from tests.support.crops import add, eventually, picture
from tests.support.milvus import HostedClient, MilvusLite
from tests.support.postgres import free_port
from tests.support.web_proxy import web_proxy

from resight.client import Probe
from resight.domain.columns import Filter
from resight.domain.errors import SetupError, Unavailable
from resight.store import tally
from resight.store.changes import prune, read_state
from resight.store.cursors import move_cursor, read_cursors
from resight.sync.milvus import replica as milvus_replica
from resight.sync.milvus import server as milvus

CROPS = crowd(400)
QUERIES = unit(crowd(2, seed=9).vectors.astype(np.float32))
EVERYTHING = Filter()


@pytest.fixture
def index(milvus_server, tmp_path, monkeypatch):
    monkeypatch.setattr(milvus, "MilvusClient", HostedClient)
    with closing(FedIndex(milvus_server.url, tmp_path, 64)) as index:
        index.hosted = index.milvus._client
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

    assert index.hosted.count(cursor_of(index).collection) == 300
    assert_finds(index, CROPS[:300][~np.isin(CROPS.ids[:300], best)])
    index.settle()
    assert index.hosted.count(cursor_of(index).collection) == 300 - len(best)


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
    assert index.hosted.count(cursor_of(index).collection) == 300
    assert_finds(index, CROPS[:300])


def test_the_size_is_exact_through_every_change_whatever_milvus_reports(index, monkeypatch):
    monkeypatch.setattr(tally, "BLOCK", 32)
    assert len(index) == 300
    index.add(CROPS[300:])
    assert len(index) == 400
    gone = CROPS.ids[[0, 31, 32, 200, 399]]
    index.remove(gone)
    assert len(index) == 395
    index.add(CROPS[31:33])
    assert len(index) == 397

    index.remove(CROPS.ids[100:110])
    index.writer.run(lambda connection: prune(connection, read_state(connection).sequence))

    assert len(index) == 387


def test_the_size_is_counted_again_only_where_crops_have_changed(index, monkeypatch):
    monkeypatch.setattr(tally, "BLOCK", 32)
    replica, counts = index.replica, []
    assert len(replica) == 300

    def note(_connection, _cursor, statement, parameters, *_):
        if "count(" in statement:
            counts.append(parameters[1:])

    event.listen(Engine, "before_cursor_execute", note)
    try:
        assert (len(replica), counts) == (300, [])
        index.remove(CROPS.ids[40:42])
        assert len(replica) == 298
    finally:
        event.remove(Engine, "before_cursor_execute", note)

    assert counts == [(CROPS.ids[31], CROPS.ids[63]), (CROPS.ids[287],)]


def test_a_released_collection_is_loaded_again(index):
    index.hosted.release_collection(cursor_of(index).collection)
    with pytest.raises(Unavailable):
        assert_finds(index, CROPS[:300])

    index.settle()

    assert_finds(index, CROPS[:300])


def test_an_erasure_reaches_a_collection_that_cannot_be_loaded(index):
    collection = cursor_of(index).collection
    index.hosted.release_collection(collection)
    index.hosted.has_memory = False
    index.remove(CROPS.ids[:5])

    with pytest.raises(Unavailable, match="OOM"):
        index.settle()

    index.hosted.has_memory = True
    index.hosted.load_collection(collection)
    assert index.hosted.count(collection) == 295


@pytest.mark.parametrize("step", ["create_collection", "create_index", "load_collection"])
def test_a_collection_that_cannot_be_set_up_is_not_made_over_and_over(index, monkeypatch, step):
    lose_the_collection(index)
    others, done = set(index.milvus.collections()), getattr(index.hosted, step)

    def time_out(*arguments, **options):
        if step == "create_collection":
            done(*arguments, **options)
        raise MilvusException(message="timed out")

    with monkeypatch.context() as patch:
        patch.setattr(index.hosted, step, time_out)
        for _ in range(3):
            with pytest.raises(Unavailable, match="timed out"):
                index.settle()
        assert len(set(index.milvus.collections()) - others) == 1

    index.settle()

    assert set(index.milvus.collections()) - others == {cursor_of(index).collection}
    assert_finds(index, CROPS[:300])


def test_crops_are_inserted_once_and_upserted_only_after_an_interrupted_feed(index):
    assert index.hosted.written == {"insert": CROPS.ids[:300].tolist(), "upsert": []}
    before = cursor_of(index)
    index.add(CROPS[300:])
    index.settle()
    fed = cursor_of(index)
    index.writer.run(lambda connection: move_cursor(connection, fed, before))

    index.settle()

    assert index.hosted.written == {"insert": CROPS.ids.tolist(), "upsert": CROPS.ids[300:].tolist()}


def test_an_insert_that_was_delivered_twice_is_replaced(index, monkeypatch):
    """A cluster keeps both copies, where Milvus Lite keeps one."""
    query = index.hosted.query
    monkeypatch.setattr(
        index.hosted, "query", lambda *a, **k: [{"count(*)": 2 * query(*a, **k)[0]["count(*)"]}]
    )
    index.add(CROPS[300:])

    index.settle()

    assert index.hosted.written["upsert"] == CROPS.ids[300:].tolist()


@pytest.mark.parametrize(
    ("probes", "limit", "where"),
    [(2, 1100, EVERYTHING), (2, 1500, Filter(exclude_cameras=frozenset({1, 2, 3}))), (32, 10, EVERYTHING)],
    ids=["deep", "to the end of a filter", "many probes"],
)
def test_a_search_larger_than_a_hosted_plan_allows_is_made_in_parts(index, probes, limit, where):
    more = crowd(2000, seed=3)
    more = replace(more, ids=more.ids + CROPS.ids[-1])
    index.add(more)
    index.settle()
    queries = unit(crowd(probes, seed=9).vectors.astype(np.float32))

    found = index.search(queries, limit=limit, where=where)

    assert sorted(found.ids.tolist()) == sorted(nearest_ids(CROPS[:300].plus(more), queries, limit, where))


def test_a_web_proxy_is_not_shown_the_token_or_the_vectors(milvus_server, monkeypatch):
    monkeypatch.setattr(milvus, "TIMEOUT_SECONDS", 3)
    with web_proxy() as (variables, asked):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        with closing(milvus.Milvus(milvus_server.url.replace("//", "//token@"))) as server:
            server.collections()

    assert asked == []


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("https://127.0.0.1:{port}?ca=/no/such.pem", "/no/such.pem.*No such file"),
        ("https://127.0.0.1:{port}?authority=a.pem", "RESIGHT_INDEX_URL must"),
        ("http://127.0.0.1:{port}?ca=a.pem", "RESIGHT_INDEX_URL must"),
    ],
)
def test_an_authority_that_would_not_be_used_stops_start_up(url, cause, monkeypatch):
    monkeypatch.setattr(milvus, "TIMEOUT_SECONDS", 0.2)
    with pytest.raises(SetupError, match=cause):
        milvus.Milvus(url.format(port=free_port()))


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
