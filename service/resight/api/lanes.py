"""Room for requests in progress. A slow sender is welcome to it until another request needs it."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from starlette.types import Message, Receive

from resight.domain.budget import Budget
from resight.domain.errors import Unavailable
from resight.domain.settings import MEBIBYTE

LEAST_BYTES_PER_SECOND = 16 * 1024
GRACE_SECONDS = 2
"""How far behind that rate a body may fall before it counts as trickling."""
MAX_PARSED_BYTES = 256 * MEBIBYTE


class Lane:
    """One kind of request. Use it from the event loop only."""

    def __init__(self, max_requests: int, max_bytes: int) -> None:
        self.requests = Budget(max_requests, "requests")
        self.received = Budget(max_bytes, "bytes")
        self.parsed = Budget(MAX_PARSED_BYTES, "bytes of parsed JSON")
        # Each request has this much outside the budgets, so that large bodies never keep out an ordinary one.
        self.free_received = min(max_bytes // 512 + 1, MEBIBYTE)
        self.free_parsed = MEBIBYTE
        self.places: list[Place] = []
        """Oldest first."""
        self.overdraft = Budget(1, "bodies past the limit")

    @contextmanager
    def admit(self) -> Iterator["Place"]:
        with ExitStack() as held:
            place = Place(self, held)
            self.places.append(place)
            held.callback(self.places.remove, place)
            yield place


class Place:
    """What one request holds of a lane. Bytes count as they arrive, since declaring them costs the sender nothing."""

    def __init__(self, lane: Lane, held: ExitStack) -> None:
        self._lane = lane
        self._held = held
        self.received = 0
        self._paid = 0
        self._overdrawn = False
        self._seconds_behind = 0.0
        self._waiting: tuple[float, asyncio.Timeout] | None = None
        self._displaced = False
        self._take(lane.requests, 1)

    async def receive(self, receive: Receive, stall_seconds: float) -> Message:
        """Wait for more of the body, or raise Unavailable."""
        began = time.monotonic()
        try:
            # A sender whose link drops never closes its connection.
            async with asyncio.timeout(stall_seconds) as timeout:
                self._waiting = began, timeout
                message = await receive()
        except TimeoutError:
            if not self._displaced:
                raise Unavailable(
                    f"The body stopped arriving for {stall_seconds} seconds. Send it again."
                ) from None
        finally:
            self._waiting = None
        if self._displaced:
            raise Unavailable(
                f"The body was arriving at under {LEAST_BYTES_PER_SECOND} bytes a second while the server was full. "
                "Send it again."
            )
        size = len(message.get("body", b""))
        self.received += size
        late = time.monotonic() - began - size / LEAST_BYTES_PER_SECOND
        # Never below zero, or a fast start would pay for hours of trickling.
        self._seconds_behind = max(self._seconds_behind + late, 0)
        return message

    def hold_received(self) -> None:
        step = self._lane.free_received
        try:
            while not self._overdrawn and self._paid + step < self.received:
                self._take(self._lane.received, step)
                self._paid += step
        except Unavailable:
            # The oldest goes on, or a slow link would lose its whole upload to any burst of faster ones.
            if self._lane.overdraft.used or self is not next(filter(Place._is_large, self._lane.places)):
                raise
            self._held.enter_context(self._lane.overdraft.spend())
            self._overdrawn = True

    def hold_parsed(self, size: int) -> None:
        if size > self._lane.free_parsed:
            self._held.enter_context(self._lane.parsed.spend(size))

    def _take(self, budget: Budget, amount: int) -> None:
        while True:
            try:
                return self._held.enter_context(budget.spend(amount))
            except Unavailable:
                places = self._lane.places
                holders = places if budget is self._lane.requests else filter(Place._is_large, places)
                slowest = max(holders, key=Place._lateness, default=None)
                if slowest is None or slowest._lateness() <= GRACE_SECONDS:
                    raise
                slowest._displace()

    def _is_large(self) -> bool:
        return self.received > self._lane.free_received

    def _lateness(self) -> float:
        return self._seconds_behind + time.monotonic() - self._waiting[0] if self._waiting else 0

    def _displace(self) -> None:
        self._displaced = True
        self._held.close()
        if self._waiting and not (timeout := self._waiting[1]).expired():
            timeout.reschedule(0)
