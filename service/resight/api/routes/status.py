"""Health and metrics."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from resight.api.dependencies import Monitor, Service
from resight.domain.errors import Unavailable
from resight.schemas.admin import Health, ModelInfo

router = APIRouter(tags=["status"])


@router.get("/health")
def health(service: Service) -> Health:
    """200 only when the database answers and the index has caught up with it."""
    try:
        model = service.context.follower.catch_up().model.embedder.model
    except Unavailable as error:
        # The cause names the database's host, and this route needs no key.
        raise Unavailable("The database is unavailable; the server's log has the cause.") from error
    return Health(device=service.device, model=ModelInfo(id=model.id, dimension=model.dimension))


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(request: Request, _: Monitor) -> Response:
    return Response(request.app.state.metrics.render(), media_type=CONTENT_TYPE_LATEST)
