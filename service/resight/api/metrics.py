"""What Prometheus scrapes."""

import shutil
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from resight.app import Resight
from resight.domain.callers import SYSTEM
from resight.domain.times import now


class Metrics(Collector):
    def __init__(self, resight: Resight) -> None:
        self._resight = resight
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        self._requests = Histogram(
            "resight_request_seconds",
            "Time to answer a request",
            ["route", "status"],
            registry=self._registry,
        )

    def observe(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).observe(seconds)

    def render(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        context = self._resight.context
        folder = context.database.file.parent if context.database.file else context.settings.data_dir
        crops = len(context.follower.view.indexes["appearance"])
        yield GaugeMetricFamily("resight_crops", "Searchable crops", crops)
        yield GaugeMetricFamily(
            "resight_queued_crops", "Crops being ingested", self._resight.ingest.queued.used
        )
        yield GaugeMetricFamily(
            "resight_disk_free_bytes", "Space left for data", shutil.disk_usage(folder).free
        )
        clock = self._resight.retention.clock()
        yield GaugeMetricFamily(
            "resight_retention_lag_seconds",
            "How far retention is behind the clock",
            (clock.now - clock.trusted).total_seconds(),
        )
        lag = GaugeMetricFamily("resight_camera_lag_seconds", "Age of the latest crop", labels=["camera"])
        delay = GaugeMetricFamily(
            "resight_camera_delay_seconds", "How late that crop arrived", labels=["camera"]
        )
        for camera in self._resight.cameras.all(SYSTEM):
            if camera.last_capture and camera.last_received:
                lag.add_metric([camera.camera_id], (now() - camera.last_capture).total_seconds())
                delay.add_metric(
                    [camera.camera_id], (camera.last_received - camera.last_capture).total_seconds()
                )
        yield from (lag, delay)
