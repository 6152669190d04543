"""Placing and releasing holds."""

from sqlalchemy import Connection

from resight.access.cases import follow_case, require_case
from resight.access.crops import visible_crops
from resight.context import Context
from resight.domain.callers import Caller
from resight.domain.errors import NotFound
from resight.domain.times import now, to_micros
from resight.gallery.cameras import refuse_cameras, that_sent_crops
from resight.schemas.fields import read_range
from resight.schemas.gallery import Hold, NewHold
from resight.store.holds import delete_hold, insert_hold, read_holds


class Holding:
    def __init__(self, context: Context) -> None:
        self._context = context

    def place(self, caller: Caller, request: NewHold) -> Hold:
        """A range or a case also covers later crops. With no cameras named, a range covers all of the key's."""
        if request.case_id is None:
            self._context.require_case(request.case)
        since_us, until_us = read_range(request.since, request.until, self._context.settings.timezone)
        ids = list(dict.fromkeys(int(crop_id) for crop_id in request.crop_ids or ()))
        cameras = None if ids or request.case_id else caller.narrow(request.cameras)

        def write(connection: Connection) -> Hold:
            visible_crops(connection, caller, ids)
            if request.cameras:
                known = that_sent_crops(connection)
                refuse_cameras(caller, set(request.cameras) - known, known)
            case = require_case(connection, int(request.case_id), request.case) if request.case_id else None
            hold_id = insert_hold(
                connection,
                ids,
                cameras=None if cameras is None else sorted(cameras),
                reason=request.reason,
                since_us=since_us,
                until_us=until_us,
                follows_case=case is not None,
                case_name=case.reference if case else request.case,
                placed_by=caller.name,
                placed_us=to_micros(now()),
            )
            [hold] = read_holds(connection, caller, hold_id)
            details = hold.model_dump(
                mode="json", exclude={"crops", "placed_by", "placed_at"}, exclude_none=True
            )
            self._context.audit.record(caller, "place_hold", **details)
            if case:
                follow_case(connection, self._context.audit, caller, case)
                [hold] = read_holds(connection, caller, hold_id)
            return hold

        return self._context.write_urgently(write)

    def all(self, caller: Caller) -> list[Hold]:
        with self._context.database.read() as connection:
            return read_holds(connection, caller)

    def release(self, caller: Caller, hold_id: int) -> Hold:
        def write(connection: Connection) -> Hold:
            if not (found := read_holds(connection, caller, hold_id)):
                raise NotFound(f"There is no hold {hold_id}.")
            delete_hold(connection, hold_id)
            self._context.audit.record(caller, "release_hold", found[0].case, id=hold_id)
            return found[0]

        return self._context.write_urgently(write)
