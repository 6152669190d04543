import json
import select
import time
from contextlib import ExitStack
from http.client import HTTPResponse

import pytest
from benchmarks import loads
from benchmarks.loads import MEBIBYTE
from tests.support.crops import add, crop_json, eventually, picture

from resight.api import connections, lanes, server
from resight.client import Probe

JSON = {"content-type": "application/json"}
HALF = b"GET /health HTTP/1.1\r\nHost: local"
WHOLE = HALF + b"host\r\n\r\n"


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def upload(start, stack):
    """Its connections close before the server stops, which would wait for them."""
    return lambda client, *what: stack.enter_context(
        loads.begin_upload(client.url, client.server.admin_key, *what)
    )


def padded(size, number=1):
    return json.dumps({"crops": [crop_json(number)]}).encode().ljust(size)


def status_of(client, body):
    return client.http.post("/gallery", content=body, headers=JSON).status_code


def until_closed(connection):
    return b"".join(iter(lambda: connection.recv(65536), b""))


def test_bytes_that_are_only_declared_take_no_room(client, upload):
    for _ in range(4):
        upload(client, "/gallery", 64 * MEBIBYTE)

    assert status_of(client, padded(8 * MEBIBYTE)) == 200


@pytest.fixture
def fill(monkeypatch):
    """`fill(connection, size)` sends spaces, and returns once the server has counted them. Nothing trickles."""
    monkeypatch.setattr(lanes, "GRACE_SECONDS", 600)
    counted, hold = {}, lanes.Place.hold_received

    def count(place):
        hold(place)
        counted[place] = place.received

    def send(connection, size):
        expected = sum(counted.copy().values()) + size
        connection.sendall(b" " * size)
        eventually(lambda: sum(counted.copy().values()) == expected, 10)

    monkeypatch.setattr(lanes.Place, "hold_received", count)
    return send


@pytest.mark.parametrize("framed", [bytes, lambda body: iter([body])], ids=["declared", "chunked"])
def test_large_bodies_keep_out_another_large_one_and_no_ordinary_one(start, upload, fill, framed):
    client = start(max_body_bytes=MEBIBYTE)
    for _ in range(2):
        fill(upload(client, "/gallery", MEBIBYTE), MEBIBYTE - 1)

    assert status_of(client, framed(padded(50_000))) == 503
    assert status_of(client, framed(padded(4000))) == 200


def test_later_bodies_cannot_crowd_out_the_oldest(start, upload, fill):
    client = start(max_body_bytes=MEBIBYTE)
    fill(oldest := upload(client, "/gallery", MEBIBYTE), 5000)
    for _ in range(2):
        fill(upload(client, "/gallery", MEBIBYTE), MEBIBYTE - 10_000)

    oldest.sendall(padded(MEBIBYTE - 5000))

    assert b" 200 " in oldest.recv(1000)


@pytest.mark.parametrize(
    ("settings", "sent"),
    [({"max_queued_requests": 2}, 0), ({"max_body_bytes": MEBIBYTE}, MEBIBYTE - 1000)],
    ids=["places", "bytes"],
)
def test_a_trickling_body_gives_way_when_its_room_is_needed(start, upload, monkeypatch, settings, sent):
    monkeypatch.setattr(lanes, "GRACE_SECONDS", 0.3)
    client = start(**settings)
    tricklers = [upload(client, "/gallery", MEBIBYTE, sent) for _ in range(2)]
    for _ in range(10):
        time.sleep(0.05)
        for trickler in tricklers:
            trickler.sendall(b" ")

    assert status_of(client, padded(500_000)) == 200

    [displaced] = select.select(tricklers, [], [], 30)[0]
    (reply := HTTPResponse(displaced)).begin()
    assert (reply.status, b"while the server was full" in reply.read()) == (503, True)


def test_a_slow_sender_succeeds_while_there_is_room(client, upload, monkeypatch):
    monkeypatch.setattr(lanes, "GRACE_SECONDS", 0)
    monkeypatch.setattr(connections, "HEADER_SECONDS", 0.1)
    body = padded(1000)
    slow = upload(client, "/gallery", len(body))

    for at in range(0, len(body), 100):
        time.sleep(0.05)
        add(client, [at + 2])
        slow.sendall(body[at : at + 100])

    assert b" 200 " in slow.recv(1000)


def test_a_sender_that_keeps_up_holds_its_place_on_a_full_server(start, upload, monkeypatch):
    monkeypatch.setattr(lanes, "LEAST_BYTES_PER_SECOND", 10)
    client, body = start(max_queued_requests=1), padded(3000)
    steady = upload(client, "/gallery", len(body))

    for at in range(0, len(body), 100):
        assert status_of(client, padded(0, 2)) == 503
        steady.sendall(body[at : at + 100])
        time.sleep(lanes.GRACE_SECONDS / 20)

    assert b" 200 " in steady.recv(1000)


@pytest.mark.parametrize(("path", "length"), [("/reindex", 500 * MEBIBYTE), ("/topology/fit", MEBIBYTE)])
def test_a_model_or_labels_on_their_way_leave_room_for_searches(start, upload, monkeypatch, path, length):
    monkeypatch.setattr(lanes, "GRACE_SECONDS", 600)
    client = start(max_body_bytes=MEBIBYTE, max_queued_requests=1)
    upload(client, path, length, min(length - 1, 20 * MEBIBYTE))

    [crop_id] = add(client, [1])

    assert client.query(Probe(image=picture(1))).matches[0].crop_id == crop_id


def test_half_a_header_is_timed_out(client, monkeypatch):
    monkeypatch.setattr(connections, "HEADER_SECONDS", 0.2)

    with loads.connect(client.url) as connection:
        connection.sendall(HALF)
        answer = until_closed(connection)

    assert json.loads(answer.rpartition(b"\r\n")[2])["error"]["code"] == "request_timeout"


@pytest.mark.parametrize(
    ("opening", "drip"),
    [
        (b"", b""),
        (WHOLE, b"\r\n"),
        (loads.header("/gallery", "no key", 10**6), b" "),
        (HALF, b"a"),
        (WHOLE + HALF, b"a"),
    ],
    ids=["silence", "blank lines", "a refused body", "a header", "a pipelined header"],
)
def test_no_drip_keeps_a_connection_open(start, monkeypatch, opening, drip):
    monkeypatch.setattr(connections, "HEADER_SECONDS", 0.5)
    monkeypatch.setattr(server, "IDLE_SECONDS", 0.5)

    def is_closed():
        try:
            connection.sendall(drip)
            return select.select([connection], [], [], 0)[0] and not connection.recv(65536)
        except ConnectionError:
            return True

    with loads.connect(start().url) as connection:
        connection.sendall(opening)
        assert eventually(is_closed, 20)


@pytest.mark.parametrize(
    "more", [b"a" * connections.MAX_HEADER_BYTES, b"\r\na: b" * 300], ids=["long", "many"]
)
def test_an_endless_header_is_refused(client, more):
    with loads.connect(client.url) as connection:
        connection.sendall(HALF + more)

        assert b" 431 " in connection.recv(1000)


def test_the_oldest_of_too_many_unfinished_headers_goes(client, stack, monkeypatch):
    monkeypatch.setattr(connections, "HEADER_SECONDS", 600)
    monkeypatch.setattr(connections, "MAX_UNFINISHED_HEADERS", 2)
    oldest, *others = [stack.enter_context(loads.connect(client.url)) for _ in range(3)]
    for connection in (oldest, *others):
        connection.sendall(HALF)
        client.health()

    assert b" 408 " in oldest.recv(1000)
    for connection in others:
        connection.sendall(WHOLE.removeprefix(HALF))
        assert b" 200 " in connection.recv(1000)
