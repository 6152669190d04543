"""`python -m benchmarks.load [CASE...]`: each costly request on a new server, beside an ordinary client.

The server is killed once it and its children have over 1 GB resident, as a container's limit would have it.
"""

import http.client
import json
import os
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from benchmarks import loads
from benchmarks.loads import MEBIBYTE, POSTER, blank
from benchmarks.server import Server, serving
from resight.demo.figures import figure, jpeg

CAP_BYTES = 10**9
HOLD_SECONDS = 6
PATIENCE_SECONDS = 15

Answer = tuple[str, float]
"""A status, and the seconds until it came."""


class Target:
    def __init__(self, server: Server) -> None:
        self.url = server.url
        self.key = server.call("POST", "/keys", {"name": "load", "role": "admin"})["key"]

    def exchange(self, *parts: bytes) -> Answer:
        started = time.perf_counter()
        try:
            with loads.connect(self.url) as connection:
                with suppress(ConnectionError):
                    for part in parts:
                        connection.sendall(part)
                connection.settimeout(120 if b"Content-Length" in parts[0] else PATIENCE_SECONDS)
                (reply := http.client.HTTPResponse(connection)).begin()
                status = str(reply.status)
        except OSError as error:
            status = "none" if isinstance(error, TimeoutError) else "closed"
        return status, time.perf_counter() - started

    def post(self, path: str, body: bytes) -> Answer:
        return self.exchange(loads.header(path, self.key, len(body)), body)


Load = Callable[[Target], list[Answer]]


def posts(path: str, body: bytes, count: int = 1) -> Load:
    def send(target: Target) -> list[Answer]:
        with ThreadPoolExecutor(count) as pool:
            return list(pool.map(lambda _: target.post(path, body), range(count)))

    return send


def pictures(picture: bytes, count: int = 1) -> Load:
    """`count` at once to each of the two routes."""
    sends = [posts(path, loads.with_picture(path, picture), count) for path in ("/gallery", "/query")]

    def send(target: Target) -> list[Answer]:
        with ThreadPoolExecutor(2) as pool:
            return [answer for answers in pool.map(lambda one: one(target), sends) for answer in answers]

    return send


def trickles(path: str, count: int, length: int, sent: int = 0) -> Load:
    """Hold the uploads open, and near the end send a body of 4 MiB that must find room."""

    def send(target: Target) -> list[Answer]:
        with ExitStack() as stack:
            uploads = []
            for _ in range(count):
                with suppress(RuntimeError):
                    uploads.append(
                        stack.enter_context(loads.begin_upload(target.url, target.key, path, length, sent))
                    )
            for _ in range(HOLD_SECONDS):
                time.sleep(1)
                for upload in uploads:
                    upload.sendall(b" ")
            route = "/gallery" if path == "/gallery" else "/query"
            return [target.post(route, loads.with_picture(route, jpeg(figure(1))) + b" " * 4 * MEBIBYTE)]

    return send


def embeddings(dimension: int) -> bytes:
    vectors = np.random.default_rng(0).normal(size=(1000, dimension)).round(3).tolist()
    crops = [{"embedding": vector, "camera_id": "lobby", "timestamp": 1_780_000_000} for vector in vectors]
    return json.dumps({"crops": crops, "model": f"external-{dimension}"}).encode()


HALF = b"GET /health HTTP/1.1\r\nHost: local"
TIFF = partial(blank, kind="TIFF", compression="tiff_adobe_deflate", strip_size=2**30)
CASES: dict[str, Callable[[], Load]] = {
    "trickle": lambda: trickles("/gallery", 2, 64 * MEBIBYTE),
    "trickle-after-63-mib": lambda: trickles("/gallery", 2, 64 * MEBIBYTE, 63 * MEBIBYTE),
    "trickle-x256": lambda: trickles("/gallery", 256, 1000),
    "model-arriving": lambda: trickles("/reindex", 1, 200 * MEBIBYTE, 150 * MEBIBYTE),
    "model-200-mib": lambda: posts(
        "/reindex", b'{"manifest":{},"graphs":{"appearance":"%s"}}' % (b"A" * 200 * MEBIBYTE)
    ),
    "half-header": lambda: lambda target: [target.exchange(HALF)],
    "endless-header": lambda: lambda target: [target.exchange(HALF, *[b"a" * MEBIBYTE] * 64)],
    "json-8-mib": lambda: posts("/gallery", loads.repeated("crops", b"[0],", 8 * MEBIBYTE)),
    "json-64-mib": lambda: posts("/holds", loads.repeated("cameras", b"[0],", 64 * MEBIBYTE)),
    "json-x32": lambda: posts("/query", loads.repeated("probes", b"[0],", 4 * MEBIBYTE), 32),
    "json-fields": lambda: posts("/cases", loads.unknown_fields(1_000_000)),
    "json-fields-x100": lambda: posts("/query", loads.unknown_fields(24_000), 100),
    "embeddings-4096": lambda: posts("/gallery", embeddings(4096)),
    "transparent-png": lambda: posts("/gallery", loads.with_picture("/gallery", blank("RGBA", POSTER))),
    "transparent-png-x40": lambda: pictures(blank("RGBA", POSTER, exif=loads.sideways()), 20),
    "small-png-x80": lambda: pictures(blank("RGBA", (1400, 1400)), 40),
    "16-bit-png": lambda: pictures(blank("I;16", POSTER)),
    "thin-png": lambda: pictures(blank("L", (1, 2_000_000))),
    "wordy-png-x40": lambda: pictures(loads.wordy_png(), 20),
    "webp": lambda: pictures(blank("RGBA", POSTER, "WEBP", lossless=True, method=0)),
    "webp-40-mp-x8": lambda: pictures(blank("RGBA", (6300, 6300), "WEBP", lossless=True, method=0), 4),
    "progressive-jpeg": lambda: pictures(blank("RGB", POSTER, "JPEG", progressive=True, subsampling=0)),
    "cmyk-tiff": lambda: pictures(TIFF("CMYK", POSTER)),
    "tiled-tiff": lambda: pictures(loads.tiff_in_one_tile(32_000)),
    "4k-frames-x32": lambda: pictures(blank("RGB", (3840, 2160), "JPEG"), 16),
}


def watch(process: psutil.Process, done: threading.Event) -> int:
    peak = 0
    with suppress(psutil.Error):
        while not done.wait(0.02) and peak <= CAP_BYTES:
            peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children())))
        if peak > CAP_BYTES:
            process.kill()
    return peak


def bystander(target: Target, item: dict[str, object] | None, done: threading.Event) -> list[Answer]:
    answers = []
    while not answers or not done.wait(0.05):
        for path in ("/gallery", "/query"):
            body = loads.with_picture(path, jpeg(figure(1)), f"camera {len(answers) % 50}")
            answers.append(target.post(path, json.dumps(item[path]).encode() if item else body))
    return answers


def summary(answers: list[Answer]) -> str:
    statuses = sorted(Counter(status for status, _ in answers).items())
    return ", ".join(
        f"{count} x {status} in {max(seconds for other, seconds in answers if other == status):.2f} s"
        for status, count in statuses
    )


def measure(name: str, folder: Path) -> None:
    load, done = CASES[name](), threading.Event()
    options, item = (), None
    if name == "embeddings-4096":
        options, vector = ("--model", "external-4096"), {"embedding": [1] * 4096}
        crop = vector | {"camera_id": "door", "timestamp": 1_780_000_000}
        item = {"/gallery": {"crops": [crop], "model": options[1]}, "/query": {"probes": [vector]}}
    with serving(folder / name, "cpu", *options) as server, ThreadPoolExecutor(2) as pool:
        target, [process] = Target(server), psutil.Process(os.getpid()).children()
        peak, others = pool.submit(watch, process, done), pool.submit(bystander, target, item, done)
        try:
            answers = load(target)
        finally:
            done.set()
        most = peak.result()
        memory = "killed" if most > CAP_BYTES else f"{max(most, server.peak_bytes() or 0) / 1e6:.0f} MB"
        print(f"{name:<22}{memory:>8}  {summary(answers):<48}others: {summary(others.result())}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for case in sys.argv[1:] or CASES:
            measure(case, Path(scratch))
