import json
import shutil
import threading

import pytest
from tests.support.crops import START, add, embedding, eventually, picture
from tests.support.models import tiny_bundle

from resight.client import NewCrop, Probe
from resight.domain.errors import Conflict, InvalidInput, SetupError
from resight.embedding import bundle
from resight.gallery import filling, reindexing, removal

OTHER = tiny_bundle(seed=1)


def best(client, number):
    return client.query(Probe(image=picture(number)), metric="visual", rerank=False).matches[0]


def switched(client):
    return eventually(lambda: client.health().model.id == OTHER.id)


def add_without_image(client):
    bare = NewCrop(embedding=embedding(1), camera_id="lobby", timestamp=START)
    return client.add([bare], model=client.health().model.id)[0].id


def test_after_a_restart_the_same_query_gives_the_same_answer(serving):
    answers = []
    for _ in range(2):
        with serving() as client:
            add(client, range(30))
            add(client, range(20, 50), "dock")
            answers.append(client.query(Probe(image=picture(25), camera_id="lobby", timestamp=START)).matches)

    assert len(answers[0]) == 20
    assert answers[0] == answers[1]


def test_a_gallery_keeps_its_own_model_when_the_default_changes(serving, tiny_model, tmp_path):
    with serving(model=str(shutil.copytree(tiny_model, tmp_path / "old"))) as client:
        ids = add(client, range(3))
    shutil.rmtree(tmp_path / "old")

    with serving(model=None) as client:
        assert client.health().model.id == tiny_bundle().id
        assert best(client, 1).crop_id == ids[1]


def test_another_model_of_equal_dimension_stops_start_up_unless_the_gallery_is_empty(serving, tmp_path):
    OTHER.write(tmp_path / "other")
    with serving(model=str(tmp_path / "other")):
        pass
    with serving() as client:
        add(client, [1])

    with pytest.raises(SetupError, match="resight reindex"), serving(model=str(tmp_path / "other")):
        pass


def test_a_bundle_that_is_collapsed_altered_or_too_new_is_refused(serving, tmp_path):
    tiny_bundle(scale=1 / 255).write(tmp_path / "collapsed")
    OTHER.write(tmp_path / "altered")
    (tmp_path / "altered" / "appearance.onnx").write_bytes(OTHER.graphs["head"])
    OTHER.write(tmp_path / "newer")
    (tmp_path / "newer" / "model.json").write_text(json.dumps(OTHER.manifest.model_dump() | {"format": 2}))

    causes = {
        "collapsed": "normalised twice",
        "altered": "hash",
        "newer": "newer release",
        "absent": "no model",
    }
    for name, cause in causes.items():
        with pytest.raises(SetupError, match=cause), serving(model=str(tmp_path / name)):
            pass


def test_a_model_on_the_hub_is_read_from_its_snapshot(monkeypatch, tiny_model):
    monkeypatch.setattr(
        "huggingface_hub.snapshot_download", lambda name, **_: {"site/tiny": tiny_model}[name]
    )

    assert bundle.find_model("hf:site/tiny").id == tiny_bundle().id


def test_reindexing_moves_every_crop_while_ingest_and_queries_go_on(client):
    ids = add(client, range(300))

    client.start_reindex(OTHER)
    while client.health().model.id != OTHER.id:
        ids += add(client, [len(ids)])
        assert best(client, len(ids) - 1).crop_id == ids[-1]

    for number in (0, 150, 299, len(ids) - 1):
        match = best(client, number)
        assert (match.crop_id, match.visual_score) == (ids[number], pytest.approx(1, abs=1e-3))
    with client.server.resight.context.database.read() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM crops").scalar() == len(ids)
    eventually(lambda: count_vectors(client) == len(ids))


def count_vectors(client):
    with client.server.resight.context.database.read() as connection:
        return connection.exec_driver_sql("SELECT count(*) FROM vectors").scalar()


def test_an_interrupted_reindex_resumes_and_serves_the_old_model_meanwhile(serving, monkeypatch):
    interrupted = threading.Event()

    def fill_once(context, *arguments):
        context.jobs.stopping.set()
        reached = filling.fill(context, *arguments)
        interrupted.set()
        return reached

    with monkeypatch.context() as patch, serving() as client:
        ids = add(client, range(200))
        patch.setattr(reindexing, "fill", fill_once)
        client.start_reindex(OTHER)
        interrupted.wait(60)
        assert client.reindex_status().remaining == 200 - filling.CHUNK
        assert (client.health().model.id, best(client, 5).crop_id) == (tiny_bundle().id, ids[5])

    with serving(model=None) as client:
        switched(client)
        assert [best(client, n).crop_id for n in (5, 199)] == [ids[5], ids[199]]


def test_lowering_the_limit_on_pixels_does_not_stall_a_move(serving):
    with serving() as client:
        add(client, [1])

    with serving(max_pixels=100) as client:
        client.start_reindex(OTHER)
        assert switched(client)


def test_crops_without_an_image_are_reported_and_erased_only_when_asked(client):
    [kept], bare = add(client, [1]), add_without_image(client)

    with pytest.raises(Conflict, match="1 crops have no image"):
        client.start_reindex(OTHER)
    hold = client.hold(crop_ids=[bare])
    client.start_reindex(OTHER, erase_without_image=True)
    eventually(lambda: client.reindex_status().remaining == 0)
    client.server.resight.reindexing.work()
    assert (client.reindex_status().without_image, client.health().model.id) == (1, tiny_bundle().id)
    client.release(hold.id)

    switched(client)
    assert [found.id for found in client.crops()] == [kept]


def test_naming_the_current_model_calls_a_move_off(client):
    add(client, range(5))
    client.hold(crop_ids=[add_without_image(client)])
    client.start_reindex(OTHER, erase_without_image=True)
    eventually(lambda: count_vectors(client) == 11)

    assert client.start_reindex(tiny_bundle()).target is None
    eventually(lambda: count_vectors(client) == 6)


def test_a_move_that_is_called_off_erases_no_more(client, monkeypatch):
    bare, called_off = add_without_image(client), threading.Event()
    remove = removal.Removal.crops

    def call_off_first(*arguments, **notes):
        client.start_reindex(tiny_bundle())
        yield from remove(*arguments, **notes)
        called_off.set()

    monkeypatch.setattr(removal.Removal, "crops", call_off_first)
    client.start_reindex(OTHER, erase_without_image=True)

    assert called_off.wait(60)
    assert [found.id for found in client.crops()] == [bare]


def test_a_target_that_does_not_run_changes_nothing(client):
    with pytest.raises(InvalidInput, match="normalised twice"):
        client.start_reindex(tiny_bundle(scale=1 / 255))

    assert client.reindex_status().target is None
