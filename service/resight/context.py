"""What every use case works with."""

from dataclasses import dataclass

from resight.access.audit import AuditLog
from resight.domain.errors import Forbidden
from resight.domain.settings import Settings
from resight.store.database import Database
from resight.store.writer import Writer
from resight.sync.follower import Follower
from resight.sync.jobs import Jobs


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
