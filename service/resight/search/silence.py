"""Cameras that were unusually silent, so that an outage does not read as the person's absence."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from sqlalchemy import Connection

from resight.domain.columns import Filter
from resight.domain.times import now
from resight.ranking.probes import Origin
from resight.store.activity import DAYS, QuietCamera, Span, quiet_cameras, time_of_latest

_AROUND_PROBE_SECONDS = 600
_SHORTEST_SECONDS = 60
_PARTS_OF_A_RANGE = 4


def silent_cameras(connection: Connection, origins: Sequence[Origin], where: Filter) -> set[int]:
    """Look around the probes' times, at each quarter of the range that was searched, and at its end."""
    spans = _spans(connection, origins, where)
    quiet = (camera for span in spans for camera in quiet_cameras(connection, span, where.cameras))
    return {camera.key for camera in quiet if _is_usually_busy(camera)} - where.exclude_cameras


def _is_usually_busy(camera: QuietCamera) -> bool:
    """Earlier days tell an outage from a night or a weekend. A new camera can be judged only by its last hours."""
    days = camera.busy_by_days_back
    if len(days) < 2:
        return camera.busy_until_it_stopped and all(days.values())
    same_weekday = (busy for back, busy in days.items() if back % DAYS == 0)
    return sum(days.values()) >= 2 / 3 * len(days) and all(same_weekday)


def _spans(connection: Connection, origins: Sequence[Origin], where: Filter) -> Iterator[Span]:
    until = min(now().timestamp(), float("inf") if where.until is None else where.until)
    spans = []
    for origin in {*origins[:1], *sorted(origins, key=lambda origin: origin.seconds)[-1:]}:
        reach = _AROUND_PROBE_SECONDS + origin.uncertainty
        spans.append((max(origin.seconds - reach, where.since or 0), min(origin.seconds + reach, until)))
    if where.since is not None:
        parts = (
            _PARTS_OF_A_RANGE if until - where.since > 2 * _AROUND_PROBE_SECONDS * _PARTS_OF_A_RANGE else 1
        )
        spans += pairwise(where.since + (until - where.since) * part / parts for part in range(parts + 1))
    if (where.since is not None or not origins) and (latest_us := time_of_latest(connection, 0)):
        # A gallery that was imported ends in the past, when no camera failed.
        end = min(until, latest_us / 1e6)
        spans.append((max(end - 2 * _AROUND_PROBE_SECONDS, where.since or 0), end))
    return (
        (round(start * 1e6), round(end * 1e6)) for start, end in spans if end - start >= _SHORTEST_SECONDS
    )
