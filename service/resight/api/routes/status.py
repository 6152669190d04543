"""Health and metrics."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from resight.api.dependencies import Monitor, Service
from resight.api.errors import hiding_the_database
from resight.schemas.admin import Health, ModelInfo

router = APIRouter(tags=["status"])


@router.get("/health")
def health(service: Service) -> Health:
    """200 only when the database answers and the index has caught up with it."""
    with hiding_the_database():
        model = service.context.follower.catch_up().model.embedder.model
    return Health(device=service.device, model=ModelInfo(id=model.id, dimension=model.dimension))


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(request: Request, _: Monitor) -> Response:
    return Response(request.app.state.metrics.render(), media_type=CONTENT_TYPE_LATEST)
