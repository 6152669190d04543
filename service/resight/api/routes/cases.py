"""Cases."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from resight.api.dependencies import Admin, Investigator, PathId, Service
from resight.api.examples import example
from resight.api.pictures import Viewable, picture_response
from resight.schemas.cases import Case, CasePage, DeletedCase, ListCases, NewCase, NewReview

router = APIRouter(tags=["cases"])


@router.post("/cases")
def open_case(
    request: Annotated[NewCase, example(reference="2026/114")], caller: Investigator, service: Service
) -> Case:
    """Open a case, or return the one with this reference. From then on it keeps the searches that name it."""
    return service.casework.open(caller, request.reference)


@router.get("/cases")
def list_cases(query: Annotated[ListCases, Query()], caller: Investigator, service: Service) -> CasePage:
    """Page through cases, the latest opened first."""
    return service.casework.page(caller, query)


@router.get("/cases/{case_id}")
def get_case(case_id: PathId, caller: Investigator, service: Service) -> Case:
    return service.casework.view(caller, case_id)


@router.post("/cases/{case_id}/reviews")
def review(
    case_id: PathId,
    request: Annotated[NewReview, example(crop_ids=["1"], verdict="confirmed")],
    caller: Investigator,
    service: Service,
) -> Case:
    """Confirm or reject one visit, replacing this key's earlier verdict on it."""
    return service.casework.review(caller, case_id, request)


@router.get(
    "/cases/{case_id}/probes/{probe_id}/image",
    response_class=Response,
    responses={200: {"content": {"image/*": {}}}},
)
def get_probe_image(
    case_id: PathId, probe_id: PathId, caller: Investigator, service: Service, viewable: Viewable = False
) -> Response:
    """A picture that was searched with; of a full frame, only its box."""
    data, media_type = service.casework.probe_image(caller, case_id, probe_id)
    return picture_response(service, data, media_type, viewable=viewable)


@router.get(
    "/cases/{case_id}/export", response_class=Response, responses={200: {"content": {"application/zip": {}}}}
)
def export_case(case_id: PathId, caller: Investigator, service: Service) -> Response:
    """A zip of the original crops and probes, their SHA-256 sums, a CSV and a printable report."""
    headers = {"Content-Disposition": f'attachment; filename="case-{case_id}.zip"'}
    return StreamingResponse(
        service.exporting.export(caller, case_id), media_type="application/zip", headers=headers
    )


@router.delete("/cases/{case_id}")
def delete_case(case_id: PathId, caller: Admin, service: Service) -> DeletedCase:
    """Delete a case with its reviews, searches and stored probes. Its crops stay in the gallery."""
    try:
        return service.casework.delete(caller, case_id)
    finally:
        # Also for a case that is gone: this may be the retry of a deletion whose scrub timed out.
        service.removal.scrub()
