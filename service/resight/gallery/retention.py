"""Forgetting crops by age, and the clock that this goes by."""

import logging
import time

from sqlalchemy import Connection

from resight.context import Context
from resight.domain.callers import SYSTEM, Caller
from resight.domain.times import DAY_US, from_micros, now, to_micros
from resight.gallery.removal import Removal
from resight.schemas.admin import Clock
from resight.store.crops import Condition, matching
from resight.store.probes import older_than, select_probes
from resight.store.tables import crops
from resight.sync.timekeeper import Timekeeper

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_WARNINGS = 3600


def kept_longer_than(timekeeper: Timekeeper, period_us: int) -> Condition:
    kept_from = crops.c.kept_from_us
    had_its_time = kept_from.is_(None) | (kept_from <= timekeeper.running.running_us - period_us)
    return matching(until_us=timekeeper.earliest_us() - period_us) & had_its_time


class Retention:
    def __init__(self, context: Context, removal: Removal) -> None:
        self._context = context
        self._removal = removal
        self._quiet_until = time.monotonic()

    def expire(self) -> None:
        """Delete what is older than the retention period and not held."""
        timekeeper, days = self._context.timekeeper, self._context.settings.retention_days
        if period_us := timekeeper.retention_us:
            self._warn_of_lag()
            self._expire_probes(timekeeper.earliest_us() - period_us)
            too_old = kept_longer_than(timekeeper, period_us)
            for _ in self._removal.crops(SYSTEM, "expire", too_old, retention_days=days):
                if self._context.jobs.stopping.is_set():
                    break
        if self._removal.unscrubbed:
            self._removal.scrub()

    def keep_time(self) -> None:
        self._context.write_urgently(self._context.timekeeper.tick)

    def clock(self) -> Clock:
        trusted = from_micros(self._context.timekeeper.earliest_us())
        return Clock(now=now(), trusted=trusted)

    def confirm_clock(self, caller: Caller) -> Clock:
        """An admin vouches for the time, so that retention catches up."""

        def write(connection: Connection) -> None:
            self._context.audit.record(caller, "confirm_clock", **self.clock().model_dump(mode="json"))
            self._context.timekeeper.trust_clock(connection)

        self._context.write_urgently(write)
        return self.clock()

    def _expire_probes(self, cutoff_us: int) -> None:
        def write(connection: Connection) -> None:
            ids, days = (
                select_probes(connection, older_than(cutoff_us)).free,
                self._context.settings.retention_days,
            )
            self._removal.probes(connection, SYSTEM, "expire", ids, retention_days=days)

        with self._context.database.read() as connection:
            due = select_probes(connection, older_than(cutoff_us)).free
        if due:
            self._context.write_urgently(write)

    def _warn_of_lag(self) -> None:
        days = (to_micros(now()) - self._context.timekeeper.earliest_us()) / DAY_US
        if days > 1 and time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + _SECONDS_BETWEEN_WARNINGS
            logger.warning(
                "The clock jumped, or the servers were stopped, so retention is %.1f days behind it. "
                "If the time is right, POST /clock/confirm.",
                days,
            )
