import io
import time
from dataclasses import replace

import numpy as np
import pytest
from tests.support.crops import START, eventually
from tests.support.site import (
    MODEL,
    WALK_SECONDS,
    footage,
    labels,
    probe,
    sighting,
    store,
    store_footage,
    view,
)
from tests.support.traces import folder_bytes

from resight.domain.errors import InvalidInput, NotFound
from resight.store.topology import mark_stale, read_fit
from resight.sync.topology import load_topology
from resight.topology import learning, sampling

DECLARED = [{"from_camera": "gate", "to_camera": "yard", "min_seconds": 100, "max_seconds": 140}]


@pytest.fixture
def client(start):
    return start(model=MODEL)


def routes(topology):
    return {(route.from_camera, route.to_camera): route for route in topology.routes}


def test_an_empty_gallery_has_no_topology_and_can_be_fitted(client):
    assert client.topology().version is None

    topology = client.fit_topology()

    assert (topology.routes, topology.calibrated) == ([], False)
    assert topology.version == client.topology().version is not None


def test_a_site_with_no_travel_times_is_told_how_much_traffic_it_still_needs(client):
    recorded = footage(people=200, stops=2)
    needs = [client.topology().shortfall.transits_needed]
    for people in (range(6), range(6, 200)):
        rows = np.isin(recorded.people, people)
        store_footage(client, replace(recorded, crops=recorded.crops[rows]))
        shortfall = client.fit_topology().shortfall
        needs.append(shortfall and shortfall.transits_needed)

    assert needs == [30, 24, None]
    assert client.topology().routes


def test_traffic_at_no_regular_times_is_not_told_to_wait_for_more(client):
    recorded = footage(shots=1)
    shuffled = np.random.default_rng(0).permutation(recorded.crops.seconds)
    store_footage(client, replace(recorded, crops=replace(recorded.crops, seconds=shuffled)))

    shortfall = client.fit_topology().shortfall

    assert shortfall.transits_needed is None
    assert "clocks" in shortfall.advice


def test_each_route_has_its_curve_source_and_samples(client):
    store_footage(client)

    topology = client.fit_topology(sightings=labels("a", "b", 30), travel_times=DECLARED)

    found = routes(topology)
    assert (topology.sources, topology.calibrated) == (["gallery", "labels", "declared"], True)
    assert (found["a", "b"].source, found["a", "b"].samples) == ("labels", 30)
    assert found["gate", "yard"].source == found["yard", "gate"].source == "declared"
    assert ("b", "a") not in found
    walk = found["2", "3"]
    assert (walk.source, walk.samples) == ("gallery", pytest.approx(120, rel=0.15))
    assert walk.typical_seconds == pytest.approx(WALK_SECONDS, rel=0.1)
    assert 45 < topology.seconds[np.argmax(walk.curve)] < 75


def test_the_gallery_is_learned_in_the_background_without_losing_what_was_told(start):
    client = start(model=MODEL, refit_seconds=0.05)
    told = client.fit_topology(sightings=labels("a", "b", 30), travel_times=DECLARED)

    store_footage(client)

    eventually(lambda: "gallery" in client.topology().sources)
    topology = client.topology()
    assert topology.sources == ["gallery", "labels", "declared"]
    assert int(topology.version) > int(told.version)


def test_a_list_replaces_the_stored_one_and_leaving_it_out_keeps_it(client):
    client.fit_topology(sightings=labels("a", "b", 30), travel_times=DECLARED)

    assert client.fit_topology().sources == ["labels", "declared"]
    assert set(routes(client.fit_topology(sightings=labels("a", "c", 30), travel_times=[]))) == {("a", "c")}


def test_a_fit_that_was_overtaken_starts_again_from_the_new_evidence(client, monkeypatch):
    context, real, calls = client.server.resight.context, learning.fit_site, []

    def overtaken_once(*arguments):
        if not calls:
            context.writer.run(mark_stale)
        calls.append(1)
        return real(*arguments)

    monkeypatch.setattr(learning, "fit_site", overtaken_once)

    assert client.fit_topology(travel_times=DECLARED).sources == ["declared"]
    assert len(calls) == 2


def test_bad_labels_are_listed_and_change_nothing(client):
    before = client.fit_topology(sightings=labels("a", "b", 30))
    bad = labels("c", "d", 30)
    bad[3]["timestamp"], bad[8]["timestamp"] = "teatime", "2027-01-02T09:30:00"

    with pytest.raises(InvalidInput) as refusal:
        client.fit_topology(sightings=bad)

    assert [detail.index for detail in refusal.value.details] == [3, 8]
    assert client.topology() == before


def test_neither_person_ids_nor_vectors_are_stored_with_a_fit(client, tmp_path):
    store_footage(client)

    topology = client.fit_topology(
        sightings=[{**row, "person_id": f"badge-{row['person_id']}"} for row in labels("a", "b", 30)]
    )

    assert b"badge-" not in folder_bytes(tmp_path / "data")
    with client.server.resight.context.database.read() as connection:
        arrays = np.load(io.BytesIO(read_fit(connection, int(topology.version)).data), allow_pickle=False)
    assert not any(len(view(0)) in array.shape[1:] for array in arrays.values())


def test_confirmed_sightings_in_cases_are_evidence(start):
    client = start(model=MODEL, refit_seconds=0.05)
    client.fit_topology()
    case = client.open_case("theft")
    for crop_id in store(client, sighting(view(1), "a", 0), sighting(view(2), "b", 40)):
        client.review(case.id, [crop_id], "confirmed")

    route = eventually(lambda: routes(client.topology()).get(("a", "b")))

    assert (route.source, route.samples) == ("cases", 1)


def test_a_moved_camera_is_forgotten_and_then_learned_afresh(client):
    store_footage(client)
    client.fit_topology(travel_times=[{**DECLARED[0], "to_camera": 4}])

    client.move_camera("4", START + 6 * 3600)

    topology = client.topology()
    assert not any("4" in pair for pair in routes(topology))
    assert (topology.travel_times, [move.camera_id for move in topology.moves]) == ([], ["4"])
    later = footage(seed=1)
    seconds = later.crops.seconds + 86_400 + 120 * (later.crops.cameras == 4)
    store_footage(client, replace(later, crops=replace(later.crops, seconds=seconds)))
    assert routes(client.fit_topology())["3", "4"].typical_seconds == pytest.approx(180, rel=0.1)
    with pytest.raises(NotFound, match="no camera"):
        client.move_camera("nowhere")


def test_a_clock_correction_moves_crops_probes_and_late_arrivals_and_keeps_the_originals(client):
    client.fit_topology(travel_times=DECLARED)
    inside, outside = store(client, sighting(view(1), "yard", 3720), sighting(view(2), "yard", 9000))
    store(client, sighting(view(1, 1), "gate", 0))

    assert client.correct_clock("yard", -3600, since=START, until=START + 5000).crops == 1

    [late] = store(client, sighting(view(3), "yard", 4000))
    times = [client.crop(crop_id).timestamp.timestamp() - START for crop_id in (inside, outside, late)]
    assert times == [120, 9000, 400]
    assert client.crop(inside).original_timestamp.timestamp() == START + 3720
    assert (
        client.query(probe(view(1), "gate", 0), cameras=["yard"], until=START + 200).matches[0].time_score > 2
    )
    assert client.query(probe(view(1), "yard", 3720), cameras=["gate"]).matches[0].time_score > 2

    assert client.correct_clock("yard", 0).crops == 2
    assert client.crop(inside).timestamp == client.crop(inside).original_timestamp
    assert [entry.details["offset_seconds"] for entry in client.audit(action="correct_clock")] == [-3600, 0]


@pytest.mark.parametrize(("days", "cause"), [(-40, "retention"), (40, "ahead"), (-15_000, "before 2000")])
def test_a_mistyped_offset_is_refused_and_changes_nothing(start, days, cause):
    client = start(model=MODEL, retention_days=30)
    [crop_id] = store(client, sighting(view(1), "yard", time.time() - START))

    with pytest.raises(InvalidInput, match=cause):
        client.correct_clock("yard", days * 86_400)

    assert client.crop(crop_id).timestamp == client.crop(crop_id).original_timestamp
    assert client.topology().clock_corrections == []


def test_a_key_limited_to_cameras_sees_only_their_routes(client, sign_in):
    client.fit_topology(sightings=labels("a", "b", 30), travel_times=DECLARED)

    topology = sign_in(client, "desk", "investigator", ["a", "b", "gate"]).topology()

    assert (set(routes(topology)), topology.travel_times) == ({("a", "b")}, [])


def test_calibration_does_not_outlive_its_network(client):
    store_footage(client)
    version = client.fit_topology().version
    context = client.server.resight.context

    with context.database.read() as connection:
        site = load_topology(connection, int(version), network_key=-1).site

    assert site.travel is not None
    assert not site.calibrated


def test_a_large_gallery_is_learned_from_a_bounded_sample(client, monkeypatch):
    monkeypatch.setattr(sampling, "CROPS_A_STRETCH", 200)
    monkeypatch.setattr(sampling, "_ENOUGH", 150)
    ids = store_footage(client, footage(people=300, hours=24, shots=8))
    context = client.server.resight.context

    stretches = list(
        sampling.sample_stretches(
            context.database, context.follower.catch_up().indexes["appearance"], len(ids)
        )
    )

    sampled = np.concatenate([stretch.ids for stretch in stretches])
    assert len(set(sampled)) == len(sampled) <= 200 * sampling.STRETCHES
    assert routes(client.fit_topology())["2", "3"].typical_seconds == pytest.approx(WALK_SECONDS, rel=0.1)


@pytest.mark.postgres
def test_a_fit_on_one_replica_is_in_use_on_another(start):
    first, second = start(model=MODEL), start(model=MODEL)
    store_footage(first)

    version = first.fit_topology().version
    first.correct_clock("2", 1)

    reply = second.query(probe(view(5), 2, 7200), since=START)
    assert reply.metric == "joint"
    assert int(reply.topology_version) > int(version)
