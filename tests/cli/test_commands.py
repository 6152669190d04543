import json
import os
import signal
import socket
import subprocess
import sys

import pytest
from PIL import Image
from tests.support.crops import START, add, crop, crop_json, drawing, embedding, eventually, picture
from tests.support.models import tiny_bundle
from tests.support.postgres import free_port

from resight.client import Client


def test_query_prints_matches_as_a_table_or_as_json(client, run, monkeypatch, tmp_path):
    monkeypatch.setenv("RESIGHT_URL", client.url)
    [crop_id] = add(client, [1], "[red]lobby")
    (probe := tmp_path / "probe.png").write_bytes(picture(1))

    _, table = run("query", probe)
    _, reply = run("query", probe, "--camera", "dock", "--time", START, "--json")

    assert crop_id in table and "[red]lobby" in table
    assert json.loads(reply)["matches"][0]["crop_id"] == crop_id
    status, message = run("query", probe, "--camera", "dock", "--time", "noon")
    assert (status, "not a time" in message) == (1, True)


def test_query_asks_what_the_api_can(client, run, monkeypatch, tmp_path):
    monkeypatch.setenv("RESIGHT_URL", client.url)
    places = ("lobby", 0), ("lobby", 2), ("dock", 60), ("dock", 4000), ("yard", 120)
    ids = [added.id for added in client.add([crop(3, camera, timestamp=START + at) for camera, at in places])]
    add(client, range(10, 15), "yard")
    frame = Image.new("RGB", (200, 100), "grey")
    frame.paste(drawing(3), (100, 20))
    frame.save(probe := tmp_path / "frame.png")

    def found(*options):
        reply = json.loads(run("query", probe, "--box", "100,20,132,84", "--json", *options)[1])
        return [match["crop_id"] for match in reply["matches"] if match["visual_score"] > 0.999]

    assert sorted(found()) == ids
    assert len(found("--visits")) == 4
    assert sorted(found("--exclude-camera", "lobby", "--exclude-camera", "yard")) == ids[2:4]
    assert found("--only-camera", "dock", "--newest") == [ids[3], ids[2]]
    assert sorted(found("--since", START + 30, "--until", START + 200)) == [ids[2], ids[4]]
    table = run("query", probe, "--visits", "--camera", "lobby", "--time", START)[1]
    assert "Last seen" in table and "about 30 more people" in table
    assert "four numbers" in run("query", probe, "--box", "1,2,3")[1]


def test_mistakes_in_set_up_are_one_clear_line(run, monkeypatch, tmp_path):
    (probe := tmp_path / "probe.png").write_bytes(picture(1))

    assert "resight serve" in run("query", probe)[1]
    assert "holds no gallery" in run("keys", "list")[1]
    monkeypatch.setenv("RESIGHT_TIMEZONE", "Mars/Olympus")
    assert "RESIGHT_TIMEZONE" in run("keys", "list")[1]


def test_administration_works_with_the_server_stopped(serving, run, tmp_path):
    other = tiny_bundle(seed=1)
    other.write(tmp_path / "other")
    with serving() as client:
        add(client, range(3))

    _, key = run("keys", "create", "gate", "--role", "ingest", "--camera", "lobby")
    assert run("backup", tmp_path / "copy.db")[1].startswith("Backed up 3 crops")
    assert other.id in run("reindex", "--model", tmp_path / "other")[1]
    with serving(model=None) as client, Client(client.url, key.strip()) as gate:
        assert (client.health().model.id, gate.me().cameras) == (other.id, ["lobby"])
    run("keys", "revoke", "gate")
    assert "1 key revocations" in run("restore", tmp_path / "copy.db", "--replace")[1]
    assert "gate" in run("keys", "list")[1]


def test_a_named_folder_is_not_mistaken_for_the_server_on_the_port(serving, run, monkeypatch, tmp_path):
    monkeypatch.setenv("RESIGHT_ADMIN_KEY", "one-key-for-both-galleries")
    with serving(data_dir=tmp_path / "idle"):
        pass

    with serving() as client:
        monkeypatch.setenv("RESIGHT_PORT", client.url.rpartition(":")[2])
        run("keys", "create", "idle gate", "--role", "ingest", "--data-dir", tmp_path / "idle")
        run("keys", "create", "live gate", "--role", "ingest", "--data-dir", tmp_path / "data")

        assert [key.name for key in client.list_keys()] == ["live gate"]
    assert "idle gate" in run("keys", "list", "--data-dir", tmp_path / "idle")[1]


def test_a_move_away_from_external_embeddings_can_be_called_off(start, run, monkeypatch):
    client = start(model="external-32")
    monkeypatch.setenv("RESIGHT_URL", client.url)
    [bare] = client.add([crop(1, image=None, embedding=embedding(1))], model="external-32")
    client.hold(crop_ids=[bare.id])
    assert client.start_reindex(tiny_bundle(), erase_without_image=True).target

    assert "no network" in run("reindex", "--model", "external-64")[1]
    assert "served with external-32" in run("reindex", "--model", "external-32")[1]
    assert client.reindex_status().target is None


def test_serve_finishes_an_accepted_request_before_it_stops(serving, tiny_model, tmp_path):
    port, body = free_port(), json.dumps({"crops": [crop_json(1)]}).encode()
    command = [sys.executable, "-m", "resight.cli", "serve", "--port", str(port), "--model", tiny_model]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, env=os.environ | {"RESIGHT_DEVICE": "cpu"}
    ) as server:
        try:
            assert any("Serving on" in json.loads(line)["message"] for line in server.stderr)
            key = (tmp_path / "data" / "admin.key").read_text().strip()
            head = f"POST /gallery HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n"
            head += f"Expect: 100-continue\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
            with socket.create_connection(("127.0.0.1", port)) as connection:
                connection.sendall(head.encode())
                assert b"100 Continue" in connection.recv(1000)

                server.send_signal(signal.SIGTERM)
                eventually(lambda: not is_listening(port))
                connection.sendall(body)

                assert b"200 OK" in connection.recv(1000)
            assert server.wait(60) == 0
        finally:
            server.kill()

    with serving() as client:
        assert client.page().total == 1


def is_listening(port):
    with socket.socket() as connection:
        return connection.connect_ex(("127.0.0.1", port)) == 0


def test_administering_a_stopped_gallery_expires_nothing(clock, serving, run, monkeypatch):
    with serving(database_url=None) as client:
        client.add([crop(1, timestamp=START - 5 * 86_400)])
    monkeypatch.setenv("RESIGHT_RETENTION_DAYS", "1")

    assert run("forget-heads")[0] == 0
    with monkeypatch.context() as patch:
        patch.delattr("resight.api.server.open_resight")
        assert run("keys", "list")[0] == 0

    with serving(database_url=None, retention_days=None) as client:
        assert client.page().total == 1


@pytest.mark.postgres
def test_a_key_can_be_made_before_the_first_start(start, run, monkeypatch, database_url):
    monkeypatch.setenv("RESIGHT_DATABASE_URL", database_url)

    _, key = run("keys", "create", "early", "--role", "ingest")

    with Client(start().url, key) as client:
        assert client.me().name == "early"
