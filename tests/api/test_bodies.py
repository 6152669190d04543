import json
import socket

import httpx
import pytest
from tests.support.crops import add, crop_json

from resight.api import gate

JSON = {"content-type": "application/json"}


def begin_upload(client, path, framing):
    """Return a connection whose request the server has admitted, and whose body it is waiting for."""
    connection = socket.create_connection(("127.0.0.1", httpx.URL(client.url).port), timeout=30)
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {client.server.admin_key}\r\n"
    connection.sendall(
        f"{head}Expect: 100-continue\r\nContent-Type: application/json\r\n{framing}\r\n\r\n".encode()
    )
    assert connection.recv(25) == b"HTTP/1.1 100 Continue\r\n\r\n"
    return connection


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


@pytest.mark.parametrize("path", ["/gallery", "/holds"])
def test_a_sender_that_goes_silent_gives_up_its_place(start, monkeypatch, path):
    client = start(max_queued_requests=1)

    with monkeypatch.context() as patch:
        patch.setattr(gate, "STALL_SECONDS", 0.1)
        with begin_upload(client, path, "Content-Length: 100") as silent:
            assert b" 503 " in silent.recv(1000)

    assert add(client, [1]) == [found.id for found in client.crops()]


def test_many_small_chunked_bodies_fit_at_once(client):
    uploads = [begin_upload(client, "/gallery", "Transfer-Encoding: chunked") for _ in range(20)]

    for number, upload in enumerate(uploads):
        with upload:
            upload.sendall(chunk(json.dumps({"crops": [crop_json(number)]}).encode()) + chunk(b""))
            assert b" 200 " in upload.recv(1000)


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        ({"data": {'{"cameras": ["lobby"]}': ""}}, "Content-Type of application/json"),
        ({}, "JSON object"),
        ({"content": '{"cameras": ["lobby",]}', "headers": JSON}, "line 1 column"),
        ({"json": {}}, "empty filter"),
    ],
    ids=["curl -d", "no body", "stray comma", "empty"],
)
def test_a_body_that_is_not_the_json_expected_is_refused_with_the_cause(client, sent, cause):
    response = client.http.post("/gallery/erase", **sent)

    assert response.status_code == 422
    assert cause in response.json()["error"]["message"]
