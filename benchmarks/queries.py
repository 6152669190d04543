"""Whole `POST /query` requests, one at a time, beside a bare flat scan."""

import base64
import json
import statistics
import time
from functools import partial
from typing import Any

from benchmarks.baselines import FlatScan
from benchmarks.filler import CAMERAS, END, Site, camera_name
from benchmarks.ingest import Pipeline, saturating
from benchmarks.report import milliseconds_each, p95, show, show_latency
from benchmarks.sample import Sample
from benchmarks.server import Server

PROBES = 200
PAUSE_SECONDS = 0.02
"""Between queries when idle and busy are compared, so that the queries themselves leave room for ingest."""


def narrow_filter(site: Site, probe: dict[str, Any]) -> dict[str, Any]:
    """One camera near the probe's, for a twentieth of the time: 0.1% of the gallery."""
    length = (END - site.start) / 20
    since = min(max(probe["timestamp"] - length / 2, site.start), END - length)
    neighbour = camera_name((int(probe["camera_id"][-2:]) + 1) % CAMERAS)
    return {"cameras": [neighbour], "since": since, "until": since + length}


def embedding_probes(site: Site, count: int, seed: int) -> list[dict[str, Any]]:
    unseen = site.unseen(count, seed)
    columns = unseen.embeddings["appearance"].tolist(), unseen.cameras.tolist(), unseen.seconds.tolist()
    return [
        {"embedding": e, "camera_id": camera_name(c), "timestamp": s}
        for e, c, s in zip(*columns, strict=True)
    ]


class Queries:
    def __init__(self, server: Server, site: Site, sample: Sample, seed: int) -> None:
        self._server = server
        self._site = site
        self._send = partial(server.send, "POST", "/query")
        self._embeddings = embedding_probes(site, PROBES, seed)
        self._images = [
            {
                "image": base64.b64encode(picture).decode(),
                "camera_id": at["camera_id"],
                "timestamp": at["timestamp"],
            }
            for picture, at in zip(sample.pictures[seed % 100 :], self._embeddings, strict=False)
        ]
        found = [json.loads(self._send(body)) for body in self._bodies(self._embeddings[:50])]
        self.metric = found[0]["metric"]
        self._likely = {"min_probability": 0.5} if server.call("GET", "/topology")["calibrated"] else {}
        self.crop_ids = list({reply["matches"][0]["crop_id"]: None for reply in found})

    def modes(self) -> dict[str, list[bytes]]:
        """Each kind of query, as the bodies of some requests."""
        probes, some = self._embeddings, self._embeddings[:50]
        return {
            f"embedding probe, {self.metric}, re-ranked": self._bodies(probes),
            "image probe": self._bodies(self._images[:50]),
            "crop_id probe": self._bodies([{"crop_id": crop_id} for crop_id in self.crop_ids]),
            "four image probes": [self._body(self._images[start : start + 4]) for start in range(0, 80, 4)],
            "rerank=false": self._bodies(some, rerank=False),
            "metric=visual": self._bodies(some, metric="visual"),
            "metric=visual, rerank=false": self._bodies(some, metric="visual", rerank=False),
            "metric=st_reid": self._bodies(some, metric="st_reid"),
            "group_by=visit": self._bodies(some, group_by="visit"),
            f"order=newest, min_probability={self._likely.get('min_probability')}": self._bodies(
                some, order="newest", **self._likely
            ),
            "top_k=1000": self._bodies(probes[:20], top_k=1000),
            "filter keeping 0.1%": [
                self._body([probe], **narrow_filter(self._site, probe)) for probe in some
            ],
            "filter keeping 10%, by camera": self._bodies(some, cameras=[camera_name(c) for c in range(5)]),
            "filter keeping 50%, by time": self._bodies(some, since=(self._site.start + END) / 2),
            "filter keeping 98%": [
                self._body([probe], exclude_cameras=[probe["camera_id"]]) for probe in some
            ],
        }

    def measure_modes(self, flat: FlatScan | None) -> None:
        modes = self.modes()
        before = flat.milliseconds() if flat else None
        latencies = {name: milliseconds_each(self._send, bodies) for name, bodies in modes.items()}
        flat_ms = min(before, flat.milliseconds()) if flat else None
        if flat:
            show(f"IndexFlatIP, bare, on {flat.threads} thread(s)", flat_ms, "ms")
        for name, milliseconds in latencies.items():
            show_latency(f"POST /query, {name}", milliseconds, flat_ms)

    def measure_long_term(self) -> None:
        for mode in ("appearance", "long_term"):
            bodies = self._bodies(self._images[:50], mode=mode)
            show_latency(f"POST /query, image probe, mode={mode}", milliseconds_each(self._send, bodies))

    def measure_under_ingest(self, pipeline: Pipeline) -> None:
        for name, probes in (("embedding", self._embeddings), ("image", self._images)):
            idle = self._paced(probes)
            with saturating(pipeline.images(32)) as rate:
                time.sleep(0.5)
                busy = self._paced(probes)
            note = (
                f"{p95(busy) / p95(idle):.2f} x idle ({p95(idle):.1f}), median {statistics.median(busy):.1f}"
            )
            show(
                f"POST /query p95 under ingest, {name} probe",
                p95(busy),
                "ms",
                f"{note}, {rate[0]:,.0f} crops/s",
            )

    def _paced(self, probes: list[dict[str, Any]]) -> list[float]:
        milliseconds = []
        for body in self._bodies(probes):
            time.sleep(PAUSE_SECONDS)
            milliseconds += milliseconds_each(self._send, [body])
        return milliseconds

    def _bodies(self, probes: list[dict[str, Any]], **options: Any) -> list[bytes]:
        return [self._body([probe], **options) for probe in probes]

    def _body(self, probes: list[dict[str, Any]], **options: Any) -> bytes:
        return json.dumps({"probes": probes, "model": self._server.health["model"]["id"], **options}).encode()
