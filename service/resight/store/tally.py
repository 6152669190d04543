"""How many vectors a network has, without counting them all each time."""

import threading

import numpy as np
from sqlalchemy import ColumnElement, Connection, func, select

from resight.store.changes import read_state, rewritten_since
from resight.store.database import Database
from resight.store.tables import vectors

BLOCK = 16_384


class Tally:
    """Keeps a count for each block of ids, and counts again the blocks that changed. Safe to share."""

    def __init__(self, database: Database, network_key: int) -> None:
        self._database = database
        self._network_key = network_key
        self._lock = threading.Lock()
        self._sequence = -1
        self._edges = [0]
        """Block `n` has the ids above edge `n`, up to and including the next."""
        self._counts: list[int] = []
        self._total = 0

    def count(self) -> int:
        with self._lock, self._database.read() as connection:
            state = read_state(connection)
            if state.sequence != self._sequence:
                if self._sequence < state.pruned_through:
                    self._edges, self._counts = [0], []
                else:
                    self._recount_rewritten(connection)
                self._total = self._count_new(connection) + sum(self._counts)
                self._sequence = state.sequence
            return self._total

    def _recount_rewritten(self, connection: Connection) -> None:
        rewritten = rewritten_since(connection, self._network_key, self._sequence)
        inside = rewritten[rewritten <= self._edges[-1]]
        for block in np.unique(np.searchsorted(self._edges[1:], inside)).tolist():
            after, through = self._edges[block : block + 2]
            query = select(func.count()).where(*self._after(after), vectors.c.crop_id <= through)
            self._counts[block] = connection.execute(query).scalar_one()

    def _count_new(self, connection: Connection) -> int:
        """Close each block that has filled, and return how many vectors lie beyond the last."""
        last_of_a_block = select(vectors.c.crop_id).order_by(vectors.c.crop_id).offset(BLOCK - 1).limit(1)
        while edge := connection.scalar(last_of_a_block.where(*self._after(self._edges[-1]))):
            self._edges.append(edge)
            self._counts.append(BLOCK)
        return connection.execute(select(func.count()).where(*self._after(self._edges[-1]))).scalar_one()

    def _after(self, crop_id: int) -> tuple[ColumnElement[bool], ...]:
        return vectors.c.network_key == self._network_key, vectors.c.crop_id > crop_id
