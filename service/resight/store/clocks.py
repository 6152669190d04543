"""Corrections of cameras' clocks. A crop keeps the time that it came with beside the corrected one."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from sqlalchemy import Connection, select

from resight.store.cameras import update_standings
from resight.store.changes import record_rewrite, take_numbers
from resight.store.crops import matching
from resight.store.tables import clock_corrections, crops


@dataclass(frozen=True, slots=True)
class Correction:
    camera_key: int
    since_us: int | None
    until_us: int | None
    offset_us: int

    def covers(self, camera_key: int, captured_us: int) -> bool:
        return (
            camera_key == self.camera_key
            and (self.since_us is None or self.since_us <= captured_us)
            and (self.until_us is None or captured_us <= self.until_us)
        )

    def is_outlived_by(self, camera_key: int, captured_us: int, now_us: int) -> bool:
        """Whether a new crop's own time is nearer to now than its corrected one, which is in the future."""
        ahead_us = captured_us + self.offset_us - now_us
        return self.covers(camera_key, captured_us) and ahead_us > max(abs(captured_us - now_us), _SLACK_US)


_SLACK_US = 600 * 10**6
_READ = select(clock_corrections).order_by(clock_corrections.c.id.desc())


def read_corrections(connection: Connection) -> list[Correction]:
    """The latest first."""
    return [Correction(*row[1:]) for row in connection.execute(_READ)]


def corrected(corrections: Sequence[Correction], camera_key: int, captured_us: int) -> int:
    """Turn a time by a camera's own clock into the site's."""
    for correction in corrections:
        if correction.covers(camera_key, captured_us):
            return captured_us + correction.offset_us
    return captured_us


def end_correction(connection: Connection, correction: Correction, until_us: int) -> None:
    connection.execute(clock_corrections.update().filter_by(**asdict(correction)).values(until_us=until_us))


def correct_clock(connection: Connection, correction: Correction) -> list[int]:
    """Store a correction, apply it to the crops that are there, and return the new times of those that changed."""
    connection.execute(
        clock_corrections.insert().values(id=take_numbers(connection)[0], **asdict(correction))
    )
    time_us = crops.c.captured_us + correction.offset_us
    in_range = matching(since_us=correction.since_us, until_us=correction.until_us, time=crops.c.captured_us)
    update = crops.update().where(
        crops.c.camera_key == correction.camera_key, in_range, crops.c.time_us != time_us
    )
    if rows := connection.execute(
        update.values(time_us=time_us).returning(crops.c.id, crops.c.time_us)
    ).all():
        record_rewrite(connection, [row.id for row in rows])
        update_standings(connection, [correction.camera_key])
    return [row.time_us for row in rows]
