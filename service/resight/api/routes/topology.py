"""Travel times between cameras."""

from typing import Annotated

from fastapi import APIRouter

from resight.api.dependencies import Admin, Investigator, Service
from resight.api.examples import TIME, example
from resight.schemas.topology import CorrectedClock, Move, NewClockCorrection, NewFit, NewMove, Topology
from resight.topology.describing import describe

router = APIRouter(tags=["topology"])

_FIT = example(
    sightings=[
        {"person_id": "1", "camera_id": "lobby", "timestamp": "2026-12-01T09:30:00+01:00"},
        {"person_id": "1", "camera_id": "dock", "timestamp": "2026-12-01T09:30:45+01:00"},
    ],
    travel_times=[{"from_camera": "lobby", "to_camera": "dock", "min_seconds": 30, "max_seconds": 70}],
)


@router.get("/topology")
def read_topology(caller: Investigator, service: Service) -> Topology:
    """Travel-time curves for each pair of cameras, with their sources and sample counts."""
    return describe(service.context, caller)


@router.post("/topology/fit")
def fit_topology(request: Annotated[NewFit, _FIT], caller: Admin, service: Service) -> Topology:
    """Learn travel times and calibration now. The reply comes once the result is in use."""
    service.administering.fit(caller, request)
    return describe(service.context, caller)


@router.post("/topology/moves")
def move_camera(
    request: Annotated[NewMove, example(camera_id="lobby", moved_at=TIME)], caller: Admin, service: Service
) -> Move:
    """Mark a camera as moved. Its declared travel times are dropped, and the rest are learned afresh."""
    return service.administering.move(caller, request)


@router.post("/topology/clock-corrections")
def correct_clock(
    request: Annotated[NewClockCorrection, example(camera_id="lobby", offset_seconds=-120, since=TIME)],
    caller: Admin,
    service: Service,
) -> CorrectedClock:
    """Correct a camera's clock over a range. Each crop keeps its original time too."""
    return service.administering.correct_clock(caller, request)
