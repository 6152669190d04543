"""The append-only, hash-chained record of who did what."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import tzinfo
from typing import Any

from sqlalchemy import Row

from resight.domain.callers import SYSTEM, Caller
from resight.domain.errors import Damaged, DiskFull
from resight.domain.times import from_micros
from resight.schemas.admin import AuditCheck, AuditEntry, AuditPage, AuditQuery
from resight.schemas.fields import read_range
from resight.store.audit import append_entry, follow_chain, read_entries
from resight.store.database import Database
from resight.store.writer import Writer


class AuditLog:
    def __init__(self, database: Database, zone: tzinfo | None) -> None:
        self.database = database
        self._zone = zone
        self._writer = Writer(database)
        self._witnessed = threading.local()
        self._not_done: set[int] = set()

    def record(self, caller: Caller, action: str, case: str | None = None, **details: Any) -> int:
        """Return the entry's number once it is durable. Details are JSON values, never pixels or vectors.

        Call it before replying, or inside the write that it records: what cannot be logged must not happen.
        """
        text = json.dumps(details, separators=(",", ":"))
        self._withdraw()
        number = self._writer.run(
            lambda connection: append_entry(connection, caller.name, action, case, text)
        )
        getattr(self._witnessed, "numbers", []).append(number)
        return number

    @contextmanager
    def witnessing(self) -> Iterator[None]:
        """Wrap a transaction of the gallery. If the disk has no room for it, the log says that it was not done."""
        self._witnessed.numbers = numbers = list[int]()
        try:
            yield
        except DiskFull:
            self._not_done = self._not_done.union(numbers)
            with suppress(DiskFull):
                self._withdraw()
            raise

    def page(self, query: AuditQuery) -> AuditPage:
        since_us, until_us = read_range(query.since, query.until, self._zone)
        with self.database.read() as connection:
            rows = read_entries(
                connection,
                after=query.after,
                limit=query.limit + 1,
                since_us=since_us,
                until_us=until_us,
                actor=query.actor,
                action=query.action,
                case_name=query.case,
            )
        entries = [
            AuditEntry(
                number=row.number,
                at=from_micros(row.at_us),
                actor=row.actor,
                action=row.action,
                case=row.case_name,
                details=_details(row),
                hash=row.hash,
            )
            for row in rows[: query.limit]
        ]
        return AuditPage(entries=entries, next=entries[-1].number if len(rows) > query.limit else None)

    def verify(self) -> AuditCheck:
        return check_log(self.database)

    def close(self) -> None:
        with suppress(DiskFull):
            self._withdraw()
        self._writer.close()

    def _withdraw(self) -> None:
        if numbers := self._not_done:
            text = json.dumps({"entries": sorted(numbers)}, separators=(",", ":"))
            self._writer.run(lambda connection: append_entry(connection, SYSTEM.name, "not_done", None, text))
            self._not_done = self._not_done - numbers


def check_log(database: Database) -> AuditCheck:
    """Follow the chain from its first entry to its last, or to where it breaks, in short reads."""
    count, head, intact = 0, "", None
    while intact is None:
        with database.read() as connection:
            count, head, intact = follow_chain(connection, count, head)
    return AuditCheck(intact=intact, entries=count, head=head)


def _details(row: Row[Any]) -> Any:
    try:
        return json.loads(row.details)
    except ValueError as error:
        raise Damaged(f"Entry {row.number} of the audit log is damaged. Ask for those after it.") from error
