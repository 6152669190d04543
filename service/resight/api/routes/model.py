"""The gallery's model and its embeddings."""

from fastapi import APIRouter, Request
from starlette.concurrency import run_in_threadpool

from resight.api.bodies import describe_json, read_json
from resight.api.dependencies import Admin, Service
from resight.schemas.admin import Forgotten, ModelBundle, NewReindex, Reindex

router = APIRouter(tags=["model"])


@router.get("/model")
def read_model(caller: Admin, service: Service) -> ModelBundle:
    """The bundle that the gallery is served with."""
    return service.reindexing.bundle(caller)


@router.post("/reindex", openapi_extra=describe_json(NewReindex))
async def start_reindex(request: Request, caller: Admin, service: Service) -> Reindex:
    """Begin moving the gallery to the uploaded bundle. `resight reindex` makes this request."""
    parse = await read_json(request, NewReindex)
    return await run_in_threadpool(lambda: service.reindexing.start(caller, parse()))


@router.get("/reindex")
def reindex_status(_: Admin, service: Service) -> Reindex:
    """How far a move to another model, or long-term mode's filling in, has come."""
    return service.reindexing.status()


@router.delete("/reindex")
def call_off_reindex(caller: Admin, service: Service) -> Reindex:
    return service.reindexing.call_off(caller)


@router.delete("/embeddings/head")
def forget_heads(caller: Admin, service: Service) -> Forgotten:
    """Delete every head embedding. Long-term mode must be off."""
    return Forgotten(embeddings=service.reindexing.forget_heads(caller))
