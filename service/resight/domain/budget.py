"""A bound on work in progress."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from resight.domain.errors import Unavailable


class Budget:
    """Refuses at once instead of queueing. Safe to share between threads."""

    def __init__(self, limit: int, unit: str) -> None:
        self.used = 0
        self._limit = limit
        self._unit = unit
        self._lock = threading.Lock()

    @contextmanager
    def spend(self, amount: int = 1) -> Iterator[None]:
        with self._lock:
            # An idle budget takes anything, or a request larger than the limit would be retried for ever.
            if self.used and self.used + amount > self._limit:
                raise Unavailable(f"The server is at its limit of {self._limit} {self._unit}. Retry shortly.")
            self.used += amount
        try:
            yield
        finally:
            with self._lock:
                self.used -= amount
