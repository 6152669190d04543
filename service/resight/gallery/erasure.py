"""Erasing crops on demand, for a receipt."""

import hashlib
import uuid
from dataclasses import replace
from functools import partial
from typing import Any

from sqlalchemy import Connection

from resight.context import Context
from resight.domain.callers import Caller
from resight.domain.errors import Conflict, Detail, NotFound, Unavailable
from resight.domain.times import now
from resight.gallery.removal import Removal, StillOnDisk
from resight.gallery.selections import Selected, token_for
from resight.schemas.gallery import NewErasure, Receipt
from resight.store.erasures import (
    OpenErasure,
    close_erasure,
    count_erased,
    find_erasure,
    open_erasure,
    with_crops,
)


class Erasure:
    def __init__(self, context: Context, removal: Removal) -> None:
        self._context = context
        self._removal = removal

    def erase_one(self, caller: Caller, crop_id: int, case: str | None) -> Receipt:
        receipt = self.erase(caller, NewErasure(crop_ids=[str(crop_id)], case=case))
        if receipt.held:
            raise Conflict(f"Crop {crop_id} is under a hold. Release the hold first.")
        if not receipt.erased:
            raise NotFound(f"There is no crop {crop_id}.")
        return receipt

    def erase(self, caller: Caller, request: NewErasure) -> Receipt:
        """A request that ended with no receipt carries on when it is repeated, and the receipt counts both."""
        context = self._context
        with context.database.read() as connection:
            selected = Selected.read(connection, caller, request, context.settings.timezone)
            if request.preview:
                return selected.preview(connection)
        asked = request.model_dump_json(exclude={"case", "reason"})
        key = hashlib.sha256(asked.encode()).digest()
        notes = request.model_dump(
            mode="json", exclude={"crop_ids", "preview", "preview_token"}, exclude_none=True
        )
        notes |= {"case": selected.case} | ({"range_us": selected.range_us} if selected.range_us else {})
        begun = context.write_urgently(partial(self._begin, caller, request, selected, key, notes))

        def tally(connection: Connection, camera_ids: list[str]) -> None:
            count_erased(connection, key, camera_ids)

        receipt = begun.receipt
        for part in selected.parts(begun.crop_ids):
            for camera_ids in self._removal.crops(caller, "erase", part, tally, receipt=receipt.id, **notes):
                receipt = with_crops(receipt, camera_ids)
        if not (receipt.erased or receipt.probes):
            context.room.insist(
                lambda: context.audit.record(caller, "erase", receipt=receipt.id, **notes, crop_ids=[])
            )
        try:
            self._removal.scrub()
        except StillOnDisk as error:
            told = f"Erasure {receipt.id} took {receipt.erased} crops and {receipt.probes} probes."
            raise Unavailable(f"{told} {error}", [Detail(None, "receipt", str(receipt.id))]) from error
        with context.database.read() as connection:
            held = selected.held(connection)
        # A token that took something cannot come up again, so its receipt stays, for a client that lost the reply.
        if not (request.case_id and (receipt.erased or receipt.probes)):
            receipt = context.write_urgently(partial(close_erasure, request=key)) or receipt
        return receipt.model_copy(update={"at": now(), "held": held})

    def _begin(
        self,
        caller: Caller,
        request: NewErasure,
        selected: Selected,
        key: bytes,
        notes: dict[str, Any],
        connection: Connection,
    ) -> OpenErasure:
        """Probes go first, because only the crops tell which they are."""
        begun = find_erasure(connection, key)
        if begun and request.case_id:
            return begun
        probes = selected.probes(connection)
        if begun:
            count = begun.receipt.probes + len(probes.free)
            begun = replace(begun, receipt=begun.receipt.model_copy(update={"probes": count}))
        else:
            ids = selected.free_ids(connection) if request.case_id else None
            begun = OpenErasure(selected.blank_receipt(connection, uuid.uuid4().hex, probes), ids)
            if ids is not None and token_for(ids, probes, begun.receipt) != request.preview_token:
                raise Conflict(
                    "The case or its holds have changed since the preview, so nothing was erased. Preview it again."
                )
        self._removal.probes(connection, caller, "erase", probes.free, receipt=begun.receipt.id, **notes)
        open_erasure(connection, key, begun)
        return begun
