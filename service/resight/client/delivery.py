"""Getting one batch to the server, through outages and past its bad crops."""

import logging
import random
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from resight.client.api import Client
from resight.domain.errors import DiskFull, InvalidInput, ResightError, TooLarge, Unavailable
from resight.domain.times import AHEAD
from resight.schemas.gallery import Added, NewCrop

logger = logging.getLogger(__name__)

# The first is the server's Retry-After.
FIRST_PAUSE_SECONDS = 1.0
LONGEST_PAUSE_SECONDS = 15.0
_WRONG_CLOCK = timedelta(hours=12)


@dataclass(frozen=True, slots=True)
class Outcome:
    """What became of one crop. `tag` is whatever the caller gave with it."""

    crop: NewCrop
    tag: object
    status: Literal["created", "duplicate", "erased", "rejected"]
    id: str | None = None
    reason: str | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Parcel:
    crop: NewCrop
    tag: object


class Courier:
    def __init__(self, client: Client, model: str | None, patience_seconds: float) -> None:
        self._client = client
        self._model = model
        self._patience_seconds = patience_seconds
        self.stop_retrying = threading.Event()

    def deliver(self, parcels: Sequence[Parcel]) -> Iterator[tuple[Parcel, Outcome]]:
        """Yield each crop's outcome, or raise what stopped the rest."""
        while parcels:
            try:
                replies = self._send([parcel.crop for parcel in parcels])
            except ResightError as error:
                if isinstance(error, TooLarge) and (half := len(parcels) // 2):
                    yield from self.deliver(parcels[:half])
                    parcels = parcels[half:]
                    continue
                if not (reasons := _reasons(error)):
                    raise
                for index, reason in reasons.items():
                    parcel = parcels[index]
                    yield parcel, Outcome(parcel.crop, parcel.tag, "rejected", reason=reason)
                parcels = [parcel for index, parcel in enumerate(parcels) if index not in reasons]
            else:
                for parcel, added in zip(parcels, replies, strict=True):
                    yield parcel, Outcome(parcel.crop, parcel.tag, added.status, added.id)
                return

    def _send(self, crops: Sequence[NewCrop]) -> list[Added]:
        """Sending again is safe even if only the reply was lost: the server answers "duplicate"."""
        deadline, pause = time.monotonic() + self._patience_seconds, FIRST_PAUSE_SECONDS
        while True:
            try:
                return self._send_once(crops)
            except (Unavailable, DiskFull) as error:
                if time.monotonic() >= deadline:
                    raise
                logger.warning("Will send %d crops again: %s", len(crops), error)
                # The spread keeps many cameras from all coming back at the same moment.
                if self.stop_retrying.wait(pause * random.uniform(1, 1.5)):
                    raise
                pause = min(2 * pause, LONGEST_PAUSE_SECONDS)

    def _send_once(self, crops: Sequence[NewCrop]) -> list[Added]:
        """A crop is not to blame for being ahead of a server that is itself behind."""
        try:
            return self._client.add(crops, model=self._model)
        except InvalidInput as error:
            lag = self._client.server_lag
            if lag > _WRONG_CLOCK and any(AHEAD in detail.message for detail in error.details):
                raise Unavailable(
                    f"The server's clock is {lag / timedelta(hours=1):.0f} hours behind this machine's, so it "
                    "refuses crops. Set whichever is wrong."
                ) from error
            raise


def _reasons(error: ResightError) -> dict[int, str]:
    """The crops that a refusal blames, by position. Too large a request of one crop blames that crop."""
    if isinstance(error, TooLarge):
        return {0: str(error)}
    return {
        detail.index: f"{detail.field or 'crop'}: {detail.message}"
        for detail in error.details
        if detail.index is not None
    }
