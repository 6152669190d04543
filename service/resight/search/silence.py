"""Cameras that were unusually silent, so that an outage does not read as the person's absence."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from sqlalchemy import Connection

from resight.domain.columns import Filter
from resight.domain.times import now
from resight.ranking.probes import Origin
from resight.store.activity import DAYS, QuietCamera, Span, quiet_cameras

_AROUND_PROBE_SECONDS = 600
_SHORTEST_SECONDS = 60
_PARTS_OF_A_RANGE = 4


def silent_cameras(connection: Connection, origins: Sequence[Origin], where: Filter) -> set[int]:
    """Look around the first probe's time, and at each quarter of the range that was searched."""
    quiet = (camera for span in _spans(origins, where) for camera in quiet_cameras(connection, span))
    silent = {camera.key for camera in quiet if _is_usually_busy(camera)}
    return (silent if where.cameras is None else silent & where.cameras) - where.exclude_cameras


def _is_usually_busy(camera: QuietCamera) -> bool:
    """Earlier days tell an outage from a night or a weekend. A new camera can be judged only by its last hours."""
    days = camera.busy_by_days_back
    if len(days) < 2:
        return camera.busy_until_it_stopped and all(days.values())
    same_weekday = (busy for back, busy in days.items() if back % DAYS == 0)
    return sum(days.values()) >= 2 / 3 * len(days) and all(same_weekday)


def _spans(origins: Sequence[Origin], where: Filter) -> Iterator[Span]:
    until = min(now().timestamp(), float("inf") if where.until is None else where.until)
    spans = []
    for origin in origins[:1]:
        reach = _AROUND_PROBE_SECONDS + origin.uncertainty
        spans.append((max(origin.seconds - reach, where.since or 0), min(origin.seconds + reach, until)))
    if where.since is not None:
        parts = (
            _PARTS_OF_A_RANGE if until - where.since > 2 * _AROUND_PROBE_SECONDS * _PARTS_OF_A_RANGE else 1
        )
        spans += pairwise(where.since + (until - where.since) * part / parts for part in range(parts + 1))
    return (
        (round(start * 1e6), round(end * 1e6)) for start, end in spans if end - start >= _SHORTEST_SECONDS
    )
