"""Requests that wait for the writer together are stored together, with the results that each would get alone."""

import threading
from concurrent.futures import ThreadPoolExecutor

from tests.support.crops import crop, eventually

from resight.domain.errors import Conflict


def send_together(client, *requests):
    """Hold the writer until every request waits for it, in order; return each one's statuses or refusal."""
    writer, holding, release = client.server.resight.context.writer, threading.Event(), threading.Event()
    with ThreadPoolExecutor(len(requests) + 1) as pool:
        pool.submit(writer.run, lambda _: (holding.set(), release.wait(30)))
        assert holding.wait(30)
        sent = []
        for crops in requests:
            sent.append(pool.submit(client.add, crops))
            eventually(lambda: writer._jobs.qsize() >= len(sent))
        release.set()
    return [type(done.exception()) if done.exception() else done.result() for done in sent]


def test_a_crop_in_two_requests_is_created_once(client):
    first, second = send_together(client, [crop(1), crop(2)], [crop(3), crop(1)])

    assert [added.status for added in (*first, *second)] == ["created", "created", "created", "duplicate"]
    assert second[1].id == first[0].id
    assert client.page().total == 3


def test_a_refused_request_stores_nothing_and_spares_the_others(client):
    named = [crop(1, external_id="a")], [crop(2), crop(3, external_id="a")], [crop(4)]

    first, refusal, third = send_together(client, *named)

    assert refusal is Conflict
    assert [stored.id for stored in client.crops()] == [first[0].id, third[0].id]
