"""A buffer between a pipeline and the server, which accounts for every crop that it is given."""

import atexit
import logging
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from resight.client.api import Client, build
from resight.client.delivery import Courier, Outcome, Parcel
from resight.client.pixels import Channels, Picture, encode
from resight.domain.errors import InvalidInput, ResightError
from resight.schemas.fields import MAX_CROPS, Time
from resight.schemas.gallery import NewCrop

logger = logging.getLogger(__name__)

REJECTIONS_KEPT = 1000


class UploadFailed(ResightError):
    """The uploader has stopped. `unsent` holds every crop with no outcome; sending them again is safe."""

    def __init__(self, cause: Exception, unsent: Sequence[NewCrop]) -> None:
        super().__init__(f"The upload stopped with {len(unsent)} crops unsent. {cause}")
        self.unsent = list(unsent)


class CropsRejected(ResightError):
    """The server refused some crops and took the rest. `rejected` holds the first thousand."""

    def __init__(self, count: int, rejected: Sequence[Outcome]) -> None:
        super().__init__(f"The server rejected {count} of the crops. The first: {rejected[0].reason}")
        self.rejected = list(rejected)


class Uploader:
    """Sends crops in batches from background threads. Safe to share between threads.

    A batch goes when it is full or `linger_seconds` after its first crop. `add` blocks while `max_buffered`
    crops are waiting. An unavailable server is retried for `patience_seconds`; then, or on a fault such as a
    revoked key, every call raises UploadFailed. `on_outcome` hears of each crop, one at a time, and must not
    call the uploader; without it, `flush` and `close` raise CropsRejected. Embeddings need `model`.
    """

    def __init__(
        self,
        client: Client,
        *,
        model: str | None = None,
        batch_size: int = 32,
        linger_seconds: float = 0.5,
        max_buffered: int = 2000,
        patience_seconds: float = 600,
        connections: int = 2,
        on_outcome: Callable[[Outcome], object] | None = None,
    ) -> None:
        if not (1 <= batch_size <= min(MAX_CROPS, max_buffered) and connections >= 1):
            raise InvalidInput(
                f"batch_size must be 1 to {MAX_CROPS} and at most max_buffered; connections, 1 or more."
            )
        self.counts: Counter[str] = Counter()
        self._courier = Courier(client, model, patience_seconds)
        self._batch_size, self._linger_seconds, self._max_buffered = batch_size, linger_seconds, max_buffered
        self._on_outcome = on_outcome
        self._changed = threading.Condition()
        self._waiting: deque[Parcel] = deque()
        # Waiting or on their way, in order, with the time when each was added.
        self._unsettled: dict[Parcel, float] = {}
        self._rejected: list[Outcome] = []
        self._unreported = 0
        self._flushing = 0
        self._closed = False
        self._fault: Exception | None = None
        self._threads = [
            threading.Thread(target=self._work, name="uploader", daemon=True) for _ in range(connections)
        ]
        for thread in self._threads:
            thread.start()
        atexit.register(self._abandon)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._abandon() if kind else self.close()

    def add(
        self,
        image: Picture | None = None,
        *,
        camera_id: str | int,
        timestamp: Time,
        track_id: str | int | None = None,
        external_id: str | int | None = None,
        channels: Channels | None = None,
        embedding: ArrayLike | None = None,
        tag: object = None,
    ) -> None:
        """Queue one crop, or raise InvalidInput. Pixels are encoded at once, so a buffer may be reused."""
        fields = {
            "camera_id": camera_id,
            "timestamp": timestamp,
            "track_id": track_id,
            "external_id": external_id,
            "embedding": None if embedding is None else np.asarray(embedding).tolist(),
            "image": None if image is None else encode(image, channels),
        }
        # Trackers number their tracks with NumPy's integers.
        plain = {
            name: value.item() if isinstance(value, np.generic) else value for name, value in fields.items()
        }
        self.put(build(NewCrop, **{name: value for name, value in plain.items() if value is not None}), tag)

    def put(self, crop: NewCrop, tag: object = None) -> None:
        """Queue a crop that is already made, such as one from `UploadFailed.unsent`."""
        parcel = Parcel(crop, tag)
        with self._changed:
            self._changed.wait_for(lambda: len(self._unsettled) < self._max_buffered or self._fault)
            self._raise_fault(crop)
            if self._closed:
                raise InvalidInput("The uploader is closed.")
            self._unsettled[parcel] = time.monotonic()
            self._waiting.append(parcel)
            if len(self._waiting) in (1, self._batch_size):
                self._changed.notify_all()

    def flush(self) -> None:
        """Return once every crop added so far has an outcome."""
        with self._changed:
            earlier = set(self._unsettled)
            self._flushing += 1
            self._changed.notify_all()
            try:
                self._changed.wait_for(lambda: earlier.isdisjoint(self._unsettled) or self._fault)
            finally:
                self._flushing -= 1
            self._raise_fault()
            if self._unreported:
                error = CropsRejected(self._unreported, self._rejected)
                self._unreported, self._rejected = 0, []
                raise error

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()
        atexit.unregister(self._abandon)
        self.flush()

    def _abandon(self) -> None:
        """The program is ending on an error, or never closed this. Try once more, and log what is lost."""
        self._courier.stop_retrying.set()
        try:
            self.close()
        except ResightError as error:
            logger.error("%s", error)

    def _raise_fault(self, *also_unsent: NewCrop) -> None:
        if self._fault:
            unsent = [*(parcel.crop for parcel in self._unsettled), *also_unsent]
            raise UploadFailed(self._fault, unsent) from self._fault

    def _work(self) -> None:
        try:
            while batch := self._next_batch():
                for parcel, outcome in self._courier.deliver(batch):
                    self._settle(parcel, outcome)
        except Exception as error:
            with self._changed:
                self._fault = self._fault or error
                self._changed.notify_all()
            self._courier.stop_retrying.set()

    def _next_batch(self) -> list[Parcel]:
        with self._changed:
            # A batch has just been settled.
            self._changed.notify_all()
            while not self._fault and (self._waiting or not self._closed):
                if not self._waiting:
                    self._changed.wait()
                    continue
                linger = self._unsettled[self._waiting[0]] + self._linger_seconds - time.monotonic()
                if linger <= 0 or len(self._waiting) >= self._batch_size or self._flushing or self._closed:
                    return [self._waiting.popleft() for _ in range(min(self._batch_size, len(self._waiting)))]
                self._changed.wait(linger)
            return []

    def _settle(self, parcel: Parcel, outcome: Outcome) -> None:
        with self._changed:
            if self._on_outcome:
                self._on_outcome(outcome)
            elif outcome.status == "rejected":
                logger.warning("A crop from %r was rejected. %s", outcome.crop.camera_id, outcome.reason)
                self._unreported += 1
                if len(self._rejected) < REJECTIONS_KEPT:
                    self._rejected.append(outcome)
            self.counts[outcome.status] += 1
            del self._unsettled[parcel]
