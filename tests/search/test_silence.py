import pytest
from tests.support.crops import START
from tests.support.site import probe, sighting, store, view

HOUR, DAY = 3600, 86_400


def record(client, camera, *spans):
    store(client, *(sighting(view(1), camera, at) for start, end in spans for at in range(start, end, 300)))


def test_a_camera_that_stopped_is_named_if_it_was_searched(empty, sign_in):
    record(empty, "lobby", (0, 6 * HOUR))
    record(empty, "dock", (0, 3 * HOUR))
    store(empty, sighting(view(1), "cellar", 0))
    during, before = probe(view(1), "lobby", 3 * HOUR + 900), probe(view(1), "lobby", 2 * HOUR)

    assert empty.query(during).silent_cameras == ["dock"]
    assert empty.query(probe(view(1)), since=START + 2 * HOUR, until=START + 4 * HOUR).silent_cameras == [
        "dock"
    ]
    assert empty.query(before).silent_cameras == []
    assert empty.query(during, exclude_cameras=["dock"]).silent_cameras == []
    assert sign_in(empty, "desk", "investigator", ["lobby"]).query(during).silent_cameras == []


def test_a_searched_camera_that_never_sent_a_crop_is_named(empty):
    store(empty, sighting(view(1), "lobby", 0))

    assert empty.query(probe(view(1)), cameras=["lobby", "Lobby"]).silent_cameras == ["Lobby"]
    assert empty.query(probe(view(1)), cameras=["dock"], exclude_cameras=["dock"]).silent_cameras == []


def test_closing_time_is_not_an_outage_but_a_missed_day_is(empty):
    record(empty, "shop", *((day * DAY, day * DAY + 3 * HOUR) for day in range(4)))

    assert empty.query(probe(view(1), "shop", 3 * DAY + 3 * HOUR + 900)).silent_cameras == []
    assert empty.query(probe(view(1), "shop", 4 * DAY + HOUR)).silent_cameras == ["shop"]


@pytest.mark.parametrize("days_alive", [1, 3, 10])
@pytest.mark.parametrize("days_dead", [1, 4, 9, 60])
def test_a_dead_camera_is_named_however_long_ago_it_died(empty, days_alive, days_dead):
    record(empty, "dock", *((day * DAY, day * DAY + 3 * HOUR) for day in range(days_alive)))

    asked = probe(view(1), "lobby", (days_alive - 1 + days_dead) * DAY + HOUR)

    assert empty.query(asked).silent_cameras == ["dock"]


def test_a_weekend_is_not_an_outage(empty):
    record(empty, "office", *((day * DAY, day * DAY + 3 * HOUR) for day in range(12) if day % 7 < 5))

    silent = [empty.query(probe(view(1), "office", day * DAY + HOUR)).silent_cameras for day in (12, 13, 14)]

    assert silent == [[], [], ["office"]]


def test_a_dead_camera_is_named_whatever_times_the_search_has(empty):
    record(empty, "lobby", (0, 3 * DAY))
    record(empty, "dock", (0, 3 * DAY - 2 * HOUR))
    early, late = (probe(view(1), "lobby", seconds) for seconds in (HOUR, 3 * DAY - HOUR))

    replies = (
        empty.query(probe(view(1))),
        empty.query(early, late),
        empty.query(early, since=START, until=START + 3 * DAY),
    )

    assert [reply.silent_cameras for reply in replies] == [["dock"]] * 3
