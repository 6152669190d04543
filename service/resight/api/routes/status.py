"""Health, the clock and metrics."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from resight.api.dependencies import Admin, Monitor, Service
from resight.api.errors import hiding_the_database
from resight.schemas.admin import Clock, Health, ModelInfo

router = APIRouter(tags=["status"])


@router.get("/health")
def health(service: Service) -> Health:
    """200 only when the database can be read and written, and the index has caught up with it."""
    context = service.context
    with hiding_the_database():
        model = context.follower.catch_up().model.embedder.model
        for part in (context.database, context.audit.database):
            part.require_healthy()
    context.room.require()
    return Health(device=service.device, model=ModelInfo(id=model.id, dimension=model.dimension))


@router.get("/clock")
def read_clock(_: Monitor, service: Service) -> Clock:
    """The server's time, and the time that retention goes by."""
    return service.retention.clock()


@router.post("/clock/confirm")
def confirm_clock(caller: Admin, service: Service) -> Clock:
    """Vouch for the server's clock, so that retention catches up with it."""
    return service.retention.confirm_clock(caller)


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(request: Request, _: Monitor) -> Response:
    return Response(request.app.state.metrics.render(), media_type=CONTENT_TYPE_LATEST)
