"""Finding the case that a request names, and keeping its holds up to date."""

from sqlalchemy import Connection

from resight.access.audit import AuditLog
from resight.domain.callers import Caller
from resight.domain.errors import Detail, NotFound
from resight.schemas.cases import CaseSummary
from resight.schemas.fields import invalid
from resight.store.cases import find_case
from resight.store.holds import extend_case_holds


def require_case(connection: Connection, case_id: int, reference: str | None = None) -> CaseSummary:
    """`reference` is the request's own `case`, if it has one."""
    if not (case := find_case(connection, id=case_id)):
        raise NotFound(f"There is no case {case_id}.")
    if reference not in (None, case.reference):
        raise invalid([Detail(None, "case", f"Case {case_id} has another reference. Leave case out.")])
    return case


def follow_case(connection: Connection, audit: AuditLog, caller: Caller, case: CaseSummary) -> None:
    """Call it in each write that may give a case crops. The log lets a restore hold them again."""
    for hold_id, crop_ids in extend_case_holds(connection, case).items():
        audit.record(caller, "extend_hold", case.reference, id=hold_id, crop_ids=list(map(str, crop_ids)))
