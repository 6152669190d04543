"""What routes ask for: the service, and a caller whose role is allowed."""

from dataclasses import dataclass
from typing import Annotated, get_args

from fastapi import Depends, Path, Query, Request
from fastapi.security import HTTPBearer

from resight.app import Resight
from resight.domain.callers import Caller, Role
from resight.domain.errors import Detail, Forbidden
from resight.schemas.fields import Name, invalid

# The gate has checked the key already. This puts the Authorize button in the API docs.
_bearer = HTTPBearer(scheme_name="key", auto_error=False)


@dataclass(frozen=True)
class Allow:
    """Lets in these roles, and admins."""

    roles: tuple[Role, ...] = ()

    async def __call__(self, request: Request, _: Annotated[object, Depends(_bearer)]) -> Caller:
        caller: Caller = request.scope["caller"]
        if caller.role != "admin" and caller.role not in self.roles:
            needed = " or ".join((*self.roles, "admin"))
            raise Forbidden(f"This needs the role {needed}; the key {caller.name!r} has {caller.role}.")
        if request.method != "GET" and request.scope["query_string"]:
            _refuse_unknown_parameters(request)
        return caller


def _refuse_unknown_parameters(request: Request) -> None:
    """Ignoring one would turn `?preview=true` into an erasure, and `?case=` into a search under no case."""
    known = {field.alias for field in request.scope["route"].dependant.query_params}
    if unknown := request.query_params.keys() - known:
        raise invalid([Detail(None, min(unknown), "This route does not take it in the URL.")])


async def _resight(request: Request) -> Resight:
    resight: Resight = request.app.state.resight
    return resight


Service = Annotated[Resight, Depends(_resight)]
AnyKey = Annotated[Caller, Depends(Allow(get_args(Role)))]
Pipeline = Annotated[Caller, Depends(Allow(("ingest",)))]
Investigator = Annotated[Caller, Depends(Allow(("investigator",)))]
Auditor = Annotated[Caller, Depends(Allow(("auditor",)))]
Monitor = Annotated[Caller, Depends(Allow(("monitor",)))]
Admin = Annotated[Caller, Depends(Allow())]

PathId = Annotated[int, Path(ge=0, lt=10**18)]
CaseReference = Annotated[Name | None, Query(description="The reference under which this is audited")]
