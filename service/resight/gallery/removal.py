"""Deleting crops and probes that no hold keeps, on the record, until no file has their bytes."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Literal

from sqlalchemy import Connection, Row

from resight.context import Context
from resight.domain.callers import Caller
from resight.domain.errors import DiskFull, Unavailable
from resight.store.crops import Condition, delete_crops, matching, page_crops, remember_erased
from resight.store.drafts import sweep_drafts
from resight.store.holds import is_held
from resight.store.probes import delete_probes

# One transaction's worth, small enough that ingest keeps its turn.
CHUNK = 1000
SCRUB_SECONDS = 30.0

Action = Literal["erase", "expire"]
Tally = Callable[[Connection, list[str]], None]
"""Hears the camera of each crop, in the transaction that deletes it."""


class StillOnDisk(Unavailable):
    pass


class Removal:
    def __init__(self, context: Context) -> None:
        self._context = context
        # A crash may have come between a deletion and its scrub.
        self.unscrubbed = True

    def crops(
        self, caller: Caller, action: Action, where: Condition, tally: Tally | None = None, **notes: Any
    ) -> Iterator[list[str]]:
        """Delete chunk by chunk, yielding the camera of each crop that went. Call `scrub` afterwards."""

        def write(connection: Connection, found: Sequence[Row[Any]]) -> list[str]:
            chosen = matching(ids=[row.id for row in found]) & where & ~is_held(connection)
            if not (rows := page_crops(connection, chosen, limit=len(found))):
                return []
            self.unscrubbed = True
            delete_crops(connection, [row.id for row in rows])
            details: dict[str, Any] = {"crop_ids": [str(row.id) for row in rows]}
            # A resent crop that merely expired will expire again, so it needs no mark for ever.
            if action == "erase":
                remember_erased(connection, [row.fingerprint for row in rows])
                details["marks"] = [row.fingerprint.hex() for row in rows]
            camera_ids = [row.camera_id for row in rows]
            if tally:
                tally(connection, camera_ids)
            self._context.audit.record(caller, action, **notes, **details)
            return camera_ids

        after, size, was_stuck = None, CHUNK, False
        while True:
            # Passing over held crops can take long, so the writer only checks what a reader has found.
            with self._context.database.read() as connection:
                found = page_crops(connection, where & ~is_held(connection), limit=size, after=after)
            try:
                yield self._context.writer.run(partial(write, found=found)) if found else []
            except DiskFull:
                # Overwriting a picture takes as much of the write-ahead log as storing it did.
                stuck = not self._context.room.make_some() and len(found) == 1
                if stuck and was_stuck:
                    raise
                size, was_stuck = max(len(found) // 4, 1), stuck
                continue
            was_stuck = False
            if len(found) < size:
                return
            after, size = (found[-1].time_us, found[-1].id), min(size + size // 8 + 1, CHUNK)

    def probes(
        self, connection: Connection, caller: Caller, action: Action, ids: list[int], **notes: Any
    ) -> None:
        if ids:
            self.unscrubbed = True
            delete_probes(connection, ids)
            self._context.audit.record(caller, action, **notes, probe_ids=list(map(str, ids)))

    def scrub(self) -> None:
        """Return once what was deleted is gone from this process's indexes and from SQLite's files."""
        context, deadline = self._context, time.monotonic() + SCRUB_SECONDS
        context.follower.catch_up()
        sweep_drafts(context.settings.data_dir)
        self.unscrubbed = False
        try:
            while not context.room.insist(context.database.scrub):
                if time.monotonic() > deadline or context.jobs.stopping.wait(0.1):
                    raise StillOnDisk(
                        "What was deleted is out of the gallery, but a long read, such as a backup, keeps its bytes "
                        "on disk. Repeat the request to confirm that they are gone."
                    )
        except Exception:
            self.unscrubbed = True
            raise
