"""A replica's view of a gallery indexed in Milvus: the collection, plus a tail of its own."""

from dataclasses import replace

import numpy as np
from sqlalchemy import Connection

from resight.domain.columns import Crops, Filter, Ids, Vectors, Window
from resight.domain.errors import Unavailable
from resight.index.exact import widen
from resight.index.segmented import SegmentedIndex, select_nearest
from resight.store.changes import State, rewritten_since
from resight.store.cursors import Cursor, read_cursors
from resight.store.database import Database
from resight.store.tally import Tally
from resight.store.vectors import has_more_vectors_than, timeline_of, vectors_of
from resight.sync.feed import Feed
from resight.sync.milvus.server import Milvus

LONGEST_TAIL = 1_000_000
"""With the feeder further behind than this, searches are refused until it catches up."""
SPARE_HITS = 16
MOST_RESULTS = 16_384


class MilvusIndex:
    """Milvus only proposes ids. What is returned is read from SQL, so it is never erased or out of date."""

    def __init__(self, milvus: Milvus, database: Database, network_key: int, dimension: int) -> None:
        self._milvus = milvus
        self._database = database
        self._network_key = network_key
        self._dimension = dimension
        self._tail = SegmentedIndex(dimension)
        self._cursor: Cursor | None = None
        self._tally = Tally(database, network_key)
        self.tail_ids: Ids = np.empty(0, np.int64)

    def __len__(self) -> int:
        """From SQL, because Milvus's own count leaves out whatever it has not flushed."""
        return self._tally.count()

    def add(self, crops: Crops) -> None:
        crops = crops[~np.isin(crops.ids, self.tail_ids)]  # A rebuild moves the cursor back over the tail.
        self._tail.add(crops)
        self.tail_ids = np.concatenate([self.tail_ids, crops.ids])

    def remove(self, ids: Ids) -> None:
        self._tail.remove(ids)
        self.tail_ids = self.tail_ids[~np.isin(self.tail_ids, ids)]

    def follow(self, cursor: Cursor | None, unfed: Ids) -> None:
        """Rely on Milvus up to the cursor, but for the `unfed` rewrites. None stops searches."""
        self._cursor = cursor
        fed = self.tail_ids[self.tail_ids <= cursor.last_id] if cursor else self.tail_ids
        if len(dropped := fed[~np.isin(fed, unfed)]):
            self.remove(dropped)

    def get(self, ids: Ids) -> Crops:
        with self._database.read() as connection:
            parts = list(vectors_of(connection, self._network_key, np.unique(ids).tolist()))
        if not parts:
            return Crops.empty(self._dimension)
        crops = Crops.concatenate(parts)
        crops = crops[crops.ids.searchsorted(ids[np.isin(ids, crops.ids)])]
        return replace(crops, vectors=widen(crops.vectors))

    def search(self, queries: Vectors, *, limit: int, where: Filter) -> Crops:
        # The tail goes first: a crop leaves it only once Milvus has it.
        recent = self._tail.search(queries, limit=limit, where=where)
        cursor = self._cursor
        if cursor is None:
            raise Unavailable("The Milvus index is still being filled from the database. Retry later.")
        if not cursor.last_id:
            return recent
        older = self._search_milvus(cursor.collection, queries, limit, where)
        both = older.plus(recent)
        return select_nearest(both, queries, limit=limit, where=where)

    def timeline(self, window: Window) -> Crops:
        with self._database.read() as connection:
            return timeline_of(connection, window)

    def settle(self) -> None:
        self._tail.settle()

    def close(self) -> None:
        self._tail.close()

    def _search_milvus(self, collection: str, queries: Vectors, limit: int, where: Filter) -> Crops:
        """Ask for more until each query has `limit` hits that SQL still holds and the filter still allows."""
        asked = min(limit + SPARE_HITS, MOST_RESULTS)
        while True:
            hits = self._milvus.search(collection, queries, asked, where)
            crops = self.get(np.unique(np.concatenate(hits)))
            crops = select_nearest(crops, queries[:1], limit=len(crops), where=where)
            enough = (len(ids) < asked or np.isin(ids, crops.ids).sum() >= limit for ids in hits)
            if all(enough) or asked == MOST_RESULTS:
                return crops
            asked = min(4 * asked, MOST_RESULTS)


class MilvusFeed(Feed):
    """Feeds the tail with what lies past the feeder's cursor."""

    index: MilvusIndex

    def __init__(self, milvus: Milvus, database: Database, network_key: int, dimension: int) -> None:
        super().__init__(network_key, MilvusIndex(milvus, database, network_key, dimension))
        self._following: str | None = None
        self._too_far_at: tuple[str, int] | None = None

    def catch_up(self, connection: Connection, state: State) -> None:
        key = self._network_key
        cursor = read_cursors(connection).get(key)
        if cursor is None or cursor.sequence < state.pruned_through:
            cursor = Cursor(key, "", 0, state.sequence)
        if cursor.collection != self._following or len(self.index.tail_ids) > LONGEST_TAIL:
            if self._is_too_far_behind(connection, cursor):
                self._following, self._sequence = None, state.sequence
                self.index.follow(None, np.empty(0, np.int64))
                return
            self._last_id = cursor.last_id
            self._sequence = (
                min(self._sequence, cursor.sequence) if len(self.index.tail_ids) else cursor.sequence
            )
        self._last_id = max(self._last_id, cursor.last_id)
        super().catch_up(connection, state)
        self.index.follow(cursor, rewritten_since(connection, key, cursor.sequence))
        self._following = cursor.collection

    def _is_too_far_behind(self, connection: Connection, cursor: Cursor) -> bool:
        place = cursor.collection, cursor.last_id
        if place != self._too_far_at:  # Counting is slow, so it waits for the cursor to move.
            too_far = has_more_vectors_than(connection, self._network_key, cursor.last_id, LONGEST_TAIL)
            self._too_far_at = place if too_far else None
        return place == self._too_far_at
