"""When cameras were busy and when they were quiet."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import BigInteger, ColumnElement, Connection, Select, bindparam, exists, func, select

from resight.domain.times import DAY_US
from resight.store.cameras import IS_LASTING
from resight.store.tables import cameras, crops

Span = tuple[int, int]
"""From and to, in Unix microseconds."""


DAYS = 7
_SPANS_BEFORE = 4


@dataclass(frozen=True, slots=True)
class QuietCamera:
    key: int
    busy_by_days_back: dict[int, bool]
    """Whether it had crops at the same hour, on each of its last seven days."""
    busy_until_it_stopped: bool
    """Whether it had some in each of the last few spans of the same length."""


def last_crop_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(crops.c.id))) or 0


def count_after(connection: Connection, crop_id: int) -> int:
    return connection.execute(select(func.count()).where(crops.c.id > crop_id)).scalar_one()


def time_of_latest(connection: Connection, skipped: int) -> int | None:
    """Return the time of the crop that has `skipped` later ones."""
    query = select(crops.c.time_us).order_by(crops.c.time_us.desc()).offset(skipped).limit(1)
    time_us: int | None = connection.scalar(query)
    return time_us


def latest_crops(
    connection: Connection, until_us: int, after_us: int | None, limit: int
) -> NDArray[np.int64]:
    """Return rows of id, camera key, time and track hash, the latest first."""
    query = select(crops.c.id, crops.c.camera_key, crops.c.time_us, crops.c.track_hash).where(
        crops.c.time_us <= until_us
    )
    if after_us is not None:
        query = query.where(crops.c.time_us > after_us)
    rows = connection.execute(query.order_by(crops.c.time_us.desc()).limit(limit))
    return np.fromiter(chain.from_iterable(rows), np.int64).reshape(-1, 4)


def quiet_cameras(connection: Connection, span: Span, among: Collection[int] | None) -> Iterator[QuietCamera]:
    """Yield each camera that had crops before `span` and none in it, with its habits up to its last crop."""
    start, end = span
    period = -((start - end) // DAY_US) * DAY_US
    given = {"start": start, "end": end, "period": period, "among": list(among or ())}
    for key, first_us, skipped, *busy in connection.execute(_QUIET if among is None else _QUIET_AMONG, given):
        days = {
            back: bool(had)
            for back, had in enumerate(busy[:DAYS], skipped + 1)
            if end - back * period >= first_us
        }
        yield QuietCamera(key, days, all(busy[DAYS:]))


def _quiet(chosen: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    start, end, period = (bindparam(name, type_=BigInteger) for name in ("start", "end", "period"))
    own = crops.c.camera_key == cameras.c.key
    first = select(func.min(crops.c.time_us)).where(own).scalar_subquery()
    last = select(func.max(crops.c.time_us)).where(own, crops.c.time_us < start).scalar_subquery()
    quiet = (
        select(cameras.c.key, first.label("first"), last.label("last"))
        .where(chosen, ~exists().where(own, crops.c.time_us.between(start, end)))
        .cte("quiet")
        .prefix_with("MATERIALIZED")
    )
    # The days since it stopped say nothing about its habits, however many they are.
    skipped = (start - quiet.c.last) // period
    starts = [start - (skipped + back) * period for back in range(1, DAYS + 1)]
    starts += [quiet.c.last - back * (end - start) for back in range(1, _SPANS_BEFORE + 1)]
    busy = [
        exists().where(
            crops.c.camera_key == quiet.c.key, crops.c.time_us.between(since, since + (end - start))
        )
        for since in starts
    ]
    return select(quiet.c.key, quiet.c.first, skipped, *busy).where(quiet.c.last.is_not(None))


_QUIET = _quiet(IS_LASTING)
_QUIET_AMONG = _quiet(IS_LASTING & cameras.c.key.in_(bindparam("among", expanding=True)))
