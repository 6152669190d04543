import pytest
from tests.long_term.people import add_people, probe, search
from tests.support.crops import eventually
from tests.support.models import tiny_bundle
from tests.support.traces import folder_bytes, holds_any_of

from resight.domain.errors import Conflict
from resight.store.tables import vectors
from resight.store.vectors import vectors_of

STREAMS = ("appearance", "head", "body")


def stored(client, crop_id):
    """A crop's vectors as the database holds them, by stream."""
    context = client.server.resight.context
    networks = context.follower.catch_up().model.networks
    with context.database.read() as connection:
        return {
            name: chunk.vectors.tobytes()
            for name, key in networks.items()
            for chunk in vectors_of(connection, key, [int(crop_id)])
        }


def vector_count(client):
    with client.server.resight.context.database.read() as connection:
        return len(connection.execute(vectors.select()).all())


def test_no_head_is_embedded_until_the_mode_is_on_and_then_old_crops_are_filled_in(serving):
    with serving() as client:
        ids = add_people(client, range(40))
        before = stored(client, ids[39])
        assert (vector_count(client), client.crop(ids[39]).head_source) == (40, None)

    with serving(long_term=True) as client:
        eventually(lambda: vector_count(client) == 3 * 40)

        assert stored(client, ids[39])["appearance"] == before["appearance"]
        assert client.crop(ids[39]).head_source == "proportion"
        assert search(client, probe(39, 900))[0].crop_id == ids[39]


@pytest.mark.parametrize("still_on", [True, False])
def test_erasure_takes_every_stream_even_after_the_mode_is_turned_off(serving, tmp_path, still_on):
    with serving(long_term=True, database_url=None) as client:
        ids = add_people(client, range(10))
        traces = stored(client, ids[3])
    assert all(holds_any_of(folder_bytes(tmp_path / "data"), traces[name]) for name in STREAMS)

    with serving(long_term=still_on, database_url=None) as client:
        client.delete(ids[3])

        assert not any(holds_any_of(folder_bytes(tmp_path / "data"), traces[name]) for name in STREAMS)
        assert {
            len(index) for index in client.server.resight.context.follower.catch_up().indexes.values()
        } == {9}


def test_one_command_deletes_every_head_and_nothing_else(serving, tmp_path):
    with serving(long_term=True, database_url=None) as client:
        ids = add_people(client, range(10))
        heads = [stored(client, crop_id)["head"] for crop_id in ids.values()]
        with pytest.raises(Conflict, match="without --long-term"):
            client.forget_heads()

    with serving(database_url=None) as client:
        assert client.forget_heads() == 10

        content = folder_bytes(tmp_path / "data")
        assert not any(holds_any_of(content, head) for head in heads)
        assert client.query(probe(3, 3)).matches[0].crop_id == ids[3]


def test_reindexing_replaces_every_stream(start):
    client = start(long_term=True)
    ids = add_people(client, range(40))
    before = stored(client, ids[5])

    client.start_reindex(tiny_bundle(seed=1))
    eventually(lambda: client.reindex_status().target is None and vector_count(client) == 3 * 40)

    after = stored(client, ids[5])
    assert all(after[name] != before[name] for name in STREAMS)
    best = search(client, probe(5, 5))[0]
    assert (best.crop_id, min(best.stream_scores.model_dump().values()) > 0.99) == (ids[5], True)
