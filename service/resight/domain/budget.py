"""Bounds on work in progress."""

import threading
from collections import deque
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


class Turns:
    """Queues instead of refusing, first come first served. Safe to share between threads."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._used = 0
        self._queue: deque[object] = deque()
        self._changed = threading.Condition()

    @contextmanager
    def take(self, amount: int) -> Iterator[None]:
        """An amount over the limit runs alone."""
        amount = min(amount, self._limit)
        with self._changed:
            self._queue.append(ticket := object())
            try:
                self._changed.wait_for(
                    lambda: self._queue[0] is ticket and self._used + amount <= self._limit
                )
                self._used += amount
            finally:
                self._queue.remove(ticket)
                self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._used -= amount
                self._changed.notify_all()
