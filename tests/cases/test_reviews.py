import pytest
from tests.support.crops import START, add

from resight.domain.errors import InvalidInput, NotFound
from resight.store.cases import reviewed_crops


@pytest.fixture
def people(client, sign_in):
    return [sign_in(client, f"investigator {number}", "investigator") for number in (1, 2, 3)]


def statuses(case):
    return [sighting.status for sighting in case.sightings]


def test_a_reference_names_one_case(client):
    first, other, again = (client.open_case(reference) for reference in ("A/1", "A/2", " A/1 "))

    assert again.id == first.id
    assert [case.id for case in client.cases()] == [other.id, first.id]
    assert client.http.get("/cases", params={"limit": 1}).json()["next"] == other.id
    assert [case["id"] for case in client.http.get(f"/cases?before={other.id}").json()["cases"]] == [first.id]


@pytest.mark.parametrize(
    ("reviews", "status"),
    [
        ([(0, "confirmed")], "confirmed"),
        ([(0, "confirmed"), (0, "confirmed")], "confirmed"),
        ([(0, "confirmed"), (1, "confirmed")], "verified"),
        ([(0, "confirmed"), (1, "rejected")], "disputed"),
        ([(0, "confirmed"), (1, "rejected"), (2, "confirmed")], "disputed"),
        ([(0, "confirmed"), (1, "confirmed"), (2, "rejected")], "disputed"),
        ([(0, "confirmed"), (1, "confirmed"), (1, None)], "confirmed"),
        ([(0, "confirmed"), (0, "rejected")], "rejected"),
    ],
)
def test_only_two_different_keys_verify_a_sighting(client, people, reviews, status):
    case, crop_ids = client.open_case("A"), add(client, [1, 2])

    for person, verdict in reviews:
        people[person].review(case.id, crop_ids, verdict)

    assert statuses(client.case(case.id)) == [status]
    with client.server.resight.context.database.read() as connection:
        learnt = [crop.confirmed for crop in reviewed_crops(connection)]
    assert learnt == {"disputed": [], "rejected": [False, False]}.get(status, [True, True])


def test_a_verification_never_covers_a_crop_that_only_one_person_saw(client, people):
    case, crop_ids = client.open_case("A"), add(client, [1, 2, 3])
    people[0].review(case.id, crop_ids[:1], "confirmed")
    people[0].review(case.id, crop_ids[:2], "confirmed")

    case = people[1].review(case.id, crop_ids, "confirmed")

    assert [(seen.crop_ids, seen.status) for seen in case.sightings] == [
        (crop_ids[:2], "verified"),
        (crop_ids[2:], "confirmed"),
    ]


def test_sightings_come_in_order_of_time_and_keep_their_best_crop_first(client):
    case, late, early = client.open_case("A"), add(client, [9, 7, 8], "dock"), add(client, [1])
    client.review(case.id, late, "confirmed")

    first, second = client.review(case.id, early, "confirmed").sightings

    assert (first.camera_id, second.camera_id, second.crop_id) == ("lobby", "dock", late[0])
    assert (second.first_seen.timestamp(), second.last_seen.timestamp()) == (START + 7, START + 9)


def test_withdrawing_the_only_review_removes_the_sighting_from_that_case_alone(client):
    one, other, crop_ids = client.open_case("A"), client.open_case("B"), add(client, [1])
    for case in (one, other):
        client.review(case.id, crop_ids, "confirmed")

    assert client.review(one.id, crop_ids, None).sightings == []
    assert statuses(client.case(other.id)) == ["confirmed"]


def test_confirmed_journeys_become_travel_times(client):
    for person in range(3):
        case, start = client.open_case(f"Case {person}"), 1000 * person
        client.review(case.id, add(client, [start]), "confirmed")
        client.review(case.id, add(client, [start + 40], "dock"), "confirmed")
        client.review(case.id, add(client, [start + 300], "roof"), "rejected")

    routes = {(route.from_camera, route.to_camera): route for route in client.fit_topology().routes}

    assert routes["lobby", "dock"].samples_by_source["cases"] == 3
    assert routes["lobby", "dock"].typical_seconds == pytest.approx(40, rel=0.2)
    assert not any(route.samples_by_source.get("cases") for ends, route in routes.items() if "roof" in ends)


def test_a_bad_review_names_its_cause_and_stores_nothing(client):
    case, lobby, dock = client.open_case("A"), add(client, [1]), add(client, [2], "dock")

    with pytest.raises(InvalidInput, match="one camera"):
        client.review(case.id, lobby + dock, "confirmed")
    with pytest.raises(NotFound, match="no crop 5"):
        client.review(case.id, [*lobby, "5"], "confirmed")
    with pytest.raises(NotFound, match="no case 5"):
        client.review("5", lobby, "confirmed")
    assert client.case(case.id).sightings == []


def test_a_limited_key_neither_sees_nor_reviews_other_cameras(client, sign_in):
    guard = sign_in(client, "guard", "investigator", ["lobby"])
    case, lobby, dock = client.open_case("A"), add(client, [1]), add(client, [2], "dock")
    for crop_ids in (lobby, dock):
        client.review(case.id, crop_ids, "confirmed")

    assert list(guard.cases()) == []
    assert [seen.camera_id for seen in guard.open_case("A").sightings] == ["lobby"]
    with pytest.raises(NotFound):
        guard.review(case.id, dock, "rejected")
    assert statuses(guard.review(case.id, lobby, "confirmed")) == ["verified"]
    assert [listed.id for listed in guard.cases()] == [case.id]


def test_all_case_work_is_logged_under_the_case_where_one_is_required(start, sign_in):
    admin = start(require_case=True)
    investigator, crop_ids = sign_in(admin, "investigator 1", "investigator"), add(admin, [1])

    case = investigator.open_case("A")
    investigator.review(case.id, crop_ids, "confirmed")
    investigator.export_case(case.id)

    entries = list(admin.audit(case="A", actor="investigator 1"))
    assert [entry.action for entry in entries] == ["open_case", "view_case", "review", "export"]
    assert entries[2].details == {"verdict": "confirmed", "crop_ids": crop_ids}
    assert entries[3].details["crop_ids"] == crop_ids
