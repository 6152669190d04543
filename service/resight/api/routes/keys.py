"""Keys."""

from typing import Annotated

from fastapi import APIRouter

from resight.api.dependencies import Admin, AnyKey, Service
from resight.api.examples import example
from resight.schemas.admin import CreatedKey, Key, Keys, Me, NewKey

router = APIRouter(tags=["keys"])


@router.get("/me")
async def me(caller: AnyKey, service: Service) -> Me:
    """The calling key, and the settings that a client must follow."""
    settings = service.context.settings
    return Me(
        name=caller.name,
        role=caller.role,
        cameras=None if caller.cameras is None else sorted(caller.cameras),
        require_case=settings.require_case,
        long_term=settings.long_term,
        timezone=settings.timezone.key if settings.timezone else None,
    )


@router.post("/keys")
def create_key(
    request: Annotated[NewKey, example(name="lobby pipeline", role="ingest", cameras=["lobby"])],
    caller: Admin,
    service: Service,
) -> CreatedKey:
    return service.keys.create(caller, request)


@router.get("/keys")
def list_keys(_: Admin, service: Service) -> Keys:
    return Keys(keys=service.keys.all())


@router.delete("/keys/{name:path}")
def revoke_key(name: str, caller: Admin, service: Service) -> Key:
    return service.keys.revoke(caller, name)
