import re
import sqlite3
import threading
import time
from contextlib import closing
from itertools import pairwise

import numpy as np
import pytest
from sqlalchemy import Engine, event
from tests.support.crops import START, add, crop, embedding, eventually, picture
from tests.support.traces import folder_bytes, holds_any_of, noise

from resight.client import Probe
from resight.domain.errors import Conflict, InvalidInput, NotFound, Unavailable
from resight.gallery import removal
from resight.store.database import Database, database_url, sqlite_url
from resight.store.holds import insert_hold
from resight.store.schema import migrate
from resight.store.tables import vectors
from resight.store.vectors import insert_vectors, pack


@pytest.fixture
def on_sqlite(start):
    return start(database_url=None)


def test_an_erased_crop_is_gone_and_cannot_be_sent_again(client):
    ids = add(client, range(6))

    client.delete(ids[2])

    for gone in (client.crop, client.image, client.delete):
        with pytest.raises(NotFound):
            gone(ids[2])
    assert [(added.id, added.status) for added in client.add([crop(2)])] == [(None, "erased")]
    assert ids[2] not in [match.crop_id for match in client.query(Probe(image=picture(2))).matches]
    for n in (0, 1, 3, 4, 5):
        assert (
            client.query(Probe(image=picture(n)), metric="visual", rerank=False).matches[0].crop_id == ids[n]
        )


def test_a_preview_counts_what_the_erasure_then_takes(client, monkeypatch):
    monkeypatch.setattr(removal, "CHUNK", 2)
    lobby, dock = add(client, range(9)), add(client, range(9), "dock")
    client.hold(crop_ids=[lobby[3]])
    selection = {"cameras": ["lobby"], "since": START + 1, "until": START + 6}

    preview = client.erase(**selection, preview=True)
    assert client.page().total == 18
    receipt = client.erase(**selection)

    for told in (preview, receipt):
        assert (told.erased, told.held, told.by_camera) == (5, 1, {"lobby": 5})
    assert {found.id for found in client.crops()} == {lobby[0], lobby[3], *lobby[7:], *dock}
    assert client.erase(crop_ids=[*dock[:3], "1"]).erased == 3


@pytest.mark.parametrize(
    "body",
    [
        *({}, {"reason": "tidy"}, {"cameras": []}, {"crop_ids": []}, {"camera": "lobby"}),
        *({"since": "20270102"}, {"since": 2027}, {"until": 20200102093000}),
    ],
)
def test_an_empty_or_mistyped_filter_erases_nothing(client, body):
    add(client, [1])

    assert client.http.post("/gallery/erase", json=body).status_code == 422
    assert client.page().total == 1


def test_a_preview_asked_for_in_the_url_erases_nothing(client):
    [crop_id] = add(client, [1])

    for response in (
        client.http.post("/gallery/erase?preview=true", json={"crop_ids": [crop_id]}),
        client.http.delete(f"/gallery/{crop_id}?preview=true"),
    ):
        assert (response.status_code, response.json()["error"]["details"][0]["field"]) == (422, "preview")
    assert client.delete(crop_id, case="2026/114").erased == 1


def test_a_hold_on_a_range_covers_late_crops_until_it_is_released(client):
    add(client, [9]), add(client, [9], "yard")
    client.hold(cameras=["yard"])
    hold = client.hold(cameras=["lobby"], since=START, until=START + 5)
    [inside, outside], [elsewhere] = add(client, [5, 6]), add(client, [1], "dock")

    with pytest.raises(Conflict, match="hold"):
        client.delete(inside)
    assert client.erase(crop_ids=[outside, elsewhere]).erased == 2
    client.release(hold.id)
    assert client.delete(inside).erased == 1
    with pytest.raises(InvalidInput):
        client.hold()


def test_an_erasure_that_a_hold_stopped_is_in_the_log_under_its_receipt(client):
    client.hold(crop_ids=(ids := add(client, [1])))

    receipt = client.erase(crop_ids=ids, reason="Subject's request")

    [entry] = client.audit(action="erase")
    assert entry.details == {"receipt": receipt.id, "reason": "Subject's request", "crop_ids": []}


def test_a_thousand_holds_keep_their_own_crops_and_no_others(client):
    def hold_even_seconds(connection):
        for time_us in range(START * 10**6, (START + 2400) * 10**6, 2 * 10**6):
            span = {"since_us": time_us, "until_us": time_us}
            insert_hold(connection, [], cameras=["gate", "大厅 🚪"], **span, placed_by="admin", placed_us=0)

    held, _ = add(client, range(4), "大厅 🚪")[::2], add(client, range(4), "dock")
    client.server.resight.context.writer.run(hold_even_seconds)

    receipt = client.erase(since=START)

    assert (receipt.erased, receipt.held, [found.id for found in client.crops()]) == (6, 2, held)


def test_the_longest_list_of_ids_can_be_erased_on_any_build_of_sqlite(start):
    def usual_limit(driver, _):
        driver.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 32_766)

    event.listen(Engine, "connect", usual_limit)
    try:
        client = start(database_url=None)
        assert client.erase(crop_ids=[*range(9998), *add(client, [1, 2])]).erased == 2
    finally:
        event.remove(Engine, "connect", usual_limit)


def test_retention_is_off_by_default_and_spares_recent_and_held_crops(serving):
    with serving() as client:
        old, held = add(client, [1, 2])
        [recent] = client.add([crop(3, timestamp=time.time() - 86_400)])
        client.hold(crop_ids=[held])
        client.server.resight.retention.expire()
        assert client.page().total == 3

    with serving(retention_days=2) as client:
        [entry] = eventually(lambda: list(client.audit(action="expire")))
        eventually(lambda: [found.id for found in client.crops()] == [held, recent.id])
        assert entry.details["crop_ids"] == [old]


def test_no_file_holds_an_erased_picture_or_vector(on_sqlite, tmp_path):
    """Small pictures of mixed sizes, erased at random, are what makes SQLite leave stray copies."""
    client, random = on_sqlite, np.random.default_rng(0)
    model, live, gone = client.health().model.id, {}, []
    for start in range(0, 3000, 500):
        crops = [
            crop(n, image=noise(n, random.integers(8, 22)), embedding=embedding(n))
            for n in range(start, start + 500)
        ]
        live |= {added.id: sent for added, sent in zip(client.add(crops, model=model), crops, strict=True)}
        for _ in range(4):
            chosen = random.choice(list(live), len(live) // 6, replace=False).tolist()
            client.erase(crop_ids=chosen)
            gone += [live.pop(crop_id) for crop_id in chosen]

    content = folder_bytes(tmp_path / "data")
    present = set(
        np.lib.stride_tricks.sliding_window_view(np.frombuffer(content, np.uint8), 8)
        .copy()
        .view("u8")
        .ravel()
        .tolist()
    )

    def traces(sent):
        data = sent.image[54:] + pack(np.array(sent.embedding))
        return sum(piece in present for piece in np.frombuffer(data[: len(data) // 8 * 8], "u8").tolist())

    assert all(traces(sent) > 20 for sent in live.values())
    assert sum(traces(sent) for sent in gone) == 0


@pytest.mark.parametrize("dimensions", [(256, 128, 128), (512, 128, 256)])
def test_no_erased_vector_stays_where_networks_of_different_sizes_meet(tmp_path, dimensions):
    """As in long-term mode, or during a change of model. Each vector is its crop's mark over and over."""
    random, first, live, gone = np.random.default_rng(0), START * 10**6, [], []

    def mark(crop_id):
        return b"mark" + (crop_id - first).to_bytes(4)

    with closing(Database(sqlite_url(file := tmp_path / "gallery.db"), "gallery", logged=False)) as database:
        migrate(database)
        with database.write() as connection:
            for start, stop in pairwise(first + np.cumsum(random.integers(1, 40, 600))):
                live += (new := range(start, stop))
                networks = list(enumerate(dimensions, first))
                insert_vectors(connection, [(key, n, mark(n) * (d // 4)) for n in new for key, d in networks])
                among = live[-random.choice([30, len(live)]) :]
                chosen = set(random.permutation(among)[: random.integers(30) * random.integers(2)].tolist())
                every_network = vectors.c.network_key.in_([key for key, _ in networks])
                connection.execute(vectors.delete().where(every_network, vectors.c.crop_id.in_(chosen)))
                live, gone = [n for n in live if n not in chosen], [*gone, *chosen]

    found = set(re.findall(rb"(mark....)\1", file.read_bytes(), re.DOTALL))
    assert found >= set(map(mark, live))
    assert not found & set(map(mark, gone))


def test_an_erasure_is_not_acknowledged_while_a_backup_keeps_the_bytes(
    on_sqlite, make_settings, tmp_path, monkeypatch
):
    first, second = (added.id for added in on_sqlite.add([crop(n, image=noise(n)) for n in (1, 2)]))
    receipts = []
    erasing = threading.Thread(target=lambda: receipts.append(on_sqlite.delete(second)))

    with closing(Database(database_url(make_settings(database_url=None), "gallery"), "gallery")) as copying:
        with copying.read() as snapshot:
            snapshot.exec_driver_sql("SELECT * FROM images").all()
            with monkeypatch.context() as patch, pytest.raises(Unavailable, match="backup"):
                patch.setattr(removal, "SCRUB_SECONDS", 0.2)
                on_sqlite.delete(first)
            erasing.start()
            eventually(lambda: on_sqlite.page().total == 0)
            add(on_sqlite, [3])
            assert not receipts
            assert holds_any_of(folder_bytes(tmp_path / "data"), noise(2))
        erasing.join()

        assert receipts
        assert not any(holds_any_of(folder_bytes(tmp_path / "data"), noise(n)) for n in (1, 2))


def test_a_repeat_gives_the_receipt_that_a_long_read_held_back(on_sqlite, make_settings, monkeypatch):
    ids = add(on_sqlite, range(4))
    monkeypatch.setattr(removal, "SCRUB_SECONDS", 0.1)

    with (
        closing(Database(database_url(make_settings(database_url=None), "gallery"), "gallery")) as copying,
        copying.read() as snapshot,
    ):
        snapshot.exec_driver_sql("SELECT * FROM images").all()
        with pytest.raises(Unavailable, match="took 1 crops"):
            on_sqlite.delete(ids[0])
        with pytest.raises(Unavailable, match="took 3 crops") as held_back:
            on_sqlite.erase(cameras=["lobby"])

    receipt = on_sqlite.erase(cameras=["lobby"])
    assert (receipt.id, receipt.erased, receipt.by_camera) == (
        held_back.value.details[0].message,
        3,
        {"lobby": 3},
    )
    assert on_sqlite.delete(ids[0]).erased == 1
    assert on_sqlite.erase(cameras=["lobby"]).erased == 0


def test_erasing_several_cameras_never_sorts_what_is_left(on_sqlite, monkeypatch):
    """A sort for each chunk would make the time grow with the square of the crops."""
    client, plans = on_sqlite, []
    for camera in "abc":
        add(client, range(5), camera)
    monkeypatch.setattr(removal, "CHUNK", 2)

    def explain(_, cursor, statement, parameters, *__):
        if "ORDER BY crops.time_us" in statement and "crops.id IN" not in statement:
            plans.append(
                str(cursor.connection.execute(f"EXPLAIN QUERY PLAN {statement}", parameters).fetchall())
            )

    event.listen(Engine, "before_cursor_execute", explain)
    try:
        assert client.erase(cameras=["a", "b"]).by_camera == {"a": 5, "b": 5}
    finally:
        event.remove(Engine, "before_cursor_execute", explain)
    assert plans and not any("TEMP B-TREE" in plan for plan in plans)


def test_a_camera_in_the_wrong_case_is_refused(client):
    add(client, [1])

    with pytest.raises(InvalidInput, match="Did you mean 'lobby'"):
        client.erase(cameras=["Lobby"])


@pytest.mark.postgres
def test_postgresql_keeps_no_samples_of_crops(client):
    client.add([crop(n, external_id=f"badge-{n}", track_id=f"badge-{n}") for n in range(50)])

    with client.server.resight.context.database.write() as connection:
        connection.exec_driver_sql("ANALYZE")
        sampled = set(
            connection.exec_driver_sql("SELECT tablename, attname FROM pg_stats WHERE schemaname = 'public'")
        )

    assert ("crops", "time_us") in sampled
    assert not {name for _, name in sampled} & {"external_id", "track_id", "fingerprint"}
    assert not sampled & {("vectors", "data"), ("images", "data"), ("crops", "sha256")}
