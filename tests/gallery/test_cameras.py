import pytest
from tests.support.crops import add, crop, picture

from resight.client import Probe, Uploader
from resight.domain.errors import Conflict, InvalidInput
from resight.store.cameras import Standing


def names(client):
    return [camera.camera_id for camera in client.cameras()]


def test_past_the_limit_only_new_cameras_are_refused_until_one_is_retired(start):
    client, outcomes = start(max_cameras=2), []
    add(client, [1], "a")

    with Uploader(client, on_outcome=outcomes.append) as uploader:
        for number, camera in enumerate("abca"):
            uploader.put(crop(number + 2, camera))

    assert [(each.crop.camera_id, "limit of 2" in each.reason) for each in outcomes if not each.id] == [
        ("c", True)
    ]
    with pytest.raises(Conflict, match="RESIGHT_MAX_CAMERAS"):
        client.fit_topology(
            travel_times=[{"from_camera": "a", "to_camera": "d", "min_seconds": 1, "max_seconds": 9}]
        )
    assert client.retire_cameras(["b"]) == ["b"]
    add(client, [7], "c")
    assert names(client) == ["a", "c"]


def test_a_retired_cameras_crops_stay_and_a_new_one_brings_it_back(client):
    ids = add(client, [1, 500], "old")

    client.retire_cameras(["old"])

    [match] = client.query(Probe(image=picture(1)), cameras=["old"], top_k=1).matches
    assert (names(client), match.crop_id, match.camera_id) == ([], ids[0], "old")
    assert client.hold(cameras=["old"]).crops == 2
    assert 'camera="old"' not in client.http.get("/metrics").text
    add(client, [600], "old")
    assert names(client) == ["old"]


def test_emptied_cameras_are_retired_together(client):
    client.add([crop(n, f"track-{n}") for n in range(30)] + [crop(30, "lobby")])
    client.erase(cameras=[f"track-{n}" for n in range(30)])

    assert len(client.retire_cameras(empty=True)) == 30
    assert names(client) == ["lobby"]
    with pytest.raises(InvalidInput, match="Did you mean"):
        client.retire_cameras(["Lobby"])


def test_only_cameras_whose_crops_span_minutes_are_checked_for_silence(client):
    def lasting():
        standings = client.server.resight.context.follower.catch_up().standings
        return {name for name, standing in standings.items() if standing == Standing.LASTING}

    add(client, [1, 60], "brief"), add(client, [1], "lobby"), add(client, [300], "lobby")
    assert lasting() == {"lobby"}

    client.erase(cameras=["lobby"])
    assert lasting() == set()
