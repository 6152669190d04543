"""Cameras: a name for people, a small key for the index."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection, Row, func, select

from resight.store.changes import change_state, take_numbers
from resight.store.tables import cameras, crops


def camera_keys(connection: Connection) -> dict[str, int]:
    return {name: key for key, name in connection.execute(select(cameras.c.key, cameras.c.name))}


def register_cameras(connection: Connection, names: Iterable[str]) -> dict[str, int]:
    """Return every camera's key, giving one to each name that is new."""
    keys = camera_keys(connection)
    new = dict(
        zip(sorted(set(names) - keys.keys()), range(max(keys.values(), default=0) + 1, 2**31), strict=False)
    )
    if new:
        connection.execute(cameras.insert(), [{"key": key, "name": name} for name, key in new.items()])
        change_state(connection, cameras_version=take_numbers(connection)[0])
    return keys | new


def camera_activity(connection: Connection, hour_ago_us: int, day_ago_us: int) -> list[Row[*tuple[Any, ...]]]:
    """For each camera: name, latest capture, when that arrived, and crops since each of the two times."""
    own = crops.c.camera_key == cameras.c.key
    latest = [
        select(column).where(own).order_by(crops.c.time_us.desc()).limit(1)
        for column in (crops.c.time_us, crops.c.received_us)
    ]
    counts = [
        select(func.count()).where(own, crops.c.time_us >= since) for since in (hour_ago_us, day_ago_us)
    ]
    columns = [part.correlate(cameras).scalar_subquery() for part in (*latest, *counts)]
    return list(connection.execute(select(cameras.c.name, *columns).order_by(cameras.c.name)))
