"""Making, checking and revoking keys."""

import hashlib
import hmac
import logging
import os
import secrets
import tempfile
from contextlib import suppress

from sqlalchemy import Connection

from resight.access.audit import AuditLog
from resight.domain.callers import SYSTEM, Caller
from resight.domain.errors import Conflict, NotFound, SetupError, Unauthorised
from resight.domain.settings import Settings
from resight.schemas.admin import CreatedKey, Key, NewKey
from resight.store.database import Database
from resight.store.keys import find_caller, insert_key, read_keys, revoke_key
from resight.store.room import Room
from resight.store.writer import Writer

logger = logging.getLogger(__name__)

ADMIN = Caller("admin", "admin")


class KeyRing:
    def __init__(
        self, settings: Settings, database: Database, writer: Writer, room: Room, audit: AuditLog
    ) -> None:
        self._admin_hash = _hash(_admin_key(settings))
        self._database = database
        self._writer = writer
        self._room = room
        self._audit = audit
        self._remembered: dict[bytes, Caller] = {}

    def recognise(self, key: str) -> Caller | None:
        """Return the caller if that needs no SQL. Never blocks."""
        digest = _hash(key)
        return ADMIN if hmac.compare_digest(digest, self._admin_hash) else self._remembered.get(digest)

    def identify(self, key: str) -> Caller:
        """A revocation holds at once: replicas ask SQL every time, and a lone server forgets as it revokes."""
        if caller := self.recognise(key):
            return caller
        remembered, digest = self._remembered, _hash(key)
        with self._database.read() as connection:
            caller = find_caller(connection, digest)
        if caller is None:
            raise Unauthorised("The key is unknown or revoked.")
        if self._database.file:
            remembered[digest] = caller
        return caller

    def all(self) -> list[Key]:
        with self._database.read() as connection:
            return list(read_keys(connection).values())

    def create(self, caller: Caller, new: NewKey) -> CreatedKey:
        key = _new_key()

        def write(connection: Connection) -> Key:
            taken = {name.casefold() for name in (ADMIN.name, SYSTEM.name, *read_keys(connection))}
            if new.name.casefold() in taken:
                raise Conflict(
                    f"The name {new.name!r} is taken. Names are not reused, so the audit log stays clear."
                )
            insert_key(connection, new, _hash(key))
            self._audit.record(caller, "create_key", **new.model_dump())
            return read_keys(connection)[new.name]

        return CreatedKey(**self._writer.run(write).model_dump(), key=key)

    def revoke(self, caller: Caller, name: str) -> Key:
        if name == ADMIN.name:
            raise Conflict(
                "To replace the first key, change RESIGHT_ADMIN_KEY or delete admin.key, and restart."
            )

        def write(connection: Connection) -> Key:
            if (key := read_keys(connection).get(name)) is None:
                raise NotFound(f"There is no key named {name!r}.")
            if key.revoked_at is None:
                revoke_key(connection, name)
                self._audit.record(caller, "revoke_key", name=name)
            return read_keys(connection)[name]

        try:
            return self._room.insist(lambda: self._writer.run(write))
        finally:
            # A new dictionary, so that a look-up that began before the commit fills only the old one.
            self._remembered = {}


def _new_key() -> str:
    return f"rs_{secrets.token_urlsafe(32)}"


def _hash(key: str) -> bytes:
    """Keys are long and random, so a slow hash would add nothing."""
    return hashlib.sha256(key.encode()).digest()


def _admin_key(settings: Settings) -> str:
    file = settings.admin_key_file
    if settings.read_admin_key() is None:
        # A link appears whole or not at all, and replicas that share the folder agree on the first.
        with tempfile.NamedTemporaryFile("w", dir=file.parent) as draft, suppress(FileExistsError):
            print(_new_key(), file=draft, flush=True)
            os.fsync(draft.fileno())
            os.link(draft.name, file)
        logger.info("Made an admin key in %s", file)
    if len(key := settings.read_admin_key() or "") < 16:
        raise SetupError(f"{file} does not hold a key of 16 characters or more. Delete it to get a new one.")
    return key
