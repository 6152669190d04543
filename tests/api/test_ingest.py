from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from tests.support.crops import START, add, as_base64, crop, crop_json, embedding, picture

from resight.client import NewCrop, Probe
from resight.domain.errors import Conflict, InvalidInput


def test_a_crop_sent_as_a_form_is_stored_whole_and_found(client):
    add(client, range(5))
    fields = {
        "camera_id": "dock",
        "timestamp": "2026-06-02T09:30:00+01:00",
        "track_id": "17",
        "external_id": "a-1",
    }

    [added] = client.http.post("/gallery", files={"image": picture(9)}, data=fields).json()["crops"]

    stored = client.crop(added["id"])
    assert added["status"] == "created"
    assert (stored.camera_id, stored.track_id, stored.external_id) == ("dock", "17", "a-1")
    assert stored.timestamp == datetime(2026, 6, 2, 8, 30, tzinfo=UTC)
    assert client.image(stored.id) == picture(9)
    found = client.http.post("/query", files={"image": picture(9)}).json()
    assert found["matches"][0]["crop_id"] == stored.id


def test_a_retry_is_a_duplicate_with_the_first_id(client):
    first = client.add([crop(1), crop(2), crop(1)])
    again = client.add([crop(2), crop(3)])

    assert [added.status for added in first + again] == [
        "created",
        "created",
        "duplicate",
        "duplicate",
        "created",
    ]
    assert (first[2].id, again[0].id) == (first[0].id, first[1].id)
    assert client.page().total == 3


def test_racing_retries_store_one_crop(client):
    with ThreadPoolExecutor(8) as pool:
        replies = [added for [added] in pool.map(lambda _: client.add([crop(1)]), range(8))]

    assert [added.status for added in replies].count("created") == 1
    assert len({added.id for added in replies}) == 1


def test_the_same_picture_at_another_camera_or_time_is_new(client):
    replies = client.add([crop(1), crop(1, "dock"), crop(1, timestamp=START + 5)])

    assert [added.status for added in replies] == ["created"] * 3


def test_an_external_id_is_unique_for_each_camera(client):
    client.add([crop(1, external_id="a"), crop(2, "dock", external_id="a")])

    with pytest.raises(Conflict) as refusal:
        client.add([crop(3), crop(4, external_id="a"), crop(5, external_id="b"), crop(6, external_id="b")])

    assert [detail.index for detail in refusal.value.details] == [1, 3]
    assert client.page().total == 2


def test_every_bad_crop_is_listed_and_nothing_is_stored(client):
    crops = [
        crop_json(0),
        crop_json(1, image=as_base64(picture(1)[:-60])),
        {"image": as_base64(picture(2)), "timestamp": START},
        crop_json(3, timestamp="yesterday"),
        crop_json(4, colour="red"),
        crop_json(5, image="crop.jpg"),
        crop_json(6, timestamp=86_400),
        crop_json(7, timestamp="2099-01-01T00:00:00Z"),
        crop_json(8, timestamp="2026-06-01T10:00:00"),
        crop_json(9, camera_id="a\x00b"),
        crop_json(10, image=""),
        "not a crop",
    ]

    response = client.http.post("/gallery", json={"crops": crops})

    details = response.json()["error"]["details"]
    assert response.status_code == 422
    assert [detail["index"] for detail in details] == list(range(1, 12))
    causes = [
        "damaged",
        "required",
        "not a time",
        "Extra",
        "base64",
        "before 2000",
        "day ahead",
        "no UTC offset",
    ]
    assert all(cause in detail["message"] for cause, detail in zip(causes, details, strict=False))
    assert [detail["field"] for detail in details[:4]] == ["image", "camera_id", "timestamp", "colour"]
    assert client.page().total == 0


@pytest.mark.parametrize(
    ("body", "content_type", "cause"),
    [
        (b"{", "application/json", "Invalid JSON"),
        (b'{"crops": []}', "application/json", "at least 1"),
        (b'{"crops": [%s]}' % b",".join([b"{}"] * 1001), "application/json", "at most 1000"),
        (b'{"crops": []}', "application/x-www-form-urlencoded", "Content-Type"),
        (b"junk", "multipart/form-data", "boundary"),
    ],
    ids=["cut short", "empty", "too many", "curl's default type", "broken form"],
)
def test_a_malformed_body_is_refused_with_the_cause(client, body, content_type, cause):
    response = client.http.post("/gallery", content=body, headers={"content-type": content_type})

    assert response.is_client_error
    assert cause in response.json()["error"]["message"]


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("path", ["/gallery", "/keys"])
def test_an_oversized_body_is_refused_with_the_limit(start, chunked, path):
    client, body = start(max_body_bytes=5000), b" " * 6000

    response = client.http.post(
        path, content=iter([body]) if chunked else body, headers={"content-type": "application/json"}
    )

    assert (response.status_code, response.json()["error"]["code"]) == (413, "too_large")
    assert "5000 bytes" in response.json()["error"]["message"]


def test_every_spelling_of_a_time_and_a_camera_is_the_same_crop(start):
    client = start(timezone=ZoneInfo("Europe/Paris"))
    times = [
        START,
        START * 1000,
        f"{START}.0",
        "2026-05-28T20:26:40Z",
        "2026-05-28T22:26:40+02:00",
        "2026-05-28 22:26:40",
    ]
    crops = [crop_json(1, camera_id=[3, "3"][row % 2], timestamp=time) for row, time in enumerate(times)]

    replies = client.http.post("/gallery", json={"crops": crops}).json()["crops"]

    assert [added["status"] for added in replies] == ["created"] + ["duplicate"] * 5


@pytest.mark.parametrize(
    ("time", "cause"), [("2026-10-25T02:30:00", "happens twice"), ("2026-03-29T02:30:00", "does not exist")]
)
def test_an_hour_that_a_clock_change_makes_unclear_needs_an_offset(start, time, cause):
    client = start(timezone=ZoneInfo("Europe/Paris"))

    with pytest.raises(InvalidInput, match=cause):
        client.add([crop(1, timestamp=time)])

    summer, winter = (
        client.crop(client.add([crop(1, timestamp=time + offset)])[0].id) for offset in ("+02:00", "+01:00")
    )
    assert (winter.timestamp - summer.timestamp).total_seconds() == 3600


def test_external_embeddings_are_served_without_a_network(start):
    client = start(model="external-256")
    crops = [NewCrop(embedding=embedding(n, 256), camera_id="a", timestamp=START + n) for n in range(9)]
    added = client.add([*crops, crop(9, embedding=embedding(9, 256))], model="external-256")

    [match] = client.query(
        Probe(embedding=[7 * x for x in embedding(4, 256)]), model="external-256", top_k=1
    ).matches

    assert client.health().model.model_dump() == {"id": "external-256", "dimension": 256}
    assert (match.crop_id, match.visual_score) == (added[4].id, pytest.approx(1, abs=1e-3))
    assert client.image(added[9].id) == picture(9)
    with pytest.raises(InvalidInput, match="Send an embedding"):
        client.add([crop(1)])


@pytest.mark.parametrize(
    ("model", "dimension", "cause"), [(None, 32, "missing"), ("other", 32, "'other'"), (..., 31, "31 values")]
)
def test_embeddings_of_another_model_are_refused(client, model, dimension, cause):
    with pytest.raises(InvalidInput, match=cause):
        client.add(
            [crop(1, embedding=embedding(1, dimension))],
            model=client.health().model.id if model is ... else model,
        )


def test_one_picture_with_several_peoples_embeddings_is_several_crops(client):
    model, people = client.health().model.id, [crop(1, embedding=embedding(n)) for n in range(3)]
    wobbled = crop(1, embedding=[value + 0.001 for value in embedding(2)])

    first = client.add(people[:2], model=model) + client.add(people[2:], model=model)
    again = client.add([wobbled, *reversed(people)], model=model)

    assert [added.status for added in first] == ["created"] * 3
    assert [(added.status, added.id) for added in again] == [("duplicate", first[n].id) for n in (2, 2, 1, 0)]
    client.delete(first[1].id)
    assert [added.status for added in client.add(people, model=model)] == ["duplicate", "erased", "duplicate"]
