"""Work that repeats in the background."""

import logging
import threading
from collections.abc import Callable
from contextlib import nullcontext

from resight.domain.errors import ResightError
from resight.store.database import Database

logger = logging.getLogger(__name__)

RETRY_SECONDS = 2


class Jobs:
    """Each job has a thread. A long one should watch `stopping` and leave the rest to its next run."""

    def __init__(self, database: Database) -> None:
        self.stopping = threading.Event()
        self._database = database
        self._threads: list[threading.Thread] = []

    def every(self, seconds: float, name: str, job: Callable[[], object], *, exclusive: bool = True) -> None:
        """Run `job` now and `seconds` after each run. An exclusive job runs on one replica at a time."""
        thread = threading.Thread(
            target=self._repeat, args=(seconds, name, job, exclusive), name=name, daemon=True
        )
        self._threads.append(thread)
        thread.start()

    def close(self) -> None:
        self.stopping.set()
        for thread in self._threads:
            thread.join()

    def _repeat(self, seconds: float, name: str, job: Callable[[], object], exclusive: bool) -> None:
        while not self.stopping.is_set():
            try:
                with self._database.try_lock(name) if exclusive else nullcontext(True) as ours:
                    if ours:
                        job()
            except Exception as error:
                logger.error("Job %s failed: %s", name, error, exc_info=not isinstance(error, ResightError))
                self.stopping.wait(RETRY_SECONDS)
            self.stopping.wait(seconds)
