import hashlib
import json
import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from unittest.mock import ANY

import pytest
from sqlalchemy import exc
from tests.support.crops import START, add, as_base64, crop, crop_json, embedding, picture

from resight.client import Probe
from resight.domain.errors import ResightError
from resight.domain.logs import JsonFormatter
from resight.store.database import Database, database_url


@pytest.fixture
def run_sql(make_settings):
    def run(statement):
        with (
            closing(Database(database_url(make_settings(), "audit"), "audit")) as log,
            log.write() as connection,
        ):
            connection.exec_driver_sql(statement)

    return run


def test_a_search_is_recorded_with_who_what_and_the_answer(client, sign_in):
    add(client, range(3))

    reply = sign_in(client, "desk 1", "investigator").query(Probe(image=picture(1)), case="theft")

    [entry] = client.audit(action="search")
    assert (entry.actor, entry.case) == ("desk 1", "theft")
    assert entry.details["query_id"] == reply.query_id
    assert entry.details["crop_ids"] == [match.crop_id for match in reply.matches]
    assert entry.details["model"] == client.health().model.id
    assert "topology_version" in entry.details
    assert hashlib.sha256(picture(1)).hexdigest() in json.dumps(entry.details["probes"])


def test_a_search_by_visit_records_every_crop_that_it_names(client):
    added = client.add([crop(1, timestamp=START + second, track_id=7) for second in range(3)])

    [match] = client.query(Probe(image=picture(1)), group_by="visit").matches

    [entry] = client.audit(action="search")
    assert entry.details["crop_ids"] == match.visit.crop_ids == [one.id for one in added]


def test_views_erasures_holds_and_key_changes_are_recorded(client):
    [crop_id] = add(client, [1])
    client.image(crop_id)
    client.release(client.hold(crop_ids=[crop_id]).id)
    receipt = client.delete(crop_id)
    client.revoke_key(client.create_key("gate", "ingest").name)

    entries = list(client.audit(limit=2, actor="admin"))

    actions = ["view_image", "place_hold", "release_hold", "erase", "create_key", "revoke_key"]
    assert [entry.action for entry in entries] == actions
    assert entries[3].details == {"receipt": receipt.id, "crop_ids": [crop_id], "marks": [ANY]}


def test_the_chain_holds_under_concurrent_searches(client):
    add(client, range(3))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: client.query(Probe(image=picture(n))), range(40)))

    check = client.verify_audit()

    assert check.intact
    assert check.head == list(client.audit())[check.entries - 1].hash
    assert len(list(client.audit(action="search"))) == 40


@pytest.mark.parametrize(
    "tamper", ["UPDATE audit SET actor = 'other' WHERE number = 2", "DELETE FROM audit WHERE number = 2"]
)
def test_tampering_is_refused_and_if_forced_is_noticed(client, run_sql, database_url, tamper):
    for _ in range(3):
        client.page()
    with pytest.raises(exc.DBAPIError, match="append-only"):
        run_sql(tamper)

    run_sql("DROP TRIGGER append_only ON audit" if database_url else f"DROP TRIGGER audit_no_{tamper[:6]}")
    run_sql(tamper)

    check = client.verify_audit()
    assert (check.intact, check.entries) == (False, 1)


def test_what_cannot_be_logged_is_not_done(client, run_sql):
    [crop_id] = add(client, [1])
    run_sql("ALTER TABLE audit RENAME TO elsewhere")

    for act in (
        lambda: client.query(Probe(image=picture(1))),
        lambda: client.image(crop_id),
        lambda: client.delete(crop_id),
    ):
        with pytest.raises(ResightError) as refusal:
            act()
        assert refusal.value.status >= 500

    run_sql("ALTER TABLE elsewhere RENAME TO audit")
    assert client.image(crop_id) == picture(1)


def test_neither_log_holds_pixels_or_vectors(client, caplog):
    caplog.set_level(logging.DEBUG, "resight")
    caplog.handler.setFormatter(JsonFormatter())
    vector, model = embedding(1), client.health().model.id
    client.http.post(
        "/gallery", json={"crops": [crop_json(1), crop_json(2, embedding=vector)], "model": model}
    )
    refused = client.http.post("/gallery", json={"crops": [crop_json(1, embedding=vector, timestamp=None)]})
    client.query(Probe(image=picture(1)), Probe(embedding=vector), model=model)

    written = client.http.get("/audit").text + caplog.text + refused.text

    assert as_base64(picture(1))[60:90] not in written
    assert "PNG" not in written
    assert f"{vector[0]:.10f}"[:7] not in written
    lines = [json.loads(line) for line in caplog.text.splitlines()]
    [line] = [line for line in lines if line.get("request_id") == refused.headers["x-request-id"]]
    assert (line["route"], line["status"], line["key"]) == ("POST /gallery", 422, "admin")
