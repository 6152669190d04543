"""The learning worker's reports."""

from sqlalchemy import Connection, select

from resight.schemas.learning import Report
from resight.store.tables import learning_reports

LATEST = 0

_REPORTS = select(learning_reports.c.report)


def save_report(connection: Connection, round_: int, report: Report) -> None:
    connection.execute(learning_reports.delete().where(learning_reports.c.round == round_))
    connection.execute(learning_reports.insert().values(round=round_, report=report.model_dump_json()))


def read_report(connection: Connection, round_: int) -> Report | None:
    text = connection.scalar(_REPORTS.where(learning_reports.c.round == round_))
    return Report.model_validate_json(text) if text else None


def read_rounds(connection: Connection, limit: int) -> list[Report]:
    """The latest first."""
    query = _REPORTS.where(learning_reports.c.round != LATEST).order_by(learning_reports.c.round.desc())
    return [Report.model_validate_json(text) for text in connection.scalars(query.limit(limit))]
