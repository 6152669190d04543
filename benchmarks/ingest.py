"""Durable ingest over HTTP, beside the bare networks."""

import base64
import json
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count, cycle

from benchmarks.baselines import BareNetwork
from benchmarks.filler import CAMERAS, camera_name
from benchmarks.report import show
from benchmarks.sample import Sample
from benchmarks.server import Server

CLIENTS = 8
ROUNDS = 3
BOUNDARY = "benchmark-boundary"
FORM_TYPE = f"multipart/form-data; boundary={BOUNDARY}"

Send = Callable[[], int]
"""Makes one request and returns how many crops it created."""


class Pipeline:
    """Sends the sample's crops over and over, each at a new time, so that none is a duplicate."""

    def __init__(self, server: Server, sample: Sample) -> None:
        self._server = server
        self._pictures = cycle(sample.pictures)
        self._images = cycle([b'"image":"%s"' % base64.b64encode(picture) for picture in sample.pictures])
        vectors = sample.embeddings["appearance"][:500].astype(float).round(6).tolist()
        self._embeddings = cycle([b'"embedding":%s' % json.dumps(vector).encode() for vector in vectors])
        self._numbers = count()
        self._start = time.time() - 86_400

    def images(self, batch: int) -> Send:
        return lambda: self._send_json(self._images, batch)

    def embeddings(self, batch: int) -> Send:
        return lambda: self._send_json(self._embeddings, batch)

    def form(self) -> int:
        camera, seconds = self._place()
        body = form_body(next(self._pictures), camera_id=camera, timestamp=seconds)
        return self._server.send("POST", "/gallery", body, FORM_TYPE).count(b"created")

    def _send_json(self, contents: Iterator[bytes], batch: int) -> int:
        places = (self._place() for _ in range(batch))
        crops = (b'{%s,"camera_id":"%s","timestamp":%f}' % (next(contents), c.encode(), s) for c, s in places)
        body = b'{"model":"%s","crops":[%s]}' % (
            self._server.health["model"]["id"].encode(),
            b",".join(crops),
        )
        return self._server.send("POST", "/gallery", body).count(b"created")

    def _place(self) -> tuple[str, float]:
        number = next(self._numbers)
        return camera_name(number % CAMERAS), self._start + number / 100


def form_body(image: bytes, **fields: object) -> bytes:
    start = f"--{BOUNDARY}\r\nContent-Disposition: form-data; name="
    texts = "".join(f'{start}"{name}"\r\n\r\n{value}\r\n' for name, value in fields.items())
    return (
        f'{texts}{start}"image"; filename="crop.jpg"\r\n\r\n'.encode()
        + image
        + f"\r\n--{BOUNDARY}--\r\n".encode()
    )


@contextmanager
def saturating(send: Send) -> Iterator[list[float]]:
    """Keep eight clients sending for the block. The list that it yields then holds their rate in crops/s."""
    stop, rate = threading.Event(), []

    def client() -> int:
        created = 0
        while not stop.is_set():
            created += send()
        return created

    with ThreadPoolExecutor(CLIENTS) as pool:
        started = time.perf_counter()
        clients = [pool.submit(client) for _ in range(CLIENTS)]
        try:
            yield rate
        finally:
            stop.set()
        rate.append(sum(done.result() for done in clients) / (time.perf_counter() - started))


def measure_ingest(pipeline: Pipeline, bare: dict[str, BareNetwork], seconds: float) -> None:
    """The ways take turns for several rounds, so that a slow spell on the machine touches them all."""
    ways = {
        "POST /gallery, batches of 32": pipeline.images(32),
        "POST /gallery, one crop a request": pipeline.images(1),
        "POST /gallery, one crop a multipart form": pipeline.form,
    }
    rates: dict[str, list[float]] = {name: [] for name in (*bare, *ways)}
    rate_of(pipeline.images(32), 0.5)
    for _ in range(ROUNDS):
        for name, network in bare.items():
            rates[name].append(network.rate(seconds / 2))
        for name, send in ways.items():
            rates[name].append(rate_of(send, seconds))
    medians = {name: statistics.median(each) for name, each in rates.items()}
    for name in bare:
        show(f"{name}, bare", medians[name], "crops/s")
    for name in ways:
        show(
            name, medians[name], "crops/s", ", ".join(f"{medians[name] / medians[b]:.2f} x {b}" for b in bare)
        )
    show(
        "POST /gallery, batches of 250 embeddings", rate_of(pipeline.embeddings(250), seconds / 2), "crops/s"
    )


def rate_of(send: Send, seconds: float) -> float:
    with saturating(send) as rate:
        time.sleep(seconds)
    return rate[0]
