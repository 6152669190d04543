"""The audit log's rows. Each hash covers its entry and the hash before it."""

import hashlib
import json
from typing import Any

from sqlalchemy import Connection, Row, select

from resight.domain.times import now, to_micros
from resight.store.tables import audit

_LAST = select(audit.c.number, audit.c.hash).order_by(audit.c.number.desc()).limit(1)
_INSERT = audit.insert()
_NAMES = audit.c.keys()


def entry_hash(previous: str, *entry: int | str | None) -> str:
    """Hash the previous hash with (number, at_us, actor, action, case, details)."""
    return hashlib.sha256(json.dumps([previous, *entry]).encode()).hexdigest()


def last_entry(connection: Connection) -> tuple[int, str]:
    """Return its number and hash; 0 and no hash for an empty log."""
    number, digest = connection.execute(_LAST).first() or (0, "")
    return number, digest


def append_entry(connection: Connection, actor: str, action: str, case: str | None, details: str) -> int:
    number, previous = last_entry(connection)
    entry = (number + 1, to_micros(now()), actor, action, case, details)
    connection.execute(_INSERT, dict(zip(_NAMES, (*entry, entry_hash(previous, *entry)), strict=True)))
    return number + 1


def read_entries(
    connection: Connection,
    *,
    after: int,
    limit: int,
    since_us: int | None = None,
    until_us: int | None = None,
    **equal: str | None,
) -> list[Row[Any]]:
    query = select(audit).filter_by(**{name: value for name, value in equal.items() if value is not None})
    if since_us is not None:
        query = query.where(audit.c.at_us >= since_us)
    if until_us is not None:
        query = query.where(audit.c.at_us <= until_us)
    return list(connection.execute(query.where(audit.c.number > after).order_by(audit.c.number).limit(limit)))


def follow_chain(connection: Connection, count: int, head: str) -> tuple[int, str, bool | None]:
    """Check some more entries. Return how many are good so far, the last good hash, and at the end whether all were."""
    if not (rows := read_entries(connection, after=count, limit=5000)):
        return count, head, True
    for row in rows:
        if row.number != count + 1 or entry_hash(head, *tuple(row)[:-1]) != row.hash:
            return count, head, False
        count, head = count + 1, row.hash
    return count, head, None
