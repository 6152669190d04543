"""The audit log."""

from typing import Annotated

from fastapi import APIRouter, Query

from resight.api.dependencies import Auditor, Service
from resight.schemas.admin import AuditCheck, AuditPage, AuditQuery

router = APIRouter(tags=["audit"])


@router.get("/audit")
def read_audit_log(query: Annotated[AuditQuery, Query()], _: Auditor, service: Service) -> AuditPage:
    """Page through the log, oldest first."""
    return service.context.audit.page(query)


@router.get("/audit/verify")
def verify_audit_log(_: Auditor, service: Service) -> AuditCheck:
    """Check the whole hash chain."""
    return service.context.audit.verify()
