from collections import Counter
from datetime import timedelta

import pytest
from tests.support import walks
from tests.support.crops import START, add, crop, embedding, picture

from resight.domain.errors import Forbidden
from resight.domain.times import now
from resight.gallery import footage as reading
from resight.schemas.learning import NewReport
from resight.sources.footage import travel_times_of


def test_footage_is_the_latest_crops_with_images_and_their_visits(client):
    ids = walks.ingest(client, walks.walks(range(80)))
    client.add(
        [crop(1, image=None, embedding=embedding(1), timestamp=walks.START + 1500)],
        model=client.health().model.id,
    )

    footage = client.footage(limit=300)

    latest = [found.id for found in client.crops(order="newest") if found.media_type][:300]
    assert [each.id for each in footage.crops] == latest[::-1]
    assert Counter(Counter(each.visit for each in footage.crops).values()).most_common(1)[0][0] == 2
    assert len(travel_times_of(footage).cameras) == 3
    assert (client.traffic(ids[-1]).crops, client.traffic(footage.last_crop_id).crops) == (1, 0)


def test_somebody_who_stands_still_takes_few_places(client, monkeypatch):
    monkeypatch.setattr(reading, "_CROPS_A_READ", 150)
    earlier = add(client, range(20))
    client.add([crop(99, timestamp=START + 100 + second, track_id="1") for second in range(300)])

    listed = [each.id for each in client.footage(limit=36).crops]

    assert listed[:20] == earlier


def test_reviewed_sightings_come_too_however_old_they_are(client):
    ids = add(client, range(100))
    case = client.open_case("old").id
    client.review(case, [ids[0]], "confirmed")
    client.review(case, [ids[5]], "rejected")
    client.review(case, [ids[99]], "confirmed")

    footage = client.footage(limit=40, training=True)

    crop_of = {each.visit: each.id for each in footage.crops}
    verdicts = {crop_of[review.visit]: review.confirmed for review in footage.reviews}
    assert verdicts == {ids[0]: True, ids[5]: False, ids[99]: True}
    assert len(footage.crops) <= 40
    assert client.footage(limit=40).crops[0].id == ids[60]


def test_crops_that_are_about_to_expire_are_not_given_to_train_on(start):
    client = start(retention_days=30)
    ages = [timedelta(days=29.5), timedelta(days=28)]
    _, lasting = client.add([crop(number, timestamp=now() - age) for number, age in enumerate(ages)])

    assert [each.id for each in client.footage(limit=10, training=True).crops] == [lasting.id]
    assert len(client.footage(limit=10).crops) == 2


def test_a_key_that_is_limited_to_cameras_gets_nothing_of_the_others(client, sign_in):
    ids = walks.ingest(client, walks.walks(range(80)))
    client.review(client.open_case("theirs").id, [ids[0]], "confirmed")
    limited = sign_in(client, "guard", "investigator", ["camera 0"])

    footage = limited.footage(limit=1000, training=True)

    assert {each.id for each in footage.crops} == {*ids[0::6], *ids[1::6]}
    assert (footage.reviews, footage.travel_times) == ([], None)
    assert list(limited.images(ids[1:3])) == [walks.picture(0, 0, 1), None]


def test_images_come_in_order_in_as_many_replies_as_it_takes_and_all_are_audited(client, monkeypatch):
    monkeypatch.setattr(reading, "_MOST_IMAGE_BYTES", 1)
    ids = add(client, range(20))
    client.delete(ids[3])

    images = list(client.images(ids, case="fitting"))

    assert images == [None if number == 3 else picture(number) for number in range(20)]
    entries = [entry.details["crop_ids"] for entry in client.audit(action="view_image", case="fitting")]
    assert [len(entry) for entry in entries] == [7, 8, 4]


def test_a_site_that_requires_a_case_requires_one_for_footage(start):
    client = start(require_case=True)

    with pytest.raises(Forbidden):
        client.footage(limit=1)
    with pytest.raises(Forbidden):
        list(client.images(["1"]))


def test_a_worker_that_falls_silent_is_overdue_and_its_rounds_outlast_a_restart(serving, clock):
    with serving() as client:
        assert client.learning_status().latest is None
        for message in ("One.", "Two."):
            report = NewReport(round=1, state="training", message=message, next_within_seconds=60)
            assert not client.report_learning(report).overdue
    clock.wait(minutes=2)

    with serving() as client:
        status = client.learning_status()
        assert (status.overdue, [each.message for each in status.rounds]) == (True, ["Two."])
        assert len(list(client.audit(action="learn"))) == 1
