"""Inserting many rows."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Table
from sqlalchemy.dialects import postgresql, sqlite

ROWS_A_STATEMENT = 128


def insert_rows(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert rows that have the same columns, and hold only numbers, text, bytes and None."""
    if not rows:
        return
    if connection.dialect.name != "sqlite":
        connection.execute(table.insert(), rows)
        return
    # SQLite's `executemany` lets go of the GIL for every row, and on a busy server waits to get it back.
    names = list(rows[0])
    start, marks = f"INSERT INTO {table.name} ({', '.join(names)}) VALUES ", f"({','.join('?' * len(names))})"
    for first in range(0, len(rows), ROWS_A_STATEMENT):
        some = rows[first : first + ROWS_A_STATEMENT]
        values = tuple([row[name] for row in some for name in names])
        connection.exec_driver_sql(start + ",".join([marks] * len(some)), values)


def insert_missing(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert those of the rows that clash with none that is there."""
    insert = sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert
    if rows:
        connection.execute(insert(table).on_conflict_do_nothing(), rows)
