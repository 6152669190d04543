from datetime import datetime

import pytest
from tests.support.crops import START, add, crop, survivors

from resight.client import Probe
from resight.domain.errors import InvalidInput, NotFound


def test_a_hold_follows_its_case_whoever_adds_to_it(client, sign_in):
    guard, colleague = (
        sign_in(client, "guard", "investigator", ["lobby"]),
        sign_in(client, "other", "investigator"),
    )
    case, lobby, dock = client.open_case("A"), add(client, range(4)), add(client, range(4, 8), "dock")
    colleague.review(case.id, dock[:1], "confirmed")
    colleague.review(case.id, dock[3:], "rejected")
    guard.review(case.id, lobby[:1], "confirmed")

    hold = guard.hold(case_id=case.id)
    colleague.review(case.id, dock[1:2], "confirmed")
    guard.query(Probe(crop_id=lobby[1]), case="A")
    colleague.review(client.open_case("B").id, lobby[2:], "confirmed")

    assert (hold.crops, hold.case, hold.case_id, hold.crop_ids) == (1, "A", case.id, None)
    assert [seen.crops for each in (guard, client) for seen in each.holds()] == [2, 4]
    assert survivors(client) == [*lobby[:2], *dock[:2]]
    client.release(hold.id)
    assert survivors(client) == []


def test_a_reviewer_cannot_free_a_held_sighting(client):
    case, ids = client.open_case("A"), add(client, [1])
    client.hold(case_id=case.id)

    for verdict in ("confirmed", "rejected", None):
        client.review(case.id, ids, verdict)

    assert survivors(client) == ids


def test_a_hold_on_a_case_needs_no_other_reference_and_takes_no_other(start):
    client = start(require_case=True)
    case = client.open_case("A")

    assert client.hold(case_id=case.id).case == "A"
    with pytest.raises(InvalidInput, match="another reference"):
        client.hold(case_id=case.id, case="B")
    with pytest.raises(InvalidInput, match="whole case"):
        client.hold(case_id=case.id, cameras=["lobby"])
    with pytest.raises(NotFound):
        client.hold(case_id="1")


def test_a_camera_that_never_sent_a_crop_is_refused(client):
    add(client, [1])
    client.fit_topology(
        travel_times=[{"from_camera": "lobby", "to_camera": "roof", "min_seconds": 1, "max_seconds": 9}]
    )

    with pytest.raises(InvalidInput, match="Did you mean 'lobby'"):
        client.hold(cameras=["Lobby"])
    with pytest.raises(InvalidInput, match="never sent a crop"):
        client.hold(cameras=["lobby", "roof"])
    assert client.holds() == []


def test_a_hold_counts_crops_by_either_of_their_times(client):
    add(client, range(0, 50, 10)), add(client, [20], "dock")
    client.correct_clock("lobby", 10)

    hold = client.hold(cameras=["lobby"], since=START + 20, until=START + 30)

    assert hold.crops == len(survivors(client)) == 3


@pytest.mark.parametrize(
    ("zone", "day", "first", "last"),
    [
        ("Europe/Paris", "2025-12-05", "2025-12-05T00:00+01:00", "2025-12-05T23:59:59.999+01:00"),
        (None, "2025-12-05Z", "2025-12-05T00:00Z", "2025-12-05T23:59:59.999Z"),
        ("UTC", "2025-12-05-03:00", "2025-12-05T00:00-03:00", "2025-12-05T23:59:59.999-03:00"),
        ("America/Santiago", "2025-09-07", "2025-09-07T01:00-03:00", "2025-09-07T23:59:59.999-03:00"),
        ("America/Santiago", "2025-04-05", "2025-04-05T00:00-03:00", "2025-04-05T23:59:59.999-04:00"),
    ],
    ids=["zone", "UTC", "offset", "no midnight", "25 hours"],
)
def test_a_date_means_the_whole_day_everywhere(start, zone, day, first, last):
    client = start(timezone=zone)
    first, last = (datetime.fromisoformat(text).timestamp() for text in (first, last))
    added = client.add(
        [crop(n, timestamp=time) for n, time in enumerate([first - 0.01, first, last, last + 0.01])]
    )
    inside, dates = [each.id for each in added[1:3]], {"since": day, "until": day}

    assert [found.id for found in client.crops(**dates)] == inside
    assert (
        sorted(match.crop_id for match in client.query(Probe(crop_id=added[0].id), **dates).matches) == inside
    )
    assert client.erase(**dates, preview=True).erased == 2
    assert client.hold(**dates).crops == 2
    assert survivors(client) == inside


@pytest.mark.parametrize("day", ["2025-12-05", "2025-02-30Z", "9999-12-31Z"])
def test_a_date_that_means_no_one_day_is_refused(client, day):
    with pytest.raises(InvalidInput, match="until"):
        client.hold(until=day)
