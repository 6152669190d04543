"""The append-only, hash-chained record of who did what."""

import json
from datetime import tzinfo
from typing import Any

from resight.domain.callers import Caller
from resight.domain.times import from_micros
from resight.schemas.admin import AuditCheck, AuditEntry, AuditPage, AuditQuery
from resight.schemas.fields import read_range
from resight.store.audit import append_entry, entry_hash, read_entries
from resight.store.database import Database
from resight.store.writer import Writer


class AuditLog:
    def __init__(self, database: Database, zone: tzinfo | None) -> None:
        self.database = database
        self._zone = zone
        self._writer = Writer(database)

    def record(self, caller: Caller, action: str, case: str | None = None, **details: Any) -> int:
        """Return the entry's number once it is durable. Details are JSON values, never pixels or vectors.

        Call it before replying, or inside the write that it records: what cannot be logged must not happen.
        """
        text = json.dumps(details, separators=(",", ":"))
        return self._writer.run(lambda connection: append_entry(connection, caller.name, action, case, text))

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
                details=json.loads(row.details),
                hash=row.hash,
            )
            for row in rows[: query.limit]
        ]
        return AuditPage(entries=entries, next=entries[-1].number if len(rows) > query.limit else None)

    def verify(self) -> AuditCheck:
        """Follow the chain from its first entry to its last, or to where it breaks."""
        count, head = 0, ""
        while True:
            with self.database.read() as connection:
                rows = read_entries(connection, after=count, limit=5000)
            if not rows:
                return AuditCheck(intact=True, entries=count, head=head)
            for row in rows:
                if row.number != count + 1 or entry_hash(head, *tuple(row)[:-1]) != row.hash:
                    return AuditCheck(intact=False, entries=count, head=head)
                count, head = count + 1, row.hash

    def close(self) -> None:
        self._writer.close()
