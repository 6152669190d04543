import os
import shutil
import subprocess
import sys
import threading
import traceback
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
import torch
from benchmarks.impostors import memoriser, scrambled
from tests.support import walks
from tests.support.crops import crop, embedding, eventually
from tests.support.models import tiny_bundle
from tests.training.figures import QUICKLY

from resight.client import Client, Probe
from resight.domain.errors import Conflict
from resight.embedding.bundle import Bundle
from resight.embedding.provenance import provenance_of
from resight_training import runs
from resight_training.adapt import labelling
from resight_training.adapt.adapting import Adaptation, Tuning
from resight_training.learn import shelf as shelving
from resight_training.learn.lineage import has_lost_crops
from resight_training.learn.moving import go_back
from resight_training.learn.schedule import Schedule
from resight_training.learn.shelf import Shelf
from resight_training.learn.worker import Policy, Worker

BASE = tiny_bundle()
POLICY = Policy(Tuning(torch.device("cpu"), settings=QUICKLY), Schedule(600, timedelta()), 20_000, "learning")
ASKED = range(200, 240)


class Killed(BaseException):
    pass


@pytest.fixture
def shelf(tmp_path):
    return Shelf(tmp_path / "learner")


@pytest.fixture
def work(client, shelf):
    """One turn of a new worker. Returns its latest report."""

    def turn(**changes):
        Worker(client, shelf, replace(POLICY, **changes), once=False).work()
        return client.learning_status().latest

    return turn


@pytest.fixture
def ids(client):
    return walks.ingest(client, walks.walks(range(240)))


@pytest.fixture
def learnt(client, ids, work):
    assert work().state == "switched"
    return client.bundle()


def search(client, person):
    """With a new picture and no time, so that only the network can find the person in the last camera."""
    probe = Probe(image=walks.picture(person, 0, 5), camera_id="camera 0")
    return client.query(probe, cameras=["camera 2"], top_k=1).matches[0]


def found(client):
    return sum(client.crop(search(client, person).crop_id).track_id == str(person) for person in ASKED)


def test_the_gallery_moves_to_a_better_network_while_searches_keep_their_probabilities(client, ids, work):
    before, matches, done = found(client), [], threading.Event()

    def keep_searching():
        while not done.wait(0.02):
            matches.append(search(client, 0))

    (searcher := threading.Thread(target=keep_searching)).start()
    try:
        report = work()
        count = len(matches)
        eventually(lambda: len(matches) > count + 5)
    finally:
        done.set()
        searcher.join()

    assert report.state == "switched"
    assert client.health().model.id == report.scores[1].model != BASE.id
    assert found(client) > before + 4
    assert None not in [match.probability for match in matches]
    states = [entry.details["state"] for entry in client.audit(action="learn", case="learning")]
    assert states == ["training", "comparing", "switching", "switched"]
    assert work().message == "Waiting for traffic: 0 of 600 new crops."


def test_a_server_that_is_told_the_base_restarts_with_what_was_learnt_from_it(serving, shelf):
    with serving() as client:
        walks.ingest(client, walks.walks(range(240)))
        Worker(client, shelf, POLICY, once=True).work()

    with serving() as client:
        assert client.health().model.id.startswith("tiny-round1-")


def test_it_says_what_it_is_waiting_for(client, work):
    assert work().message == "Waiting for traffic: 0 of 600 new crops."
    client.add(walks.walks(range(100)))
    assert "travel times" in work().message
    client.fit_topology()
    client.add([crop(1, image=None, embedding=embedding(1))], model=BASE.id)
    assert "1 crops have no image" in work().message
    assert client.learning_status().rounds == []


def test_a_second_round_starts_from_the_base_and_keeps_a_network_that_it_cannot_beat(client, learnt, work):
    walks.ingest(client, walks.walks(range(240, 260)))
    resting = Schedule(100, timedelta(hours=1))
    assert work(schedule=resting).message.startswith("Resting until")

    report = work(
        schedule=replace(resting, rest=timedelta()),
        tuning=replace(POLICY.tuning, settings=[*QUICKLY, "epochs=1"]),
    )

    assert (report.round, report.state, client.health().model.id) == (2, "kept", learnt.id)
    assert BASE.id in list(client.audit(action="learn"))[-3].details["message"]


def test_a_network_trained_on_scrambled_links_is_refused(client, ids, work, monkeypatch):
    # The tiny bundle is so poor that even telling visits apart within one camera would improve it.
    client.start_reindex(base := walks.weighing_edges("sharp", 0))
    eventually(lambda: client.health().model.id == base.id)
    guess_people = labelling.guess_people

    def guess_wrongly(footage, vectors, **options):
        guess = guess_people(footage, vectors, **options)
        return replace(
            guess, people=scrambled(guess.people, np.array([crop.camera for crop in footage.crops]))
        )

    monkeypatch.setattr(labelling, "guess_people", guess_wrongly)

    report = work()

    assert (report.state, client.health().model.id) == ("kept", base.id)
    assert report.message.endswith("worse.")


def test_a_network_that_only_memorised_its_footage_is_refused(client, ids, work, monkeypatch):
    def memorise(_, material, name):
        people = {crop_id: place // 6 for place, crop_id in enumerate(ids)}
        return memoriser(
            BASE, material.vectors, np.array([people[crop.id] for crop in material.footage.crops])
        )

    monkeypatch.setattr(Adaptation, "finish", memorise)

    assert (work().state, client.health().model.id) == ("kept", BASE.id)


def test_an_erased_person_leaves_the_weights_at_the_next_round(client, ids, learnt, work, shelf):
    resting = Schedule(600, timedelta(hours=1))
    client.erase(crop_ids=ids[-6:])
    assert not work(schedule=resting).erasure_pending, "Training did not see those"
    client.erase(crop_ids=ids[:6])
    assert work(schedule=resting).erasure_pending

    report = work()

    serving = client.bundle()
    assert (report.state, report.erasure_pending) == ("switched", False)
    assert serving.id not in (learnt.id, BASE.id)
    assert [training.crop_ids[0] for training in provenance_of(serving).trainings] == [ids[6]]
    assert not has_lost_crops(client, serving)
    assert learnt.graphs["appearance"] not in [path.read_bytes() for path in shelf.folder.rglob("*.onnx")]


def test_with_too_little_left_after_an_erasure_the_gallery_returns_to_the_base(client, ids, learnt, work):
    client.erase(crop_ids=ids[:1000])
    client.erase(crop_ids=ids[1000:-60])

    assert (work().state, client.health().model.id) == ("switched", BASE.id)


def test_a_round_that_fails_after_an_erasure_returns_to_the_base_too(client, ids, learnt, work):
    client.delete(ids[0])

    work(tuning=replace(POLICY.tuning, settings=[*QUICKLY, "learning_rate=1e30"]))

    assert client.health().model.id == BASE.id
    assert work().state == "switched"


def test_a_network_whose_crops_were_erased_during_its_round_is_never_served(client, ids, work, monkeypatch):
    finish = Adaptation.finish

    def finish_late(*arguments):
        client.delete(ids[0])
        return finish(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Adaptation, "finish", finish_late)
        assert (work().state, client.health().model.id) == ("failed", BASE.id)
    assert (work().state, has_lost_crops(client, client.bundle())) == ("switched", False)


def test_it_does_not_go_back_from_a_network_that_the_operator_chose(client, learnt, shelf):
    client.start_reindex(chosen := tiny_bundle(seed=1))
    eventually(lambda: client.health().model.id == chosen.id)

    with pytest.raises(Conflict, match="resight reindex"):
        go_back(client, shelf, None, "learning")


def test_it_goes_back_to_the_network_before_and_stays_there(client, learnt, work, shelf):
    go_back(client, shelf, None, "learning")

    assert client.health().model.id == BASE.id
    assert client.learning_status().rounds[0].state == "went_back"
    assert work().state == "waiting"
    with pytest.raises(Conflict, match="no earlier network"):
        go_back(client, shelf, None, "learning")


def test_without_its_folder_it_asks_for_the_base_instead_of_training_a_learnt_network(learnt, work, shelf):
    shutil.rmtree(shelf.folder)

    assert f"was learnt from {BASE.id}. Give that bundle as --model" in work().message
    assert work(base=BASE).state == "waiting"


def test_it_gives_way_to_an_operator_who_changes_the_model_during_a_round(client, ids, work, monkeypatch):
    chosen, finish = tiny_bundle(seed=1), Adaptation.finish

    def finish_late(*arguments):
        client.start_reindex(chosen)
        eventually(lambda: client.health().model.id == chosen.id)
        return finish(*arguments)

    monkeypatch.setattr(Adaptation, "finish", finish_late)

    assert (work().state, client.health().model.id) == ("kept", chosen.id)


def test_a_kill_before_or_after_any_request_or_write_loses_nothing(client, ids, shelf, monkeypatch):
    passed = set()

    def fatal(owner, name):
        original = getattr(owner, name)

        def die_once(moment):
            stack = tuple(
                (f.filename, f.lineno) for f in traceback.extract_stack() if "resight_training" in f.filename
            )
            if stack and (name, moment, stack) not in passed:
                passed.add((name, moment, stack))
                raise Killed

        def call(*arguments, **options):
            die_once("before")
            result = original(*arguments, **options)
            die_once("after")
            return result

        monkeypatch.setattr(owner, name, call)

    for place in (
        (Client, "send"),
        (runs, "save"),
        (runs, "write_json"),
        (shelving, "write_json"),
        (Bundle, "write"),
        (shutil, "rmtree"),
    ):
        fatal(*place)
    while shelf.round() or not client.learning_status().rounds:
        with suppress(Killed):
            Worker(client, shelf, POLICY, once=True).work()

    [outcome] = client.learning_status().rounds
    assert len(passed) > 60
    assert outcome.state == "switched"
    assert walks.rank1(client.bundle()) > walks.rank1(BASE) + 20
    assert (shelf.bundle("base"), shelf.bundle("previous")) == (BASE, BASE)
    assert sorted(crop.id for crop in client.crops()) == ids
    assert len(list(client.audit(action="switch_model"))) == 1


def test_the_command_works_at_low_priority_and_resumes_after_sigkill(client, ids, shelf):
    settings = [f"--set={setting}" for setting in [*QUICKLY, "epochs=40", "checks=20"]]
    command = [sys.executable, "-m", "resight_training", "learn", shelf.folder, "--new-crops=600", *settings]
    environment = os.environ | {
        "RESIGHT_URL": client.url,
        "RESIGHT_API_KEY": client.server.admin_key,
        "OMP_NUM_THREADS": "1",
    }

    with subprocess.Popen(command, env=environment) as worker:
        try:
            eventually((shelf.run_folder / runs.RECORD).exists, 400)
            assert os.getpriority(os.PRIO_PROCESS, worker.pid) == 19
        finally:
            worker.kill()
    assert client.learning_status().latest.state == "training"
    again = subprocess.run([*command, "--once"], env=environment, capture_output=True, text=True, check=True)

    assert "Resuming at step" in again.stderr
    assert [(report.round, report.state) for report in client.learning_status().rounds] == [(1, "switched")]
