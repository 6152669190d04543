"""Adding, browsing and erasing crops."""

from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response

from resight.api.bodies import Form, describe_body, json_response, read_body
from resight.api.dependencies import Admin, CaseReference, Investigator, PathId, Pipeline, Service
from resight.api.examples import SIGHTING, SIGHTING_FORM, TIME, example
from resight.api.pictures import Viewable, picture_response
from resight.schemas.gallery import (
    AddedCrops,
    Browse,
    Cameras,
    Crop,
    CropPage,
    NewCrops,
    NewErasure,
    NewRetirement,
    Receipt,
    Retired,
)
from resight.schemas.query import Visit

router = APIRouter(tags=["gallery"])

_FORM = SIGHTING_FORM | {name: {"type": "string", "example": ""} for name in ("track_id", "external_id")}


def _one_crop(form: Form) -> Form:
    return {"crops": [form]}


@router.post(
    "/gallery", response_model=AddedCrops, openapi_extra=describe_body(NewCrops, {"crops": [SIGHTING]}, _FORM)
)
async def add_crops(request: Request, caller: Pipeline, service: Service) -> Response:
    """Store up to 1,000 crops, all or none. They are durable and searchable once this answers."""
    parse = await read_body(request, NewCrops, _one_crop)
    return await to_thread.run_sync(
        lambda: json_response(AddedCrops(crops=service.ingest.add(caller, parse()))),
        limiter=request.app.state.ingest_threads,
    )


@router.get("/gallery")
def browse(query: Annotated[Browse, Query()], caller: Investigator, service: Service) -> CropPage:
    """Page through crops in order of time."""
    return service.browsing.page(caller, query)


@router.post("/gallery/erase")
def erase(
    request: Annotated[NewErasure, example(cameras=["lobby"], until=TIME, preview=True)],
    caller: Admin,
    service: Service,
) -> Receipt:
    """Erase a case's confirmed crops, or crops by id, cameras and time. Held crops stay, and are counted."""
    return service.erasure.erase(caller, request)


@router.get("/gallery/{crop_id}")
def get_crop(crop_id: PathId, caller: Investigator, service: Service, case: CaseReference = None) -> Crop:
    return service.browsing.crop(caller, crop_id, case)


@router.get(
    "/gallery/{crop_id}/image", response_class=Response, responses={200: {"content": {"image/*": {}}}}
)
def get_image(
    crop_id: PathId,
    caller: Investigator,
    service: Service,
    case: CaseReference = None,
    viewable: Viewable = False,
) -> Response:
    """The bytes as they were sent."""
    data, media_type = service.browsing.image(caller, crop_id, case)
    return picture_response(service, data, media_type, viewable=viewable)


@router.get("/gallery/{crop_id}/visit")
def get_visit(crop_id: PathId, caller: Investigator, service: Service, case: CaseReference = None) -> Visit:
    """The crop's visit, with all of its crops however long it was."""
    return service.searching.visit(caller, crop_id, case)


@router.delete("/gallery/{crop_id}")
def erase_crop(crop_id: PathId, caller: Admin, service: Service, case: CaseReference = None) -> Receipt:
    return service.erasure.erase_one(caller, crop_id, case)


@router.get("/cameras")
def list_cameras(caller: Investigator, service: Service) -> Cameras:
    """Each camera, and how its ingest is going."""
    return Cameras(cameras=service.cameras.all(caller))


@router.post("/cameras/retire")
def retire_cameras(
    request: Annotated[NewRetirement, example(empty=True)], caller: Admin, service: Service
) -> Retired:
    """Take cameras out of service. Their crops stay, and a new crop puts its camera back."""
    return Retired(cameras=service.cameras.retire(caller, request))
