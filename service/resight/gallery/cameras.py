"""The cameras in service: listing them, keeping to the limit, and retiring them."""

from collections.abc import Collection
from datetime import timedelta

from sqlalchemy import Connection

from resight.context import Context
from resight.domain.callers import Caller
from resight.domain.errors import Detail
from resight.domain.times import from_optional_micros, now, to_micros
from resight.schemas.fields import invalid
from resight.schemas.gallery import Camera, NewRetirement
from resight.store.cameras import Standing, camera_activity, camera_standings, retire_cameras


class CameraList:
    def __init__(self, context: Context) -> None:
        self._context = context

    def all(self, caller: Caller) -> list[Camera]:
        hour_ago, day_ago = (to_micros(now() - timedelta(hours=hours)) for hours in (1, 24))
        with self._context.database.read() as connection:
            rows = camera_activity(connection, hour_ago, day_ago)
        return [
            Camera(
                camera_id=name,
                last_capture=from_optional_micros(captured_us),
                last_received=from_optional_micros(received_us),
                crops_last_hour=in_hour,
                crops_last_day=in_day,
            )
            for name, captured_us, received_us, in_hour, in_day in rows
            if caller.sees(name)
        ]

    def retire(self, caller: Caller, request: NewRetirement) -> list[str]:
        """Their crops stay, and a new one puts its camera back in service."""

        def write(connection: Connection) -> list[str]:
            known = camera_standings(connection)
            refuse_cameras(caller, [name for name in request.cameras or () if name not in known], known)
            retired = retire_cameras(connection, request.cameras)
            self._context.audit.record(caller, "retire_cameras", cameras=retired)
            return retired

        return self._context.writer.run(write)


def that_sent_crops(connection: Connection) -> set[str]:
    return {name for name, standing in camera_standings(connection).items() if standing != Standing.NAMED}


def lookalike(name: str, known: Collection[str]) -> str | None:
    return min((other for other in known if other.casefold() == name.casefold()), default=None)


def refuse_cameras(caller: Caller, unknown: Collection[str], known: Collection[str]) -> None:
    """A mistyped camera would select nothing, and look as if it had worked."""
    visible, faults = [name for name in known if caller.sees(name)], []
    for name in sorted(unknown)[:20]:
        hint = f" Did you mean {meant!r}?" if (meant := lookalike(name, visible)) else ""
        faults.append(Detail(None, "cameras", f"The camera {name!r} has never sent a crop.{hint}"))
    if faults:
        raise invalid(faults)
