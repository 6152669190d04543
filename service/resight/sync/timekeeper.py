"""What time it is, for a server whose clock may be wrong."""

from dataclasses import replace
from time import monotonic_ns

from sqlalchemy import Connection

from resight.domain.times import DAY_US, now, to_micros
from resight.store.database import Database
from resight.store.running_time import RunningTime, read_clock, read_running_time, write_running_time

_SHORTEST_MEMORY_US = 7 * DAY_US


class Timekeeper:
    """Compares the clock with the time that has really passed. Safe to share between threads."""

    def __init__(self, database: Database, retention_days: float | None) -> None:
        self.retention_us = round(retention_days * DAY_US) if retention_days else None
        with database.read() as connection:
            self._last = read_running_time(connection), monotonic_ns()

    @property
    def running(self) -> RunningTime:
        known, at_ns = self._last
        return replace(known, running_us=known.running_us + (monotonic_ns() - at_ns) // 1000)

    def tick(self, connection: Connection) -> None:
        """Store how long this process has run, and any jump of the clock."""
        self._keep(
            connection, read_running_time(connection).after(self.running.running_us, read_clock(connection))
        )

    def trust_clock(self, connection: Connection) -> None:
        self._keep(connection, RunningTime.trusting(self.running.running_us, read_clock(connection)))

    def earliest_us(self) -> int:
        """The time to expire crops by. A jump forwards counts only once it has stood for a retention period."""
        running = self.running
        return min(to_micros(now()), running.running_us + running.offsets_during(self.retention_us or 0)[0])

    def latest_us(self) -> int:
        """The time to judge new crops by. A jump backwards makes none of them look early."""
        running = self.running
        offsets = running.offsets_during(max(self.retention_us or 0, _SHORTEST_MEMORY_US))
        return max(to_micros(now()), running.running_us + max(offsets))

    def _keep(self, connection: Connection, running: RunningTime) -> None:
        self._last = running, monotonic_ns()
        write_running_time(connection, running)
