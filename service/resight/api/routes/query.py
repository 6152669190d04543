"""Searching."""

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from resight.api.bodies import Form, describe_body, json_response, read_body
from resight.api.dependencies import Investigator, Service
from resight.api.examples import SIGHTING, SIGHTING_FORM
from resight.schemas.query import Matches, Probe, Query

router = APIRouter(tags=["search"])

_FORM = SIGHTING_FORM | {"top_k": {"type": "integer", "example": 20}}


def _with_probes(form: Form) -> Form:
    """A form's camera and time apply to each of its images."""
    images = form.pop("image", [None])
    shared = {name: form.pop(name) for name in Probe.model_fields if name in form}
    return {**form, "probes": [{"image": image, **shared} for image in images]}


@router.post(
    "/query", response_model=Matches, openapi_extra=describe_body(Query, {"probes": [SIGHTING]}, _FORM)
)
async def query(request: Request, caller: Investigator, service: Service) -> Response:
    """Find where else a person was seen. Several probes are views of one person."""
    parse = await read_body(request, Query, _with_probes, repeatable=("image", "cameras", "exclude_cameras"))

    def answer() -> Response:
        reply = service.searching.query(caller, asked := parse())
        service.search_keeper.keep(caller, asked, reply)
        return json_response(reply)

    return await run_in_threadpool(answer)
