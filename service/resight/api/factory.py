"""The ASGI application."""

from importlib.metadata import version

from anyio import CapacityLimiter
from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from resight.api.console import add_console
from resight.api.errors import HANDLED, handle_error
from resight.api.gate import Gate
from resight.api.metrics import Metrics
from resight.api.routes import audit, cases, gallery, holds, keys, learning, model, query, status, topology
from resight.app import Resight
from resight.schemas.fields import ErrorReply

INGEST_THREADS = 32


def create_app(resight: Resight) -> FastAPI:
    app = FastAPIOffline(
        title="Resight",
        version=version("resight"),
        summary="Where else was this person seen?",
        redoc_url=None,
        static_url="/docs/static",
        swagger_ui_parameters={"validatorUrl": None},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers=dict.fromkeys(HANDLED, handle_error),
        responses={code: {"model": ErrorReply, "description": "Refused"} for code in ("4XX", "5XX")},
    )
    app.state.resight = resight
    app.state.metrics = Metrics(resight)
    # Ingest waits on the network for a long time, and must not use up the threads that searches need.
    app.state.ingest_threads = CapacityLimiter(INGEST_THREADS)
    app.add_middleware(Gate, resight=resight, metrics=app.state.metrics)
    for resource in (gallery, query, topology, cases, holds, keys, audit, model, learning, status):
        app.include_router(resource.router)
    add_console(app)
    return app
