"""Placing and releasing holds."""

from sqlalchemy import Connection

from resight.access.crops import visible_crops
from resight.context import Context
from resight.domain.callers import Caller
from resight.domain.errors import NotFound
from resight.domain.times import now, to_micros
from resight.schemas.fields import read_range
from resight.schemas.gallery import Hold, NewHold
from resight.store.holds import delete_hold, insert_hold, read_holds


class Holding:
    def __init__(self, context: Context) -> None:
        self._context = context

    def place(self, caller: Caller, request: NewHold) -> Hold:
        """A range also covers crops that arrive later. With no cameras named, it covers all of the key's."""
        self._context.require_case(request.case)
        since_us, until_us = read_range(request.since, request.until, self._context.settings.timezone)
        ids = list(dict.fromkeys(int(crop_id) for crop_id in request.crop_ids or ()))
        cameras = None if ids else caller.narrow(request.cameras)

        def write(connection: Connection) -> Hold:
            visible_crops(connection, caller, ids)
            hold_id = insert_hold(
                connection,
                ids,
                cameras=None if cameras is None else sorted(cameras),
                since_us=since_us,
                until_us=until_us,
                case_name=request.case,
                reason=request.reason,
                placed_by=caller.name,
                placed_us=to_micros(now()),
            )
            [hold] = read_holds(connection, hold_id)
            details = hold.model_dump(mode="json", exclude={"placed_by", "placed_at"}, exclude_none=True)
            self._context.audit.record(caller, "place_hold", **details)
            return hold

        return self._context.writer.run(write)

    def all(self, caller: Caller) -> list[Hold]:
        """A key that is limited to cameras sees only its own holds."""
        with self._context.database.read() as connection:
            holds = read_holds(connection)
        return [hold for hold in holds if caller.cameras is None or hold.placed_by == caller.name]

    def release(self, caller: Caller, hold_id: int) -> Hold:
        def write(connection: Connection) -> Hold:
            if not (found := read_holds(connection, hold_id)):
                raise NotFound(f"There is no hold {hold_id}.")
            delete_hold(connection, hold_id)
            self._context.audit.record(caller, "release_hold", found[0].case, id=hold_id)
            return found[0]

        return self._context.writer.run(write)
