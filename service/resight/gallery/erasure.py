"""Forgetting crops, on demand and by age."""

import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from typing import Any

from sqlalchemy import Connection, Row

from resight.context import Context
from resight.domain.callers import SYSTEM, Caller
from resight.domain.errors import Conflict, NotFound, Unavailable
from resight.domain.times import now, to_micros
from resight.schemas.fields import read_range
from resight.schemas.gallery import NewErasure, Receipt
from resight.store.crops import (
    Condition,
    count_by_camera,
    count_crops,
    delete_crops,
    matching,
    page_crops,
    remember_erased,
)
from resight.store.holds import is_held
from resight.store.probes import Chosen, delete_probes, older_than, probes_of_erasure, select_probes, taken

# One transaction's worth, small enough that ingest keeps its turn.
CHUNK = 1000
SCRUB_SECONDS = 30.0


class Erasure:
    def __init__(self, context: Context) -> None:
        self._context = context
        # A crash may have come between a deletion and its scrub.
        self._unscrubbed = True

    def erase_one(self, caller: Caller, crop_id: int, case: str | None) -> Receipt:
        receipt = self.erase(caller, NewErasure(crop_ids=[str(crop_id)], case=case))
        if receipt.held:
            raise Conflict(f"Crop {crop_id} is under a hold. Release the hold first.")
        if not receipt.erased:
            raise NotFound(f"There is no crop {crop_id}.")
        return receipt

    def erase(self, caller: Caller, request: NewErasure) -> Receipt:
        since_us, until_us = read_range(request.since, request.until, self._context.settings.timezone)
        ids = None if request.crop_ids is None else [int(crop_id) for crop_id in request.crop_ids]
        where = matching(ids=ids, camera_ids=request.cameras, since_us=since_us, until_us=until_us)
        place = taken(request.cameras, since_us, until_us) if ids is None else None
        choose_probes = partial(probes_of_erasure, selected=where, place=place)
        if request.preview:
            with self._context.database.read() as connection:
                by_camera = count_by_camera(connection, where & ~is_held(connection))
                probes = choose_probes(connection)
            return self._receipt(None, where, by_camera, probes)
        receipt_id = uuid.uuid4().hex
        notes = request.model_dump(mode="json", exclude={"crop_ids", "preview"}, exclude_none=True)
        # Probes go first, because only the crops tell which they are.
        probes = self._remove_probes(caller, "erase", choose_probes, receipt=receipt_id, **notes)
        erased = Counter(
            row.camera_id for row in self.remove(caller, "erase", where, receipt=receipt_id, **notes)
        )
        if not erased and not probes.free:
            self._context.audit.record(caller, "erase", receipt=receipt_id, **notes, crop_ids=[])
        # Also when nothing was left to erase: this may be the retry of an erasure whose scrub timed out.
        self.scrub()
        return self._receipt(receipt_id, where, erased, probes)

    def expire(self) -> None:
        """Delete what is older than the retention period and not held."""
        if days := self._context.settings.retention_days:
            cutoff_us = to_micros(now() - timedelta(days=days))
            old_probes = partial(select_probes, where=older_than(cutoff_us))
            self._remove_probes(SYSTEM, "expire", old_probes, retention_days=days)
            too_old = matching(until_us=cutoff_us)
            for _ in self.remove(SYSTEM, "expire", too_old, retention_days=days):
                if self._context.jobs.stopping.is_set():
                    break
        if self._unscrubbed:
            self.scrub()

    def remove(self, caller: Caller, action: str, where: Condition, **notes: Any) -> Iterator[Row[Any]]:
        """Delete and log, chunk by chunk, the selected crops that are not held. Call `scrub` afterwards."""

        def write(connection: Connection, ids: list[int]) -> list[Row[Any]]:
            rows = page_crops(connection, matching(ids=ids) & where & ~is_held(connection), limit=CHUNK)
            if rows:
                self._unscrubbed = True
                delete_crops(connection, [row.id for row in rows])
                # A resent crop that merely expired will expire again, so it needs no marker for ever.
                if action == "erase":
                    remember_erased(connection, [row.fingerprint for row in rows])
                self._context.audit.record(caller, action, **notes, crop_ids=[str(row.id) for row in rows])
            return rows

        after = None
        while True:
            # Passing over held crops can take long, so the writer only checks what a reader has found.
            with self._context.database.read() as connection:
                found = page_crops(connection, where & ~is_held(connection), limit=CHUNK, after=after)
            if found:
                yield from self._context.writer.run(partial(write, ids=[row.id for row in found]))
            if len(found) < CHUNK:
                return
            after = found[-1].time_us, found[-1].id

    def scrub(self) -> None:
        """Return once what was deleted is gone from this process's indexes and from SQLite's files."""
        self._context.follower.catch_up()
        deadline = time.monotonic() + SCRUB_SECONDS
        self._unscrubbed = False
        try:
            while not self._context.database.scrub():
                if time.monotonic() > deadline or self._context.jobs.stopping.wait(0.1):
                    raise Unavailable(
                        "The crops are out of the gallery, but a long read, such as a backup, keeps their "
                        "bytes on disk. Repeat the request to confirm that they are gone."
                    )
        except Exception:
            self._unscrubbed = True
            raise

    def _remove_probes(
        self, caller: Caller, action: str, choose: Callable[[Connection], Chosen], **notes: Any
    ) -> Chosen:
        def write(connection: Connection) -> Chosen:
            if (chosen := choose(connection)).free:
                self._unscrubbed = True
                delete_probes(connection, chosen.free)
                self._context.audit.record(caller, action, **notes, probe_ids=list(map(str, chosen.free)))
            return chosen

        with self._context.database.read() as connection:
            chosen = choose(connection)
        return self._context.writer.run(write) if chosen.free else chosen

    def _receipt(
        self, receipt_id: str | None, where: Condition, by_camera: dict[str, int], probes: Chosen
    ) -> Receipt:
        with self._context.database.read() as connection:
            held = count_crops(connection, where & is_held(connection))
        return Receipt(
            id=receipt_id,
            preview=not receipt_id,
            at=now(),
            erased=sum(by_camera.values()),
            held=held,
            by_camera=by_camera,
            probes=len(probes.free),
            held_probes=len(probes.held),
        )
