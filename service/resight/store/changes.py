"""The gallery's one row of state, and its commit-ordered change sequence."""

import secrets
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from sqlalchemy import Connection, Exists, bindparam, case, exists, select

from resight.domain.columns import Ids
from resight.domain.times import now, to_micros
from resight.store.tables import changes, state


@dataclass(frozen=True, slots=True)
class State:
    gallery_id: str = field(default_factory=lambda: secrets.token_hex(8))
    secret: bytes = field(default_factory=secrets.token_bytes, repr=False)
    """Keys the fingerprints, so that what an erasure leaves is no use outside this gallery."""
    sequence: int = 0
    pruned_through: int = 0
    model_key: int = 0
    next_model_key: int | None = None
    erase_without_image: bool = False
    cameras_version: int = 0
    topology_version: int = 0


_READ = select(state)
_REWRITTEN = select(changes.c.crop_ids).where(
    changes.c.sequence > bindparam("after"),
    changes.c.network_key.is_(None) | (changes.c.network_key == bindparam("network")),
)
_NOW = bindparam("now", type_=state.c.sequence.type)
_TAKE = (
    state.update()
    .values(sequence=case((state.c.sequence > _NOW, state.c.sequence), else_=_NOW) + bindparam("count"))
    .returning(state.c.sequence)
)


def has_state(connection: Connection) -> bool:
    return connection.execute(_READ).first() is not None


def create_state(connection: Connection) -> None:
    connection.execute(state.insert(), asdict(State()))


def read_state(connection: Connection) -> State:
    return State(*connection.execute(_READ).one())


def erasing_for(model_key: int) -> Exists:
    """Whether the move under way is to this model, and may erase crops that have no image."""
    return exists().where(state.c.next_model_key == model_key, state.c.erase_without_image)


def take_numbers(connection: Connection, count: int = 1) -> range:
    """Take the next change numbers. They keep pace with the clock, so even a restore never reuses one."""
    last = connection.execute(_TAKE, {"now": to_micros(now()), "count": count}).scalar_one()
    return range(last - count + 1, last + 1)


def skip_numbers(connection: Connection, through: int) -> None:
    """Give out none of these numbers, as another copy of the gallery has."""
    connection.execute(state.update().where(state.c.sequence < through).values(sequence=through))


def change_state(connection: Connection, **values: Any) -> None:
    """Set columns of the state, so that every replica notices."""
    take_numbers(connection)
    connection.execute(state.update().values(**values))


def record_rewrite(connection: Connection, crop_ids: Sequence[int], network_key: int | None = None) -> None:
    """Make one network's index, or all, read these crops again: they are gone, or have a new time or vector."""
    packed = np.asarray(crop_ids, "<i8").tobytes()
    row = {"sequence": take_numbers(connection)[0], "network_key": network_key, "crop_ids": packed}
    connection.execute(changes.insert(), row)


def rewritten_since(connection: Connection, network_key: int, sequence: int) -> Ids:
    packed = connection.scalars(_REWRITTEN, {"network": network_key, "after": sequence})
    return np.unique(np.frombuffer(b"".join(packed), "<i8"))


def prune(connection: Connection, through: int) -> None:
    """Forget old changes. A process that was further behind reloads everything."""
    gone = connection.scalars(
        changes.delete().where(changes.c.sequence <= through).returning(changes.c.sequence)
    )
    if last := max(gone, default=None):
        connection.execute(state.update().values(pruned_through=last))
