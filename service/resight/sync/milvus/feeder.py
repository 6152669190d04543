"""Copying SQL's vectors into Milvus. One replica at a time runs it, and every step is safe to repeat."""

import logging
import secrets
import threading
from dataclasses import replace

from sqlalchemy import Connection

from resight.store.changes import State, read_state, rewritten_since, take_numbers
from resight.store.cursors import Cursor, move_cursor, read_cursors
from resight.store.database import Database
from resight.store.vectors import CHUNK, vectors_after, vectors_of
from resight.store.writer import Writer
from resight.sync.milvus.server import Milvus

logger = logging.getLogger(__name__)


class MilvusFeeder:
    def __init__(self, milvus: Milvus, database: Database, writer: Writer, stopping: threading.Event) -> None:
        self._milvus = milvus
        self._database = database
        self._writer = writer
        self._stopping = stopping

    def work(self, dimensions: dict[int, int]) -> None:
        """Bring these networks' collections up to date, and drop the gallery's other collections."""
        with self._database.read() as connection:
            state, cursors = read_state(connection), read_cursors(connection)
        prefix = f"resight_{state.gallery_id}_"
        collections = {name for name in self._milvus.collections() if name.startswith(prefix)}
        for cursor in cursors.values():
            if cursor.network_key not in dimensions:
                self._move(cursor, None)
        kept = {
            key: cursor.collection
            for key, cursor in cursors.items()
            if key in dimensions and cursor.collection in collections and self._can_continue(cursor, state)
        }
        # Before any is made, so that attempts which fail do not pile up.
        for name in collections - set(kept.values()):
            self._milvus.drop(name)
        for key in dimensions.keys() - kept.keys():
            fresh = Cursor(key, f"{prefix}{key}_{secrets.token_hex(4)}", 0, state.sequence)
            logger.info("Filling the Milvus collection %s from SQL.", fresh.collection)
            self._milvus.create(fresh.collection, dimensions[key])
            if not self._move(cursors.get(key), fresh):
                return
        while any([self._feed_a_chunk(key) for key in dimensions]) and not self._stopping.is_set():
            pass

    def _can_continue(self, cursor: Cursor, state: State) -> bool:
        """It cannot if unread changes were pruned, or if SQL was put back to before a change it applied."""
        return cursor.sequence >= max(state.pruned_through, self._milvus.read_mark(cursor.collection))

    def _feed_a_chunk(self, key: int) -> bool:
        """Say whether more is waiting."""
        with self._database.read() as connection:
            state, cursor = read_state(connection), read_cursors(connection).get(key)
            if cursor is None or cursor.sequence < state.pruned_through:
                return False
            rewritten = rewritten_since(connection, key, cursor.sequence)
            fresh = list(vectors_of(connection, key, rewritten[rewritten <= cursor.last_id].tolist()))
            new = next(vectors_after(connection, key, cursor.last_id), None)
        self._milvus.delete(cursor.collection, rewritten)
        self._milvus.load(cursor.collection)  # After the erasures, which must not wait for free memory.
        for crops in fresh if new is None else [*fresh, new]:
            self._milvus.put(cursor.collection, crops)
        moved = replace(cursor, last_id=int(new.ids[-1]) if new else cursor.last_id, sequence=state.sequence)
        if moved == cursor or not self._move(cursor, moved, announce=bool(new) or len(rewritten) > 0):
            return False
        if len(rewritten):
            self._milvus.write_mark(cursor.collection, moved.sequence)
        return new is not None and len(new) == CHUNK

    def _move(self, old: Cursor | None, new: Cursor | None, *, announce: bool = True) -> bool:
        def write(connection: Connection) -> bool:
            if (moved := move_cursor(connection, old, new)) and announce:
                take_numbers(connection)  # So that replicas notice, and shorten their tails.
            return moved

        return self._writer.run(write)
