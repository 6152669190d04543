"""API keys, of which only the hash is kept."""

from sqlalchemy import Connection, bindparam, select

from resight.domain.callers import Caller
from resight.domain.times import from_micros, from_optional_micros, now, to_micros
from resight.schemas.admin import Key, NewKey
from resight.store.tables import keys

_VALID = select(keys.c.name, keys.c.role, keys.c.cameras).where(
    keys.c.sha256 == bindparam("sha256"), keys.c.revoked_us.is_(None)
)


def find_caller(connection: Connection, sha256: bytes) -> Caller | None:
    row = connection.execute(_VALID, {"sha256": sha256}).first()
    return None if row is None else Caller(row.name, row.role, row.cameras and frozenset(row.cameras))


def read_keys(connection: Connection) -> dict[str, Key]:
    return {
        row.name: Key(
            name=row.name,
            role=row.role,
            cameras=row.cameras,
            created_at=from_micros(row.created_us),
            revoked_at=from_optional_micros(row.revoked_us),
        )
        for row in connection.execute(select(keys).order_by(keys.c.name))
    }


def insert_key(connection: Connection, key: NewKey, sha256: bytes) -> None:
    connection.execute(keys.insert().values(**key.model_dump(), sha256=sha256, created_us=to_micros(now())))


def revoke_key(connection: Connection, name: str) -> None:
    connection.execute(keys.update().where(keys.c.name == name).values(revoked_us=to_micros(now())))
