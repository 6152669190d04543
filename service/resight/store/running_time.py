"""How long the gallery's servers have run, which no wrong clock can change, and what their clock read meanwhile."""

from bisect import bisect_right
from dataclasses import dataclass
from typing import NamedTuple, Self

from sqlalchemy import Connection, func, select

from resight.domain.times import HOUR_US, now, to_micros
from resight.store.tables import running_time

_MOST_STEPS = 1000


class Step(NamedTuple):
    """From this running time on, the clock read `offset_us` more. It jumped, or the servers had been stopped."""

    running_us: int
    offset_us: int


@dataclass(frozen=True, slots=True)
class RunningTime:
    running_us: int
    steps: tuple[Step, ...]

    @classmethod
    def trusting(cls, running_us: int, clock_us: int) -> Self:
        return cls(running_us, (Step(running_us, clock_us - running_us),))

    def after(self, running_us: int, clock_us: int) -> "RunningTime":
        """Add a reading of the clock. A short stop counts as running."""
        running_us = max(running_us, self.running_us)
        jump_us = clock_us - running_us - self.steps[-1].offset_us
        if abs(jump_us) <= HOUR_US:
            return RunningTime(running_us + max(jump_us, 0), self.steps)
        return RunningTime(running_us, (*self.steps, Step(running_us, clock_us - running_us))[-_MOST_STEPS:])

    def offsets_during(self, last_us: int) -> list[int]:
        """Those that were in force in this much of the latest running time, the earliest first."""
        first = bisect_right(self.steps, self.running_us - last_us, key=lambda step: step.running_us)
        return [step.offset_us for step in self.steps[max(first - 1, 0) :]]


def read_clock(connection: Connection) -> int:
    """The earlier of this machine's time and PostgreSQL's, so that one fast replica misleads no other."""
    if connection.dialect.name == "sqlite":
        return to_micros(now())
    return to_micros(min(now(), connection.execute(select(func.clock_timestamp())).scalar_one()))


def read_running_time(connection: Connection) -> RunningTime:
    if row := connection.execute(select(running_time)).first():
        return RunningTime(row.running_us, tuple(Step(*step) for step in row.steps))
    return RunningTime.trusting(0, read_clock(connection))


def write_running_time(connection: Connection, time: RunningTime) -> None:
    connection.execute(running_time.delete())
    connection.execute(running_time.insert().values(running_us=time.running_us, steps=time.steps))
