"""Gathers the crops of concurrent requests into batches for one network."""

import os
import sys
import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from resight.domain.columns import Vectors
from resight.domain.errors import Unavailable
from resight.embedding.regions import Pixels

if TYPE_CHECKING:
    from resight.embedding.network import Network

BULK_NICENESS = 10


@dataclass(slots=True)
class _Job:
    pixels: Pixels | Sequence[Pixels]
    vectors: Vectors
    future: Future[Vectors] = field(default_factory=Future)
    taken: int = 0
    finished: int = 0


_Batch = list[tuple[_Job, slice]]


class Batcher:
    """Nothing waits on a timer: a batch is whatever arrived while the workers were busy.

    Urgent work has its own queue and worker, so a query never waits behind ingest.
    """

    def __init__(self, network: "Network") -> None:
        self._dimension = network.stream.dimension
        self._urgent = _Queue(network, urgent=True)
        self._bulk = _Queue(network, urgent=False)

    def submit(self, pixels: Pixels | Sequence[Pixels], *, urgent: bool) -> Future[Vectors]:
        """Embed n crops, each uint8 [height, width, 3]. The future cannot be cancelled."""
        job = _Job(pixels, np.empty((len(pixels), self._dimension), np.float32))
        job.future.set_running_or_notify_cancel()
        if len(pixels):
            (self._urgent if urgent else self._bulk).put(job)
        else:
            job.future.set_result(job.vectors)
        return job.future

    def close(self) -> None:
        """Finish what was submitted, then stop."""
        self._urgent.close()
        self._bulk.close()


class _Queue:
    def __init__(self, network: "Network", *, urgent: bool) -> None:
        self._network = network
        self._is_urgent = urgent
        self._jobs: deque[_Job] = deque()
        self._changed = threading.Condition()
        self._closed = False
        name, count = ("embed-query", 1) if urgent else ("embed-ingest", network.workers)
        self._workers = [threading.Thread(target=self._work, name=name, daemon=True) for _ in range(count)]
        for worker in self._workers:
            worker.start()

    def put(self, job: _Job) -> None:
        with self._changed:
            if self._closed:
                raise Unavailable("The network is being unloaded. Try again.")
            self._jobs.append(job)
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for worker in self._workers:
            worker.join()

    def _work(self) -> None:
        if not self._is_urgent and sys.platform == "linux":
            os.nice(BULK_NICENESS)  # On Linux this lowers only the calling thread, so queries get the cores.
        while batch := self._take():
            try:
                pixels = _stack([crop for job, rows in batch for crop in job.pixels[rows]])
                self._deliver(batch, self._network.embed(pixels, background=not self._is_urgent))
            except Exception as error:
                self._fail(batch, error)

    def _take(self) -> _Batch:
        """Wait for up to one batch of crops; return none once closed."""
        batch: _Batch = []
        with self._changed:
            self._changed.wait_for(lambda: self._jobs or self._closed)
            room = self._fair_share()
            while self._jobs and room:
                job = self._jobs.popleft()
                count = min(room, len(job.pixels) - job.taken)
                batch.append((job, slice(job.taken, job.taken + count)))
                job.taken += count
                room -= count
                if job.taken < len(job.pixels):
                    self._jobs.appendleft(job)
            if self._jobs:
                self._changed.notify()
        return batch

    def _fair_share(self) -> int:
        """Leave some of a short queue to the other workers, so that no core idles."""
        least, most, workers = self._network.smallest_share, self._network.batch_size, len(self._workers)
        waiting = sum(len(job.pixels) - job.taken for job in islice(self._jobs, most * workers))
        return min(max(waiting // workers, least), most)

    def _deliver(self, batch: _Batch, vectors: Vectors) -> None:
        with self._changed:
            for job, rows in batch:
                count = rows.stop - rows.start
                job.vectors[rows], vectors = vectors[:count], vectors[count:]
                job.finished += count
                if job.finished == len(job.pixels):
                    job.future.set_result(job.vectors)

    def _fail(self, batch: _Batch, error: Exception) -> None:
        with self._changed:
            for job, _ in batch:
                if not job.future.done():
                    job.future.set_exception(error)


def _stack(crops: list[Pixels]) -> Pixels:
    """`np.stack` lets go of the GIL for every crop, and on a busy server waits to get it back each time."""
    joined = b"".join(np.ascontiguousarray(crop).data for crop in crops)
    return np.frombuffer(joined, np.uint8).reshape(len(crops), *crops[0].shape)
