from random import Random

import numpy as np
import pytest
from tests.support.crops import START
from tests.support.site import ids_of, look, probe, sighting, store, view

from resight.client import Probe
from resight.domain.errors import NotFound


def stay(person, camera, start, count, track=lambda _: 7, interval=0.2):
    return [
        sighting(view(person, shot, 0.3), camera, start + shot * interval, track_id=track(shot))
        for shot in range(count)
    ]


def test_many_frames_of_one_track_are_one_row_and_the_page_still_fills(empty):
    frames = stay(1, "lobby", 0, 200, interval=2.5)
    Random(0).shuffle(shuffled := list(range(200)))
    ids = dict(zip(shuffled, store(empty, *(frames[shot] for shot in shuffled)), strict=True))
    store(empty, *(sighting(view(person), "lobby", 5 * person, track_id=person) for person in range(10, 40)))

    matches = empty.query(probe(view(1)), group_by="visit", top_k=10).matches

    visit = matches[0].visit
    assert (visit.crop_ids, visit.complete) == ([ids[shot] for shot in range(200)], True)
    assert (visit.first_seen.timestamp(), visit.last_seen.timestamp()) == (START, START + 497.5)
    assert [match.visit.crop_ids for match in matches[1:]] == [[match.crop_id] for match in matches[1:]]
    assert [match.rank for match in matches] == list(range(1, 11))


TRACKERS = {
    "one track": lambda _: 7,
    "no ids": lambda _: None,
    "many breaks": lambda shot: 1000 + shot // 150,
}


@pytest.mark.parametrize("busy", [False, True], ids=["alone", "among passers-by"])
@pytest.mark.parametrize("track", TRACKERS.values(), ids=TRACKERS)
def test_somebody_who_stays_in_view_is_one_visit_that_hides_no_other(fitted, track, busy):
    long_stay = store(fitted, *stay(900, 1, 0, 6000, track, interval=0.5))
    others = store(
        fitted,
        *(sighting(view(900, 1, 0.5), *place) for place in ((2, 3060), (3, 9000), (1, 3300), (1, -200))),
    )
    if busy:
        store(
            fitted,
            *(
                sighting(view(2000 + n), 1, 4 * n - 400, track_id=track(0) and n)
                for n in range(1000)
                if track(0) or view(2000 + n) @ look(900) < 0.35
            ),
        )
    asked = probe(view(900, 0, 0.1))

    stayed, *rest = fitted.query(asked, group_by="visit", top_k=5).matches

    assert {match.crop_id for match in rest} == set(others) <= set(ids_of(fitted.query(asked)))
    seen = stayed.visit.first_seen.timestamp() - START, stayed.visit.last_seen.timestamp() - START
    assert seen == pytest.approx((0, 2999.5), abs=0 if track(0) == 7 or not busy else 1)
    assert not stayed.visit.complete
    assert set(stayed.visit.crop_ids) < set(long_stay)
    assert 20 < len(stayed.visit.crop_ids) <= 200
    assert max(len(entry.details["crop_ids"]) for entry in fitted.audit(action="search")) <= 204
    assert fitted.visit(stayed.crop_id).crop_ids == long_stay


def test_a_long_stay_ends_where_another_person_takes_over_its_id(empty):
    first = store(empty, *stay(1, "lobby", 0, 2000))
    second = store(empty, *stay(2, "lobby", 400, 2000))

    assert [empty.visit(ids[1000]).crop_ids for ids in (first, second)] == [first, second]


def test_a_look_alike_who_stays_does_not_hide_the_person_passing_behind(empty):
    store(empty, *stay(1, "lobby", 0, 2000))
    [passing] = store(empty, sighting(view(1, 5000, 0.8), "lobby", 200, track_id=8))

    assert passing in ids_of(empty.query(probe(view(1, 0, 0.1))))
    assert passing in ids_of(empty.query(probe(view(1, 0, 0.1)), group_by="visit"))


@pytest.mark.parametrize("track", TRACKERS.values(), ids=TRACKERS)
def test_everybody_who_passes_during_a_long_stay_is_listed(empty, track):
    store(empty, *stay(1, "lobby", 0, 3000, track))
    passing = store(empty, *(sighting(view(10 + n), "lobby", 13 * n, track_id=n + 10) for n in range(40)))

    found = ids_of(empty.query(probe(view(1)), group_by="visit", top_k=100))

    assert sorted(found[1:]) == passing


@pytest.mark.parametrize("track", TRACKERS.values(), ids=TRACKERS)
def test_a_long_stay_whose_look_drifts_is_the_same_visit_from_any_of_its_crops(empty, track):
    angles = np.linspace(0, np.pi / 2, 2000)
    looks = [
        np.cos(angle) * view(1, shot, 0.2) + np.sin(angle) * look(2) for shot, angle in enumerate(angles)
    ]
    ids = store(
        empty, *(sighting(v, "lobby", shot / 10, track_id=track(shot)) for shot, v in enumerate(looks))
    )

    assert [empty.visit(ids[place]).crop_ids == ids for place in (0, 1000, -1)] == [True] * 3
    assert len(empty.query(probe(view(1)), group_by="visit").matches) == 1


def test_the_plain_cosine_lists_every_crop_of_a_long_stay(empty):
    store(empty, *stay(1, "lobby", 0, 600))

    assert len(empty.query(probe(view(1)), metric="visual", rerank=False, top_k=500).matches) == 500


def test_a_sparse_track_is_followed_for_hours(empty):
    ids = store(empty, *stay(1, "lobby", 0, 100, interval=120))

    [match] = empty.query(probe(view(1)), group_by="visit").matches

    assert match.visit.crop_ids == ids


def test_a_visit_is_shown_only_to_a_key_that_covers_its_camera_and_is_audited(empty, sign_in):
    ids = store(empty, *stay(1, "lobby", 0, 3))

    with pytest.raises(NotFound):
        sign_in(empty, "desk", "investigator", ["dock"]).visit(ids[0])

    assert empty.visit(ids[1], case="theft").crop_ids == ids
    assert [entry.details["crop_ids"] for entry in empty.audit(case="theft")] == [ids]


def test_a_visit_is_listed_whole_but_without_the_probe(empty):
    ids = store(empty, *(sighting(view(1, shot, 0.3), "lobby", 10 * shot) for shot in range(6)))

    [match] = empty.query(Probe(crop_id=ids[0]), group_by="visit", since=START + 45).matches

    assert (match.crop_id, match.visit.crop_ids) == (ids[5], ids[1:])


def test_a_reused_track_id_gives_separate_visits(empty):
    store(
        empty, *(sighting(view(1, seconds), "lobby", seconds, track_id=1) for seconds in (0, 1, 3600, 3601))
    )

    matches = empty.query(probe(view(1)), group_by="visit", order="newest").matches

    assert [match.visit.first_seen.timestamp() - START for match in matches] == [3600, 0]
