"""When cameras were busy and when they were quiet."""

from collections.abc import Sequence
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Select, bindparam, exists, func, select

from resight.store.tables import cameras, crops

Span = tuple[int, int]
"""From and to, in Unix microseconds."""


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


def quiet_cameras(
    connection: Connection, span: Span, others: Sequence[Span]
) -> list[tuple[int, int, list[bool]]]:
    """For each camera that has crops, but none in `span`: its key, its first time, and which `others` have some."""
    bounds = {
        f"{end}{place}": at
        for place, pair in enumerate([span, *others])
        for end, at in zip("ab", pair, strict=True)
    }
    rows = connection.execute(_quiet(len(others)), bounds)
    return [(key, first_us, busy) for key, first_us, *busy in rows if first_us is not None]


@cache
def _quiet(count: int) -> Select[*tuple[Any, ...]]:
    own = crops.c.camera_key == cameras.c.key
    busy = [
        exists().where(own, crops.c.time_us.between(bindparam(f"a{place}"), bindparam(f"b{place}")))
        for place in range(count + 1)
    ]
    first = select(func.min(crops.c.time_us)).where(own).scalar_subquery()
    return select(cameras.c.key, first, *busy[1:]).where(~busy[0])
