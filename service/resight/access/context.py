"""What every use case works with, and the rules of access that they share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row

from resight.access.audit import AuditLog
from resight.domain.callers import Caller
from resight.domain.errors import Detail, Forbidden, NotFound
from resight.domain.settings import Settings
from resight.store.crops import read_crops
from resight.store.database import Database
from resight.sync.follower import Follower
from resight.sync.jobs import Jobs
from resight.sync.writer import Writer


@dataclass(frozen=True, slots=True)
class Context:
    settings: Settings
    database: Database
    writer: Writer
    follower: Follower
    audit: AuditLog
    jobs: Jobs

    def require_case(self, case: str | None) -> None:
        if self.settings.require_case and case is None:
            raise Forbidden("This site requires a case reference. Give one as `case`.")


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
