"""What training and comparing networks need of the gallery, and the learning worker's state."""

from typing import Annotated

from fastapi import APIRouter, Query

from resight.api.dependencies import Admin, Investigator, Monitor, Service
from resight.api.examples import example
from resight.schemas.learning import (
    Footage,
    FootageQuery,
    Gone,
    GoneQuery,
    Images,
    ImagesQuery,
    LearningStatus,
    NewReport,
    Traffic,
    TrafficQuery,
)

router = APIRouter(tags=["learning"])


@router.get("/footage")
def list_footage(query: Annotated[FootageQuery, Query()], caller: Investigator, service: Service) -> Footage:
    """The latest crops that have images, with their visits and the travel times in use."""
    return service.footage.footage(caller, query)


@router.post("/footage/images")
def read_images(
    query: Annotated[ImagesQuery, example(crop_ids=["1"])], caller: Investigator, service: Service
) -> Images:
    """Many crops' images at once."""
    return service.footage.images(caller, query)


@router.get("/footage/traffic")
def count_traffic(query: Annotated[TrafficQuery, Query()], _: Admin, service: Service) -> Traffic:
    """Count the crops that were stored after one."""
    return service.footage.traffic(query)


@router.post("/footage/gone")
def count_gone(query: Annotated[GoneQuery, example(crop_ids=["1"])], _: Admin, service: Service) -> Gone:
    """Count those of the crops that no longer exist."""
    return service.footage.gone(query)


@router.get("/learning")
def learning_status(_: Monitor, service: Service) -> LearningStatus:
    """What `resight-train learn` is doing, and how its rounds ended."""
    return service.learning.status()


@router.post("/learning")
def report_learning(
    request: Annotated[NewReport, example(state="waiting", message="Waiting for more traffic.")],
    caller: Admin,
    service: Service,
) -> LearningStatus:
    """`resight-train learn` makes this request."""
    return service.learning.report(caller, request)
