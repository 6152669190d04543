"""Holds, which keep crops from expiry and erasure."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, exists, or_, select

from resight.domain.times import from_micros
from resight.schemas.gallery import Hold
from resight.store.changes import take_numbers
from resight.store.crops import Condition, matching
from resight.store.tables import crops, held_crops, holds


def is_held(connection: Connection) -> Condition:
    """A range covers a crop by its corrected time or its original one, so a clock correction frees nothing."""
    ranges = [
        matching(camera_ids=hold.cameras, since_us=hold.since_us, until_us=hold.until_us, time=time)
        for hold in connection.execute(select(holds).where(~holds.c.by_id))
        for time in (crops.c.time_us, crops.c.captured_us)
    ]
    # A camera that is not known yet compares as NULL, and NOT NULL would select nothing.
    return or_(exists().where(held_crops.c.crop_id == crops.c.id), *ranges).is_(True)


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
            since=None if row.since_us is None else from_micros(row.since_us),
            until=None if row.until_us is None else from_micros(row.until_us),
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
