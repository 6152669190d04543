"""Cameras that were unusually silent, so that an outage does not read as the person's absence."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from sqlalchemy import Connection

from resight.domain.columns import Filter
from resight.domain.times import now
from resight.ranking.probes import Origin
from resight.store.activity import Span, quiet_cameras

_AROUND_PROBE_SECONDS = 600
_SHORTEST_SECONDS = 60
_PARTS_OF_A_RANGE = 4
_DAY_US = 86_400 * 10**6
_DAYS = 7
_SPANS_BEFORE = 4


def silent_cameras(connection: Connection, origins: Sequence[Origin], where: Filter) -> set[int]:
    """Look around the first probe's time, and at each quarter of the range that was searched."""
    silent = set()
    for start, end in _spans(origins, where):
        length = end - start
        period = -(-length // _DAY_US) * _DAY_US
        days = [(start - back * period, end - back * period) for back in range(1, _DAYS + 1)]
        before = [(start - back * length, end - back * length) for back in range(1, _SPANS_BEFORE + 1)]
        for key, first_us, busy in quiet_cameras(connection, (start, end), days + before):
            if _is_usually_busy(
                [b for b, day in zip(busy, days, strict=False) if day[1] >= first_us], busy[_DAYS:]
            ):
                silent.add(key)
    return (silent if where.cameras is None else silent & where.cameras) - where.exclude_cameras


def _is_usually_busy(on_earlier_days: list[bool], just_before: list[bool]) -> bool:
    """Earlier days tell an outage from a night or a weekend. A new camera can be judged only by its last hours."""
    if len(on_earlier_days) < 2:
        return all(just_before) and all(on_earlier_days)
    return sum(on_earlier_days) >= 2 / 3 * len(on_earlier_days) and all(on_earlier_days[_DAYS - 1 :])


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
