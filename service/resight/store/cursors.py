"""How far each network's Milvus collection has been fed."""

from dataclasses import asdict, dataclass

from sqlalchemy import Connection, select

from resight.store.tables import index_cursors


@dataclass(frozen=True, slots=True)
class Cursor:
    """The collection holds the crops up to `last_id`, as they were at change `sequence`."""

    network_key: int
    collection: str
    last_id: int
    sequence: int


def read_cursors(connection: Connection) -> dict[int, Cursor]:
    return {row.network_key: Cursor(*row) for row in connection.execute(select(index_cursors))}


def move_cursor(connection: Connection, old: Cursor | None, new: Cursor | None) -> bool:
    """Replace, make or delete a cursor, unless someone else has moved it since `old` was read."""
    cursor = old or new
    if cursor is None or read_cursors(connection).get(cursor.network_key) != old:
        return False
    connection.execute(index_cursors.delete().where(index_cursors.c.network_key == cursor.network_key))
    if new:
        connection.execute(index_cursors.insert(), asdict(new))
    return True
