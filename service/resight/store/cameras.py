"""Cameras: a name for people, a small key for the index."""

from collections.abc import Collection, Iterable
from enum import IntEnum
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, case, exists, func, select

from resight.store.changes import change_state, take_numbers
from resight.store.tables import cameras, crops

_LASTING_US = 120 * 10**6
_OWN = crops.c.camera_key == cameras.c.key


class Standing(IntEnum):
    NAMED = 0
    """Known from labels or travel times, and has never sent a crop."""
    BRIEF = 1
    """Its crops, if any are left, span too little time for a silence to mean anything."""
    LASTING = 2
    RETIRED = 3


IN_SERVICE = cameras.c.standing != Standing.RETIRED.value
IS_LASTING = cameras.c.standing == Standing.LASTING.value


def camera_keys(connection: Connection, names: Collection[str] | None = None) -> dict[str, int]:
    query = select(cameras.c.name, cameras.c.key)
    rows = connection.execute(query if names is None else query.where(cameras.c.name.in_(names)))
    return {name: key for name, key in rows}


def camera_standings(connection: Connection) -> dict[str, Standing]:
    rows = connection.execute(select(cameras.c.name, cameras.c.standing))
    return {name: Standing(standing) for name, standing in rows}


def register_cameras(connection: Connection, names: Iterable[str]) -> dict[str, int]:
    """Return these cameras' keys, giving one to each name that is new and putting retired ones back in service."""
    keys = camera_keys(connection, names := set(names))
    first = (connection.scalar(select(func.max(cameras.c.key))) or 0) + 1
    new = {name: key for key, name in enumerate(sorted(names - keys.keys()), first)}
    if new:
        connection.execute(cameras.insert(), [{"key": key, "name": name} for name, key in new.items()])
        _changed(connection)
    _set_standing(connection, cameras.c.key.in_(keys.values()) & ~IN_SERVICE, Standing.BRIEF.value)
    return keys | new


def beyond_limit(connection: Connection, names: Collection[str], limit: int) -> set[str]:
    """Those of the names that there is no place for, among the cameras in service."""
    serving = connection.scalars(select(cameras.c.name).where(IN_SERVICE, cameras.c.name.in_(names)))
    if not (new := sorted(set(names).difference(serving))):
        return set()
    taken = connection.execute(select(func.count()).select_from(cameras).where(IN_SERVICE)).scalar_one()
    return set(new[max(limit - taken, 0) :])


def update_standings(connection: Connection, keys: Collection[int]) -> None:
    """Call it when these cameras have gained or lost crops, or their crops have new times."""
    first, last = (select(end(crops.c.time_us)).where(_OWN).scalar_subquery() for end in (func.min, func.max))
    standing = case((last - first >= _LASTING_US, Standing.LASTING.value), else_=Standing.BRIEF.value)
    _set_standing(connection, cameras.c.key.in_(keys) & IN_SERVICE, standing)


def retire_cameras(connection: Connection, names: Collection[str] | None) -> list[str]:
    """With no names, take all that have sent crops and have none left. Return those that were in service."""
    emptied = (cameras.c.standing != Standing.NAMED.value) & ~exists().where(_OWN)
    return _set_standing(
        connection, emptied if names is None else cameras.c.name.in_(names), Standing.RETIRED.value
    )


def camera_activity(connection: Connection, hour_ago_us: int, day_ago_us: int) -> list[Row[*tuple[Any, ...]]]:
    """For each camera in service: name, latest capture, when that arrived, and crops since each of the two times."""
    latest = [
        select(column).where(_OWN).order_by(crops.c.time_us.desc()).limit(1)
        for column in (crops.c.time_us, crops.c.received_us)
    ]
    counts = [
        select(func.count()).where(_OWN, crops.c.time_us >= since) for since in (hour_ago_us, day_ago_us)
    ]
    columns = [part.correlate(cameras).scalar_subquery() for part in (*latest, *counts)]
    return list(
        connection.execute(select(cameras.c.name, *columns).where(IN_SERVICE).order_by(cameras.c.name))
    )


def _set_standing(
    connection: Connection, where: ColumnElement[bool], standing: ColumnElement[int] | int
) -> list[str]:
    update = cameras.update().where(where, cameras.c.standing != standing).values(standing=standing)
    if names := sorted(connection.scalars(update.returning(cameras.c.name))):
        _changed(connection)
    return names


def _changed(connection: Connection) -> None:
    change_state(connection, cameras_version=take_numbers(connection)[0])
