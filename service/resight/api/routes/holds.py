"""Holds."""

from typing import Annotated

from fastapi import APIRouter

from resight.api.dependencies import Admin, Investigator, PathId, Service
from resight.api.examples import TIME, example
from resight.schemas.gallery import Hold, Holds, NewHold

router = APIRouter(tags=["holds"])


@router.post("/holds")
def place_hold(
    request: Annotated[NewHold, example(since=TIME, until=TIME, case="2026/114")],
    caller: Investigator,
    service: Service,
) -> Hold:
    """Keep crops from expiry and erasure until the hold is released."""
    return service.holding.place(caller, request)


@router.get("/holds")
def list_holds(caller: Investigator, service: Service) -> Holds:
    return Holds(holds=service.holding.all(caller))


@router.delete("/holds/{hold_id}")
def release_hold(hold_id: PathId, caller: Admin, service: Service) -> Hold:
    return service.holding.release(caller, hold_id)
