"""Holds, which keep crops from expiry and erasure."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, exists, func, or_, select, union

from resight.domain.callers import Caller
from resight.domain.times import from_micros, from_optional_micros
from resight.schemas.cases import CaseSummary
from resight.schemas.gallery import Hold
from resight.store.bulk import insert_missing
from resight.store.cases import IS_REJECTED, crops_in_case
from resight.store.changes import take_numbers
from resight.store.crops import Condition, count_crops, matching
from resight.store.tables import (
    cameras,
    case_searches,
    cases,
    clock_corrections,
    crops,
    held_crops,
    holds,
    probe_uses,
)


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
    by_id = bool(crop_ids or columns.get("follows_case"))
    connection.execute(holds.insert().values(id=hold_id, by_id=by_id, **columns))
    hold_crops(connection, hold_id, crop_ids)
    return hold_id


def hold_crops(connection: Connection, hold_id: int, crop_ids: Iterable[int]) -> None:
    insert_missing(connection, held_crops, [{"crop_id": crop, "hold_id": hold_id} for crop in crop_ids])


def extend_case_holds(connection: Connection, case: CaseSummary) -> dict[int, list[int]]:
    """Give each hold that follows the case the crops that it lacks, and return those.

    They are the crops that someone has confirmed, and those that were searched with and not rejected.
    """
    case_id, added = int(case.id), {}
    searched_with = (
        select(probe_uses.c.crop_id)
        .join(case_searches)
        .where(case_searches.c.case_id == case_id, ~probe_uses.c.withdrawn, probe_uses.c.crop_id.is_not(None))
        .where(probe_uses.c.crop_id.not_in(crops_in_case(case_id, IS_REJECTED)))
    )
    following = select(holds.c.id).where(holds.c.follows_case, holds.c.case_name == case.reference)
    for hold_id in connection.scalars(following).all():
        wanted = union(crops_in_case(case_id, ~IS_REJECTED), searched_with).subquery().c.crop_id
        has = exists().where(held_crops.c.hold_id == hold_id, held_crops.c.crop_id == wanted)
        if ids := sorted(connection.scalars(select(wanted).where(~has))):
            hold_crops(connection, hold_id, ids)
            added[hold_id] = ids
    return added


def names_case(connection: Connection, reference: str) -> bool:
    return bool(connection.scalar(select(exists().where(holds.c.case_name == reference))))


def read_holds(connection: Connection, caller: Caller, hold_id: int | None = None) -> list[Hold]:
    """A key that is limited to cameras sees only its own holds, and counts only its cameras' crops."""
    query = (
        select(holds, cases.c.id.label("case_id"))
        .outerjoin(cases, holds.c.follows_case & (cases.c.reference == holds.c.case_name))
        .order_by(holds.c.id)
    )
    if caller.cameras is not None:
        query = query.where(holds.c.placed_by == caller.name)
    return [
        Hold(
            id=row.id,
            crops=_count(connection, row, matching(camera_ids=caller.cameras)),
            case_id=row.case_id and str(row.case_id),
            crop_ids=_crop_ids(connection, row.id) if row.by_id and not row.follows_case else None,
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


def _count(connection: Connection, hold: Row[Any], visible: Condition) -> int:
    if hold.by_id:
        return count_crops(connection, visible & crops.c.id.in_(_held_by(hold.id)))
    there = visible & matching(camera_ids=hold.cameras)
    by_time, by_capture = (
        matching(since_us=hold.since_us, until_us=hold.until_us, time=time)
        for time in (crops.c.time_us, crops.c.captured_us)
    )
    count = count_crops(connection, there & by_time)
    # No index has the original times, but they differ only where a clock was corrected.
    if corrected := set(connection.scalars(select(clock_corrections.c.camera_key))):
        count += count_crops(connection, there & crops.c.camera_key.in_(corrected) & by_capture & ~by_time)
    return count


def _held_by(hold_id: int) -> Select[int]:
    return select(held_crops.c.crop_id).where(held_crops.c.hold_id == hold_id)


def _crop_ids(connection: Connection, hold_id: int) -> list[str]:
    return [str(crop_id) for crop_id in sorted(connection.scalars(_held_by(hold_id)))]
