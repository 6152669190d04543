"""`python -m benchmarks.upkeep`: queries among many camera ids, large erasures, and the space that they give back."""

import base64
import json
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.report import heading, medians_in_turns, seconds_of, show
from benchmarks.server import Server, serving
from resight.demo.figures import figure, jpeg

MODEL, DIMENSION = "external-256", 256
CAMERAS, STRAY_IDS = 8, 16_000
START = time.time() - 30 * 86_400


def store(server: Server, count: int, camera: Callable[[int], str], **fields: str) -> None:
    """Spread the crops over a week."""
    for first in range(0, count, 1000):
        vectors = np.random.default_rng(first).normal(size=(1000, DIMENSION)).round(2).tolist()
        crops = [
            {
                "embedding": vector,
                "camera_id": camera(number),
                "timestamp": START + 600_000 * number / count,
                **fields,
            }
            for number, vector in enumerate(vectors, first)
        ]
        server.call("POST", "/gallery", {"model": MODEL, "crops": crops})


def compare_queries(state: str, servers: list[Server]) -> None:
    vectors = np.random.default_rng(1).normal(size=(100, DIMENSION)).round(2).tolist()
    probes = [{"embedding": vector, "camera_id": "0", "timestamp": START + 300_000} for vector in vectors]
    for server in servers:
        server.call("POST", "/topology/fit", {})
    for name, options in (("default", {}), ("since", {"since": START + 200_000})):
        bodies = [json.dumps({"probes": [probe], **options}).encode() for probe in probes]
        usual, now = medians_in_turns([partial(server.send, "POST", "/query") for server in servers], bodies)
        show(
            f"POST /query, {name}, {state}",
            now,
            "ms",
            f"{now / usual:.2f} x the same crops on {CAMERAS} cameras",
        )


def measure_cameras(folder: Path) -> None:
    start = partial(serving, RESIGHT_MAX_CAMERAS=str(2 * STRAY_IDS), RESIGHT_REFIT_SECONDS="0")
    with (
        start(folder / "few", "cpu", "--model", MODEL) as few,
        start(folder / "many", "cpu", "--model", MODEL) as many,
    ):
        for server in (few, many):
            store(server, 20_000, lambda number: str(number % CAMERAS))
        store(few, STRAY_IDS, lambda number: str(number % CAMERAS), track_id="stray")
        store(many, STRAY_IDS, lambda number: f"stray {number}", track_id="stray")
        compare_queries(f"{STRAY_IDS:,} ids", [few, many])
        for server in (few, many):
            while strays := _strays(server):
                server.call("POST", "/gallery/erase", {"crop_ids": strays})
        compare_queries("their crops erased", [few, many])
        many.call("POST", "/cameras/retire", {"empty": True})
        compare_queries("and the ids retired", [few, many])


def _strays(server: Server) -> list[str]:
    ids, cursor = [], ""
    while cursor is not None and len(ids) < 9000:
        page = server.call("GET", f"/gallery?limit=1000{cursor}")
        ids += [crop["id"] for crop in page["crops"] if crop["track_id"]]
        cursor = page["next"] and f"&cursor={page['next']}"
    return ids


def measure_erasure(folder: Path, count: int) -> None:
    with serving(folder, "cpu", "--model", MODEL, RESIGHT_REFIT_SECONDS="0") as server:
        store(server, count, lambda number: str(number % 4), image=base64.b64encode(jpeg(figure(1))).decode())
        full = (file := folder / "gallery.db").stat().st_size
        seconds = seconds_of(lambda: server.call("POST", "/gallery/erase", {"cameras": ["0", "1", "2"]}))
        show(f"erasing three cameras of four, in {count:,} crops", 0.75 * count / seconds, "crops/s")
        replied = time.perf_counter()
        while file.stat().st_size > 0.4 * full:
            time.sleep(0.1)
        show(
            f"the file of {full / 1e6:,.0f} MB is under 40% of that, after",
            time.perf_counter() - replied,
            "s",
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        heading("Camera ids")
        measure_cameras(Path(scratch))
        heading("Erasure")
        for size in (20_000, 200_000):
            measure_erasure(Path(scratch, str(size)), size)
