"""No wrong clock destroys crops, and retention still does its job."""

import time
from datetime import timedelta

import pytest
from tests.support.clock import a_minute_passes
from tests.support.crops import START, add, crop

from resight.client import Uploader, UploadFailed, transport
from resight.domain.errors import InvalidInput
from resight.domain.times import now

YEAR_2000 = 946_684_800


def ids_after_a_minute(client):
    a_minute_passes(client)
    return [found.id for found in client.crops()]


def test_a_start_with_the_clock_a_year_ahead_deletes_nothing(clock, serving):
    with serving(retention_days=30) as client:
        ids = add(client, [1, 2])
        a_minute_passes(client)

    clock.be_wrong_by(days=365)
    with serving(retention_days=30) as client:
        ids += add(client, [3])
        a_minute_passes(client)
        clock.wait(days=29)
        assert ids_after_a_minute(client) == ids
        assert (told := client.clock()).now - told.trusted > timedelta(days=364)

    clock.be_wrong_by(days=0)
    with serving(retention_days=30) as client:
        assert ids_after_a_minute(client) == ids
        clock.wait(days=2)
        assert ids_after_a_minute(client) == []


def test_after_a_long_stop_retention_catches_up_when_an_admin_confirms_the_time(clock, serving):
    with serving(retention_days=30) as client:
        ids = add(client, [1])
        a_minute_passes(client)

    clock.wait(days=40)
    with serving(retention_days=30) as client:
        assert ids_after_a_minute(client) == ids
        told = client.confirm_clock()
        assert told.now - told.trusted < timedelta(seconds=60)
        assert ids_after_a_minute(client) == []
        assert len(list(client.audit(action="confirm_clock"))) == 1


def test_a_server_that_is_off_every_night_still_expires_crops(clock, serving):
    counts = []
    for day in range(9):
        with serving(retention_days=1) as client:
            client.add([crop(day, timestamp=clock.true_time)])
            a_minute_passes(client)
            clock.wait(hours=12)
            counts.append(len(ids_after_a_minute(client)))
        clock.wait(hours=12)

    assert max(counts) <= 3


@pytest.mark.parametrize("retention_at_first", [30, None])
def test_a_camera_that_reset_to_2000_keeps_its_crops_for_the_whole_period(clock, serving, retention_at_first):
    with serving(retention_days=retention_at_first) as client:
        [added] = client.add([crop(1, timestamp=YEAR_2000 + 60)])

    with serving(retention_days=30) as client:
        clock.wait(days=29)
        assert ids_after_a_minute(client) == [added.id]
        clock.wait(days=2)
        assert ids_after_a_minute(client) == []


def test_crops_taken_while_the_whole_machine_was_years_behind_outlive_its_correction(clock, start):
    client = start(retention_days=30)
    a_minute_passes(client)
    clock.be_wrong_by(days=-2000)
    a_minute_passes(client)
    [added] = client.add([crop(1, timestamp=now())])

    clock.be_wrong_by(days=0)

    assert ids_after_a_minute(client) == [added.id]


def test_a_correction_ends_when_its_camera_is_put_right(clock, client):
    client.add([crop(1, timestamp=YEAR_2000 + 60)])
    client.correct_clock("lobby", START - YEAR_2000)
    client.add([crop(2, timestamp=YEAR_2000 + 120)])

    client.add([crop(3, timestamp=START + 180)])
    client.add([crop(4, timestamp=YEAR_2000 + 150)])

    assert [found.timestamp.timestamp() - START for found in client.crops()] == [60, 120, 150, 180]
    assert client.topology().clock_corrections[0].until.timestamp() == pytest.approx(START + 180, abs=0.001)
    assert len(list(client.audit(action="end_clock_correction"))) == 1


def test_a_slow_cameras_correction_stays_while_it_is_slow(clock, client):
    add(client, [1])
    client.correct_clock("lobby", 3000)

    [added] = client.add([crop(2, timestamp=clock.true_time - 3000 + 700)])

    assert client.crop(added.id).timestamp.timestamp() == pytest.approx(clock.true_time + 700, abs=60)


def test_a_server_whose_clock_fell_behind_still_takes_crops(clock, client):
    a_minute_passes(client)
    clock.be_wrong_by(days=-2)

    assert client.add([crop(1, timestamp=clock.true_time)])[0].status == "created"
    with pytest.raises(InvalidInput, match="server's clock"):
        client.add([crop(2, timestamp=clock.true_time + 2 * 86_400)])


def test_the_uploader_keeps_crops_that_a_server_with_a_slow_clock_refuses(client, monkeypatch):
    monkeypatch.setattr(transport, "now", lambda: now() + timedelta(days=2))
    sent = crop(1, timestamp=time.time() + 2 * 86_400)

    with (
        pytest.raises(UploadFailed, match="48 hours behind") as failed,
        Uploader(client, patience_seconds=0) as uploader,
    ):
        uploader.put(sent)

    assert failed.value.unsent == [sent]
