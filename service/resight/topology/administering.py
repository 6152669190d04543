"""What an admin tells the service about its site: labels, travel times, moved cameras and wrong clocks."""

from collections.abc import Iterable
from datetime import timedelta

from sqlalchemy import Connection

from resight.context import Context
from resight.domain.callers import Caller
from resight.domain.errors import Conflict, Detail, InvalidInput, NotFound
from resight.domain.times import (
    from_micros,
    from_optional_micros,
    now,
    parse_capture_time,
    parse_time,
    to_micros,
)
from resight.schemas.fields import invalid, read_range
from resight.schemas.topology import CorrectedClock, Move, NewClockCorrection, NewFit, NewMove, Sighting
from resight.store.cameras import beyond_limit, register_cameras
from resight.store.clocks import Correction, correct_clock
from resight.store.topology import (
    DeclaredRoute,
    Label,
    mark_stale,
    read_declared,
    record_move,
    replace_declared,
)
from resight.topology.learning import Learning

_DAY_SECONDS = 86_400


class Administering:
    def __init__(self, context: Context, learning: Learning) -> None:
        self._context = context
        self._learning = learning

    def fit(self, caller: Caller, request: NewFit) -> None:
        sightings, routes = request.sightings or [], request.travel_times or []
        times = self._times(sightings)
        names = {sighting.camera_id for sighting in sightings}
        keys = self._register(names.union(*((route.from_camera, route.to_camera) for route in routes)))
        people: dict[str, int] = {}
        labels = [
            Label(people.setdefault(sighting.person_id, len(people)), keys[sighting.camera_id], time)
            for sighting, time in zip(sightings, times, strict=True)
        ]
        declared = [
            DeclaredRoute(keys[r.from_camera], keys[r.to_camera], r.min_seconds, r.max_seconds, r.both_ways)
            for r in routes
        ]
        self._learning.fit(
            caller,
            None if request.sightings is None else labels,
            None if request.travel_times is None else declared,
        )

    def move(self, caller: Caller, request: NewMove) -> Move:
        """Forget the camera's travel times, and learn them afresh from what it sees after the move."""
        key = self._key(request.camera_id)
        try:
            moved_at = (
                now()
                if request.moved_at is None
                else parse_capture_time(request.moved_at, self._context.settings.timezone)
            )
        except InvalidInput as error:
            raise invalid([Detail(None, "moved_at", str(error))]) from error
        move = Move(camera_id=request.camera_id, moved_at=moved_at)

        def write(connection: Connection) -> None:
            declared = read_declared(connection)
            replace_declared(connection, [route for route in declared if key not in route[:2]])
            record_move(connection, key, to_micros(moved_at))
            mark_stale(connection)
            self._context.audit.record(caller, "move_camera", **move.model_dump(mode="json"))

        self._context.writer.run(write)
        self._learning.fit(caller)
        return move

    def correct_clock(self, caller: Caller, request: NewClockCorrection) -> CorrectedClock:
        key = self._key(request.camera_id)
        since_us, until_us = read_range(request.since, request.until, self._context.settings.timezone)

        def write(connection: Connection) -> CorrectedClock:
            times = correct_clock(
                connection, Correction(key, since_us, until_us, round(request.offset_seconds * 1e6))
            )
            self._require_sane(times, request.offset_seconds)
            done = CorrectedClock(
                camera_id=request.camera_id,
                offset_seconds=request.offset_seconds,
                since=from_optional_micros(since_us),
                until=from_optional_micros(until_us),
                crops=len(times),
            )
            mark_stale(connection)
            self._context.audit.record(caller, "correct_clock", **done.model_dump(mode="json"))
            return done

        done = self._context.writer.run(write)
        self._learning.fit(caller)
        return done

    def _require_sane(self, times: list[int], offset_seconds: float) -> None:
        """A mistyped offset must not hide crops in the future, or age them into deletion."""
        if not times:
            return
        days, earliest = self._context.settings.retention_days, from_micros(min(times))
        try:
            for time in (earliest, from_micros(max(times))):
                parse_capture_time(time, None, self._context.timekeeper.latest_us())
            if days and offset_seconds < -_DAY_SECONDS and earliest < now() - timedelta(days=days):
                raise InvalidInput(
                    f"{earliest.isoformat()} is past the retention period, so crops would be deleted."
                )
        except InvalidInput as error:
            raise invalid([Detail(None, "offset_seconds", f"The corrected time {error}")]) from error

    def _times(self, sightings: Iterable[Sighting]) -> list[int]:
        times, faults = [], []
        for index, sighting in enumerate(sightings):
            try:
                times.append(to_micros(parse_time(sighting.timestamp, self._context.settings.timezone)))
            except InvalidInput as error:
                faults.append(Detail(index, "timestamp", str(error)))
        if faults:
            raise invalid(faults[:1000])
        return times

    def _register(self, names: set[str]) -> dict[str, int]:
        def write(connection: Connection) -> dict[str, int]:
            limit = self._context.settings.max_cameras
            if len(names) > limit or beyond_limit(connection, names, limit):
                raise Conflict(
                    f"These cameras would take the site past RESIGHT_MAX_CAMERAS, which is {limit}."
                )
            return register_cameras(connection, names)

        return self._context.writer.run(write) if names else {}

    def _key(self, camera_id: str) -> int:
        if (key := self._context.follower.catch_up().camera_keys.get(camera_id)) is None:
            raise NotFound(f"There is no camera {camera_id!r}.")
        return key
