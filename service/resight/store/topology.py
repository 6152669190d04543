"""Fitted topologies, and what admins have told the service about its cameras."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import NamedTuple

from sqlalchemy import Connection, Table, func, select

from resight.domain.times import now, to_micros
from resight.store.changes import change_state, read_state, take_numbers
from resight.store.tables import camera_moves, declared_routes, labelled_sightings, topologies

KEPT = 10


class Label(NamedTuple):
    person: int
    camera_key: int
    captured_us: int


class DeclaredRoute(NamedTuple):
    origin_key: int
    destination_key: int
    min_seconds: float
    max_seconds: float
    both_ways: bool


@dataclass(frozen=True, slots=True)
class Basis:
    """What a fit was made from, by which to tell when it is out of date."""

    format: int
    network_key: int
    last_crop_id: int
    crop_count: int
    reviews_digest: int


@dataclass(frozen=True, slots=True)
class StoredFit:
    basis: Basis
    fitted_us: int
    data: bytes


def read_fit(connection: Connection, version: int) -> StoredFit | None:
    row = connection.execute(select(topologies).where(topologies.c.version == version)).first()
    if row is None or row.data is None:
        return None
    return StoredFit(Basis(*(getattr(row, each.name) for each in fields(Basis))), row.fitted_us, row.data)


def insert_fit(connection: Connection, basis: Basis, data: bytes) -> int:
    """Put a fit in use on every replica, and return its version."""
    version = take_numbers(connection)[0]
    row = {"version": version, "fitted_us": to_micros(now()), "data": data, **asdict(basis)}
    connection.execute(topologies.insert(), row)
    kept = select(topologies.c.version).order_by(topologies.c.version.desc()).limit(KEPT)
    old = topologies.c.version.not_in(list(connection.scalars(kept))) & topologies.c.data.is_not(None)
    connection.execute(topologies.update().where(old).values(data=None))
    change_state(connection, topology_version=version)
    return version


def mark_stale(connection: Connection) -> None:
    """Give the fit in use a new version that is due for a refit, so that no fit already under way is published."""
    if fit := read_fit(connection, read_state(connection).topology_version):
        insert_fit(connection, replace(fit.basis, reviews_digest=-1), fit.data)
    else:
        change_state(connection, topology_version=take_numbers(connection)[0])


def read_labels(connection: Connection) -> list[Label]:
    return [Label(*row[1:]) for row in connection.execute(select(labelled_sightings).order_by("position"))]


def count_labels(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(labelled_sightings)).scalar_one()


def replace_labels(connection: Connection, labels: Sequence[Label]) -> None:
    _replace(connection, labelled_sightings, labels)


def read_declared(connection: Connection) -> list[DeclaredRoute]:
    return [
        DeclaredRoute(*row[1:]) for row in connection.execute(select(declared_routes).order_by("position"))
    ]


def replace_declared(connection: Connection, routes: Sequence[DeclaredRoute]) -> None:
    _replace(connection, declared_routes, routes)


def read_moves(connection: Connection) -> dict[int, int]:
    """Map each moved camera's key to when it was moved."""
    return {
        key: moved_us for key, moved_us in connection.execute(select(camera_moves).order_by("camera_key"))
    }


def record_move(connection: Connection, camera_key: int, moved_us: int) -> None:
    connection.execute(camera_moves.delete().where(camera_moves.c.camera_key == camera_key))
    connection.execute(camera_moves.insert().values(camera_key=camera_key, moved_us=moved_us))


def _replace(connection: Connection, table: Table, rows: Sequence[Label | DeclaredRoute]) -> None:
    connection.execute(table.delete())
    if rows:
        connection.execute(table.insert(), [{"position": at, **row._asdict()} for at, row in enumerate(rows)])
