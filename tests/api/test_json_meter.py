import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.support.crops import START, embedding

from resight.api import lanes
from resight.api.gate import MAX_SIGHTINGS
from resight.api.json_meter import JsonMeter
from resight.client import NewCrop
from resight.domain.errors import InvalidInput
from resight.schemas.topology import NewFit

TEXT = st.text('"\\[{:,a\n')
TREES = st.recursive(TEXT | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner))


def without_text(tree):
    if isinstance(tree, dict):
        return {str(number): without_text(value) for number, value in enumerate(tree.values())}
    return [without_text(item) for item in tree] if isinstance(tree, list) else 0


def measured(body, step):
    meter = JsonMeter()
    for at in range(0, len(body), step):
        meter.feed(body[at : at + step])
    return meter.parsed_bytes


@given(TREES, st.integers(1, 20))
def test_what_is_in_a_text_and_where_chunks_end_change_nothing(tree, step):
    plain = json.dumps(without_text(tree)).encode()

    assert measured(json.dumps(tree).encode(), step) == measured(plain, len(plain))


def test_utf_16_cannot_pass_lists_off_as_text():
    body = json.dumps(["\u2200", *[[0]] * 30_000], ensure_ascii=False).encode("utf-16")

    with pytest.raises(InvalidInput, match="objects, lists and fields"):
        measured(body, 4096)


def test_the_most_sightings_that_a_fit_takes_pass():
    assert NewFit.model_json_schema()["properties"]["sightings"]["anyOf"][0]["maxItems"] == MAX_SIGHTINGS
    sighting = {"person_id": "a", "camera_id": "b", "timestamp": "2027-01-02T09:30:00+01:00"}
    meter = JsonMeter(rows=MAX_SIGHTINGS)

    meter.feed(json.dumps({"sightings": [sighting] * MAX_SIGHTINGS}).encode())

    assert meter.parsed_bytes > lanes.MAX_PARSED_BYTES


def test_a_fit_may_have_more_rows_than_other_routes(client):
    sightings = [{"person_id": n // 2, "camera_id": n % 2, "timestamp": START + 30 * n} for n in range(8000)]

    assert client.http.post("/topology/fit", json={"sightings": sightings}).status_code == 200


def test_the_largest_batch_of_embeddings_is_stored_whatever_its_names_hold(start):
    client, name = start(model="external-2048"), '[{":,\\' * 30
    crops = [
        NewCrop(
            embedding=embedding(n, 2048),
            camera_id=name,
            timestamp=START,
            track_id=name,
            external_id=f"{name}{n}",
        )
        for n in range(1000)
    ]

    assert {added.status for added in client.add(crops, model="external-2048")} == {"created"}
