"""Erasures that have begun and have had no receipt, so that a repeated request carries on with the same one."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection, select

from resight.schemas.gallery import Receipt
from resight.store.changes import take_numbers
from resight.store.tables import open_erasures


@dataclass(frozen=True, slots=True)
class OpenErasure:
    receipt: Receipt
    """Counts what has gone so far."""
    crop_ids: Sequence[int] | None
    """For a case, the crops that were previewed."""


def find_erasure(connection: Connection, request: bytes) -> OpenErasure | None:
    if not (row := connection.execute(select(open_erasures).filter_by(request=request)).first()):
        return None
    ids = None if row.crop_ids is None else np.frombuffer(row.crop_ids, "<i8").tolist()
    return OpenErasure(Receipt.model_validate_json(row.receipt), ids)


def open_erasure(connection: Connection, request: bytes, erasure: OpenErasure) -> None:
    close_erasure(connection, request)
    row = {
        "request": request,
        "sequence": take_numbers(connection)[0],
        "receipt": erasure.receipt.model_dump_json(),
        "crop_ids": None if erasure.crop_ids is None else np.asarray(erasure.crop_ids, "<i8").tobytes(),
    }
    connection.execute(open_erasures.insert(), row)


def count_erased(connection: Connection, request: bytes, camera_ids: Iterable[str]) -> None:
    """Add one crop for each of the camera ids."""
    own = open_erasures.c.request == request
    if stored := connection.scalar(select(open_erasures.c.receipt).where(own)):
        receipt = with_crops(Receipt.model_validate_json(stored), camera_ids)
        connection.execute(open_erasures.update().where(own).values(receipt=receipt.model_dump_json()))


def with_crops(receipt: Receipt, camera_ids: Iterable[str]) -> Receipt:
    counts = Counter(receipt.by_camera) + Counter(camera_ids)
    return receipt.model_copy(update={"erased": counts.total(), "by_camera": dict(counts)})


def close_erasure(connection: Connection, request: bytes) -> Receipt | None:
    stored = connection.scalar(
        open_erasures.delete().filter_by(request=request).returning(open_erasures.c.receipt)
    )
    return Receipt.model_validate_json(stored) if stored else None


def prune_erasures(connection: Connection, through: int) -> None:
    connection.execute(open_erasures.delete().where(open_erasures.c.sequence <= through))
