"""Every other route, one request at a time."""

import base64
import json
import secrets
import statistics
import time
from datetime import datetime
from functools import partial
from typing import Any

from benchmarks.filler import END, Site, camera_name
from benchmarks.report import milliseconds_each, seconds_of, show, show_latency
from benchmarks.sample import Sample
from benchmarks.server import Server

REPEATS = 10
LABELLED_SIGHTINGS = 10_000


def measure_topology_fit(server: Server, site: Site) -> None:
    """Ends with the fit from the gallery alone, which the queries then use."""
    block = next(site.blocks())
    columns = (
        column[:LABELLED_SIGHTINGS].tolist() for column in (block.people, block.cameras, block.seconds)
    )
    sightings = [
        {"person_id": str(person), "camera_id": camera_name(camera), "timestamp": seconds}
        for person, camera, seconds in zip(*columns, strict=True)
    ]
    for name, body in (
        (f"{len(sightings):,} labelled sightings", {"sightings": sightings}),
        ("no labels", {}),
    ):
        show(
            f"POST /topology/fit, {name}",
            seconds_of(partial(server.call, "POST", "/topology/fit", body)),
            "s",
        )


def measure_routes(server: Server, site: Site, sample: Sample) -> None:
    camera, middle = camera_name(3), (site.start + END) / 2
    image = base64.b64encode(sample.pictures[0]).decode()
    crops = [{"image": image, "camera_id": camera, "timestamp": time.time() - n} for n in range(2 * REPEATS)]
    ids = [added["id"] for added in server.call("POST", "/gallery", {"crops": crops})["crops"]]
    case = _measure_cases(server, ids[REPEATS:], image)
    paths = {
        "/health": "/health",
        "/gallery": "/gallery",
        "/gallery, one camera since a time": f"/gallery?camera_id={camera}&since={middle}",
        "/gallery, two cameras, newest first": f"/gallery?camera_id={camera}&camera_id={camera_name(4)}&order=newest",
        "/gallery/{id}": f"/gallery/{ids[0]}",
        "/gallery/{id}/image": f"/gallery/{ids[0]}/image",
        "/cases/{id}": f"/cases/{case}",
        "/cases/{id}/export": f"/cases/{case}/export",
    }
    plain = ("/cameras", "/topology", "/cases", "/holds", "/keys", "/audit", "/audit/verify", "/metrics", "/")
    for name, path in (paths | {path: path for path in plain}).items():
        show_latency(f"GET {name}", milliseconds_each(partial(server.send, "GET"), [path] * REPEATS))
    _once(server, "DELETE /cases/{id}", "DELETE", f"/cases/{case}")
    hold = _once(server, "POST /holds", "POST", "/holds", {"cameras": [camera], "since": middle})
    _once(server, "DELETE /holds/{id}", "DELETE", f"/holds/{hold['id']}")
    resent = json.dumps({"crops": crops}).encode()
    duplicates = milliseconds_each(partial(server.send, "POST", "/gallery"), [resent] * REPEATS)
    show_latency(f"POST /gallery, {len(crops)} duplicates", duplicates)
    erasures = milliseconds_each(lambda crop_id: server.send("DELETE", f"/gallery/{crop_id}"), ids[:REPEATS])
    show_latency("DELETE /gallery/{id}", erasures)
    _measure_erasure(server, site)


def _measure_cases(server: Server, crop_ids: list[str], image: str) -> str:
    reference = secrets.token_hex(4)
    case = _once(server, "POST /cases", "POST", "/cases", {"reference": reference})["id"]
    _once(
        server,
        "POST /query, kept in a case",
        "POST",
        "/query",
        {"probes": [{"image": image}], "case": reference},
    )
    reviews = [{"crop_ids": [crop_id], "verdict": "confirmed"} for crop_id in crop_ids]
    review = partial(server.call, "POST", f"/cases/{case}/reviews")
    show("POST /cases/{id}/reviews", statistics.median(milliseconds_each(review, reviews)), "ms")
    return case


def _measure_erasure(server: Server, site: Site) -> None:
    oldest = datetime.fromisoformat(
        server.call("GET", "/gallery?limit=1")["crops"][0]["timestamp"]
    ).timestamp()
    selection = {"until": oldest + (END - site.start) / 50}
    _once(
        server, "POST /gallery/erase, preview of 2%", "POST", "/gallery/erase", selection | {"preview": True}
    )
    started = time.perf_counter()
    erased = server.call("POST", "/gallery/erase", selection)["erased"]
    show(
        "POST /gallery/erase, the oldest 2%",
        1000 * (time.perf_counter() - started),
        "ms",
        f"{erased:,} crops",
    )


def _once(server: Server, name: str, method: str, path: str, body: Any = None) -> Any:
    started = time.perf_counter()
    reply = server.call(method, path, body)
    show(name, 1000 * (time.perf_counter() - started), "ms")
    return reply
