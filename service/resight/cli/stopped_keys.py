"""The keys of a gallery that no server has open. No model is loaded and no job runs."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from resight.access.audit import AuditLog
from resight.access.keys import ADMIN, KeyRing
from resight.client.api import build
from resight.domain.callers import Role
from resight.domain.settings import Settings
from resight.schemas.admin import CreatedKey, Key, NewKey
from resight.store.folder import open_databases
from resight.store.room import Room
from resight.store.writer import Writer


class StoppedKeys:
    """Has the client's methods for keys."""

    def __init__(self, ring: KeyRing) -> None:
        self._ring = ring

    def create_key(self, name: str, role: Role, cameras: Sequence[str] | None) -> CreatedKey:
        return self._ring.create(ADMIN, build(NewKey, name=name, role=role, cameras=cameras))

    def list_keys(self) -> list[Key]:
        return self._ring.all()

    def revoke_key(self, name: str) -> Key:
        return self._ring.revoke(ADMIN, name)


@contextmanager
def open_keys(settings: Settings) -> Iterator[StoppedKeys]:
    with (
        open_databases(settings) as (gallery, log),
        closing(AuditLog(log, settings.timezone)) as audit,
        closing(Writer(gallery, audit.witnessing)) as writer,
    ):
        yield StoppedKeys(KeyRing(settings, gallery, writer, Room(gallery, log), audit))
