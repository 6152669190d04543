"""One thread that owns a database's writes and commits whatever is waiting together."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from itertools import groupby
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection

from resight.domain.errors import ResightError, Unavailable
from resight.store.database import Database

T = TypeVar("T")
Item = TypeVar("Item")
WriteAll = Callable[[Connection, list[Any]], list[Any]]


class Job(NamedTuple):
    write: WriteAll
    item: Any
    done: Future[Any]


MAX_GROUP = 32


class Writer:
    def __init__(
        self, database: Database, around: Callable[[], AbstractContextManager[None]] = nullcontext
    ) -> None:
        """`around` wraps each transaction, with its commit."""
        self._around = around
        self._database = database
        self._jobs: SimpleQueue[Job | None] = SimpleQueue()
        self._closed = False
        self._closing = threading.Lock()
        self._thread = threading.Thread(target=self._work, name=f"{database.part}-writer", daemon=True)
        self._thread.start()

    def run(self, write: Callable[[Connection], T]) -> T:
        """Return `write`'s result once it is durable. If it raises, none of it is kept."""
        return self.run_together(lambda connection, _: [write(connection)], None)

    def run_together(self, write: Callable[[Connection, list[Item]], list[T]], item: Item) -> T:
        """As `run`, but items that wait for the same `write` share one call, which returns a result for each.

        If that call refuses, each item is tried alone.
        """
        done: Future[T] = Future()
        with self._closing:
            if self._closed:
                raise Unavailable("The server is shutting down. Retry shortly.")
            self._jobs.put(Job(write, item, done))
        return done.result()

    def close(self) -> None:
        """Finish what was accepted, then stop."""
        with self._closing:
            self._closed = True
            self._jobs.put(None)
        self._thread.join()

    def _work(self) -> None:
        while True:
            waiting = [self._jobs.get()]
            while len(waiting) < MAX_GROUP and not self._jobs.empty():
                waiting.append(self._jobs.get())
            if group := [job for job in waiting if job]:
                self._commit(group)
            if waiting[-1] is None:
                return

    def _commit(self, group: list[Job]) -> None:
        try:
            with self._around(), self._database.write() as connection:
                if len(group) == 1:
                    outcomes = group[0].write(connection, [group[0].item])
                else:
                    outcomes = []
                    for write, jobs in groupby(group, lambda job: job.write):
                        outcomes += _apart(connection, write, [job.item for job in jobs])
        except Exception as error:
            outcomes = [error] * len(group)
        for (_, _, done), outcome in zip(group, outcomes, strict=True):
            if isinstance(outcome, Exception):
                done.set_exception(outcome)
            else:
                done.set_result(outcome)


def _apart(connection: Connection, write: WriteAll, items: list[Any]) -> list[Any]:
    """Run jobs so that a refusal spares the rest of the group. A database fault fails them all."""
    connection.exec_driver_sql("SAVEPOINT job")
    try:
        outcomes = write(connection, items)
    except ResightError as refusal:
        connection.exec_driver_sql("ROLLBACK TO job")
        outcomes = [refusal] if len(items) == 1 else [_apart(connection, write, [item])[0] for item in items]
    connection.exec_driver_sql("RELEASE job")
    return outcomes
