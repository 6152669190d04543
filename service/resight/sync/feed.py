"""Keeping one index equal to one network's vectors in SQL."""

from sqlalchemy import Connection

from resight.index.protocol import Index
from resight.store.changes import State, rewritten_since
from resight.store.vectors import vectors_after, vectors_of


class Feed:
    def __init__(self, network_key: int, index: Index) -> None:
        self.index = index
        self._network_key = network_key
        self._last_id = 0
        self._sequence = 0

    def missed_changes(self, state: State) -> bool:
        """Whether changes were pruned before this feed read them, so that it must be replaced."""
        return self._sequence < state.pruned_through

    def catch_up(self, connection: Connection, state: State) -> None:
        """Apply what the connection's snapshot holds. After a failure it is safe to call again."""
        if self._sequence and len(ids := rewritten_since(connection, self._network_key, self._sequence)):
            fresh = list(vectors_of(connection, self._network_key, ids[ids <= self._last_id].tolist()))
            self.index.remove(ids)
            for crops in fresh:
                self.index.add(crops)
        self._sequence = state.sequence
        for crops in vectors_after(connection, self._network_key, self._last_id):
            self.index.add(crops)
            self._last_id = int(crops.ids[-1])

    def close(self) -> None:
        self.index.close()
