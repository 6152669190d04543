"""Holds, which keep crops from expiry and erasure."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, exists, func, or_, select

from resight.domain.times import from_micros, from_optional_micros
from resight.schemas.gallery import Hold
from resight.store.changes import take_numbers
from resight.store.crops import Condition
from resight.store.tables import cameras, crops, held_crops, holds


def is_held(connection: Connection) -> Condition:
    """A range covers a crop by its corrected time or its original one, so a clock correction frees nothing."""
    named = cameras.alias()
    camera_id = select(named.c.name).where(named.c.key == crops.c.camera_key).correlate(crops)
    in_range = in_held_range(connection, camera_id.scalar_subquery(), crops.c.time_us, crops.c.captured_us)
    return exists().where(held_crops.c.crop_id == crops.c.id) | in_range


def in_held_range(
    connection: Connection, camera_id: ColumnElement[str], *times: ColumnElement[int]
) -> Condition:
    """Whether a hold covers the camera at one of these times. The statement does not grow with the holds."""
    elements = func.json_each if connection.dialect.name == "sqlite" else func.json_array_elements_text
    listed = elements(holds.c.cameras).table_valued("value")
    since, until = holds.c.since_us, holds.c.until_us
    return (
        exists()
        .where(
            ~holds.c.by_id,
            or_(*(time.between(func.coalesce(since, time), func.coalesce(until, time)) for time in times)),
            holds.c.cameras.is_(None) | exists().where(listed.c.value == camera_id).correlate_except(listed),
        )
        .correlate_except(holds)
    )


def insert_hold(connection: Connection, crop_ids: Sequence[int], **columns: Any) -> int:
    hold_id = take_numbers(connection)[0]
    connection.execute(holds.insert().values(id=hold_id, by_id=bool(crop_ids), **columns))
    if crop_ids:
        connection.execute(held_crops.insert(), [{"crop_id": crop, "hold_id": hold_id} for crop in crop_ids])
    return hold_id


def read_holds(connection: Connection, hold_id: int | None = None) -> list[Hold]:
    query = select(holds).order_by(holds.c.id)
    return [
        Hold(
            id=row.id,
            crop_ids=_crop_ids(connection, row.id) if row.by_id else None,
            cameras=row.cameras,
            since=from_optional_micros(row.since_us),
            until=from_optional_micros(row.until_us),
            case=row.case_name,
            reason=row.reason,
            placed_by=row.placed_by,
            placed_at=from_micros(row.placed_us),
        )
        for row in connection.execute(query if hold_id is None else query.where(holds.c.id == hold_id)).all()
    ]


def delete_hold(connection: Connection, hold_id: int) -> None:
    connection.execute(holds.delete().where(holds.c.id == hold_id))


def _crop_ids(connection: Connection, hold_id: int) -> list[str]:
    query = select(held_crops.c.crop_id).where(held_crops.c.hold_id == hold_id).order_by(held_crops.c.crop_id)
    return [str(crop_id) for crop_id in connection.scalars(query)]
