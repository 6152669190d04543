"""Which crops a caller may see."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row

from resight.domain.callers import Caller
from resight.domain.errors import Detail, NotFound
from resight.store.crops import read_crops


def visible_crops(connection: Connection, caller: Caller, ids: Sequence[int]) -> list[Row[Any]]:
    """Return the crops in the order asked. One that the key does not cover is as absent as an erased one."""
    rows = read_crops(connection, ids)
    missing = [
        Detail(index, "crop_id", f"There is no crop {crop_id}.")
        for index, crop_id in enumerate(ids)
        if crop_id not in rows or not caller.sees(rows[crop_id].camera_id)
    ]
    if missing:
        raise NotFound(missing[0].message, missing)
    return [rows[crop_id] for crop_id in ids]
