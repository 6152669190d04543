import numpy as np
import pytest
from tests.long_term.people import add_people, dressed, probe, search
from tests.support.crops import START, crop, embedding, encode
from tests.support.models import tiny_bundle

from resight.client import Probe
from resight.domain.errors import InvalidInput
from resight.embedding.bundle import Bundle

NEW_CLOTHES = 900


@pytest.fixture
def client(start):
    return start(long_term=True)


def test_asking_while_the_mode_is_off_says_how_to_turn_it_on(start):
    with pytest.raises(InvalidInput, match="--long-term"):
        search(start(), probe(1, 1))


def test_other_clothes_do_not_veto_a_good_head_match(client):
    ids = add_people(client, range(300))
    changed = [probe(n, NEW_CLOTHES + n) for n in range(10)]

    by_appearance = [client.query(one).matches[0].crop_id == ids[n] for n, one in enumerate(changed)]
    best = [search(client, one)[0] for one in changed]

    assert sum(by_appearance) <= 3
    assert sum(match.crop_id == ids[n] for n, match in enumerate(best)) >= 8
    assert best[0].stream_scores.head > 0.95 > 0.6 > best[0].stream_scores.body
    assert best[0].stream_scores.appearance == pytest.approx(best[0].visual_score)


def test_the_probes_own_visit_does_not_push_the_other_outfit_down(client):
    ids = add_people(client, range(100))
    client.add([crop(200 + n, "dock", image=encode(dressed(1, NEW_CLOTHES))) for n in range(5)])

    matches = search(client, probe(1, NEW_CLOTHES), top_k=6)

    assert [match.camera_id for match in matches[:5]] == ["dock"] * 5
    assert matches[5].crop_id == ids[1]


def test_the_same_head_in_the_same_clothes_comes_before_either_alone(client):
    ids = add_people(client, range(40))
    client.add(
        [crop(100, image=encode(dressed(1, NEW_CLOTHES))), crop(101, image=encode(dressed(NEW_CLOTHES, 1)))]
    )

    assert search(client, probe(1, 1))[0].crop_id == ids[1]


@pytest.mark.parametrize(
    ("gallery_height", "probe_height", "trusted"), [(128, 128, True), (16, 128, False), (128, 16, False)]
)
def test_a_tiny_head_counts_for_little(client, gallery_height, probe_height, trusted):
    ids = add_people(client, range(60), height=gallery_height)

    found = sum(
        search(client, probe(n, NEW_CLOTHES + n, probe_height))[0].crop_id == ids[n] for n in range(10)
    )

    assert found >= 8 if trusted else found <= 5


def test_the_papers_fusion_is_the_nearest_twenty_of_both_streams_twenty(client):
    add_people(client, range(100))
    lists = [search(client, probe(1, 2), fusion=stream) for stream in ("head", "body")]

    merged = search(client, probe(1, 2), fusion="paper")

    by_distance = sorted(
        (np.sqrt(2 - 2 * min(match.score, 1)), match.crop_id) for part in lists for match in part
    )
    assert [match.score for match in lists[0]] == pytest.approx(
        [match.stream_scores.head for match in lists[0]], abs=1e-3
    )
    assert [match.crop_id for match in merged][2:] == list(
        dict.fromkeys(crop_id for _, crop_id in by_distance)
    )[2:20]
    assert {match.crop_id for match in merged[:2]} == {part[0].crop_id for part in lists}


def test_filters_and_a_keys_cameras_hold_in_every_stream(client, sign_in):
    add_people(client, range(20), "vault")
    add_people(client, range(20, 25), "lobby")
    limited = sign_in(client, "guard", "investigator", ["lobby"])

    for matches in (search(limited, probe(1, 2)), search(client, probe(1, 2), exclude_cameras=["vault"])):
        assert [match.camera_id for match in matches] == ["lobby"] * 5


def test_a_stored_crop_is_a_probe_with_all_its_streams(client):
    ids = add_people(client, range(40))
    [changed] = client.add([crop(99, image=encode(dressed(7, NEW_CLOTHES)))])

    assert search(client, Probe(crop_id=changed.id), group_by="visit")[0].crop_id == ids[7]


def test_a_crop_with_no_picture_is_found_by_appearance_but_is_no_probe_alone(client):
    add_people(client, range(20))
    model = client.health().model.id
    [bare] = client.add([crop(50, image=None, embedding=embedding(50))], model=model)

    matches = {
        match.crop_id: match
        for match in search(client, probe(1, 1), Probe(embedding=embedding(50)), model=model)
    }

    assert (matches[bare.id].rank <= 2, matches[bare.id].stream_scores.head) == (True, None)
    with pytest.raises(InvalidInput, match="needs a picture"):
        search(client, Probe(crop_id=bare.id))


def test_an_empty_gallery_and_one_of_a_single_crop_answer(client):
    assert search(client, probe(1, 2)) == []
    ids = add_people(client, [1])
    assert [match.crop_id for match in search(client, probe(1, 2))] == [ids[1]]


def test_time_counts_over_a_short_gap_and_not_over_a_long_one(client):
    add_people(client, range(40), "dock")
    walks = [
        (n, camera, START + 600 * n + gap)
        for n in range(60)
        for camera, gap in (("lobby", 0), ("dock", 55 + n % 10))
    ]
    client.fit_topology(
        sightings=[dict(person_id=n, camera_id=camera, timestamp=time) for n, camera, time in walks]
    )
    leaves, image = START + 5000, encode(dressed(70, 70))
    gaps = {"too soon": 3, "on time": 60, "next day": 86_400}
    client.add(
        [crop(0, "dock", image=image, timestamp=leaves + gap, external_id=name) for name, gap in gaps.items()]
    )

    reply = client.query(
        probe(70, NEW_CLOTHES, camera_id="lobby", timestamp=leaves), mode="long_term", top_k=3
    )

    assert [match.external_id for match in reply.matches] == ["on time", "next day", "too soon"]
    assert reply.matches[1].time_score == pytest.approx(0, abs=1e-3)
    assert reply.confident is None


def test_a_model_with_no_body_network_still_serves_the_mode(start, tmp_path):
    full = tiny_bundle()
    streams = {name: full.manifest.streams[name] for name in ("appearance", "head")}
    Bundle(full.manifest.model_copy(update={"streams": streams}), full.graphs).write(tmp_path / "model")
    client = start(long_term=True, model=str(tmp_path / "model"))
    ids = add_people(client, range(40))

    assert search(client, probe(3, NEW_CLOTHES))[0].crop_id == ids[3]
    with pytest.raises(InvalidInput, match="no body network"):
        search(client, probe(3, 3), fusion="paper")


def test_a_detector_places_the_head_and_each_crop_records_how(start, detector_folder):
    client = start(long_term=True, face_detector=str(detector_folder))
    facing = dressed(1, 1)
    facing.paste("red", (32, 16, 48, 32))

    added = client.add([crop(1, image=encode(facing)), crop(2, image=encode(dressed(2, 2).convert("L")))])

    assert [client.crop(one.id).head_source for one in added] == ["face", "proportion"]
    assert search(client, Probe(image=encode(facing)))[0].stream_scores.head > 0.99
