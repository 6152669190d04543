"""Where the learning worker says what it is doing."""

from sqlalchemy import Connection

from resight.context import Context
from resight.domain.callers import Caller
from resight.domain.times import now
from resight.schemas.learning import LearningStatus, NewReport, Report
from resight.store.learning import LATEST, read_report, read_rounds, save_report

ROUNDS_SHOWN = 100


class LearningLog:
    def __init__(self, context: Context) -> None:
        self._context = context

    def report(self, caller: Caller, request: NewReport) -> LearningStatus:
        """Each change in a round's state is audited."""
        report = Report(**dict(request), at=now())

        def write(connection: Connection) -> None:
            save_report(connection, LATEST, report)
            if report.round is None:
                return
            before = read_report(connection, report.round)
            save_report(connection, report.round, report)
            if before is None or before.state != report.state:
                details = report.model_dump(include={"round", "state", "message", "scores"})
                self._context.audit.record(caller, "learn", report.case, **details)

        self._context.writer.run(write)
        return self.status()

    def status(self) -> LearningStatus:
        with self._context.database.read() as connection:
            latest, rounds = read_report(connection, LATEST), read_rounds(connection, ROUNDS_SHOWN)
        promised = latest and latest.next_within_seconds
        overdue = bool(latest and promised and (now() - latest.at).total_seconds() > promised)
        return LearningStatus(latest=latest, overdue=overdue, rounds=rounds)
