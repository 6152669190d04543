"""What every use case works with."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from sqlalchemy import Connection

from resight.access.audit import AuditLog
from resight.domain.errors import Forbidden
from resight.domain.settings import Settings
from resight.store.database import Database
from resight.store.room import Room
from resight.store.writer import Writer
from resight.sync.follower import Follower
from resight.sync.jobs import Jobs
from resight.sync.timekeeper import Timekeeper

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Context:
    settings: Settings
    database: Database
    writer: Writer
    room: Room
    follower: Follower
    audit: AuditLog
    jobs: Jobs
    timekeeper: Timekeeper

    def write_urgently(self, write: Callable[[Connection], T]) -> T:
        """As `writer.run`, for what must work on a full disk too."""
        return self.room.insist(lambda: self.writer.run(write))

    def require_case(self, case: str | None) -> None:
        if self.settings.require_case and case is None:
            raise Forbidden("This site requires a case reference. Give one as `case`.")
