"""Embeddings, as little-endian float16, by network and crop."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, bindparam, exists, func, literal, select

from resight.domain.columns import Crops, Window
from resight.store.bulk import insert_rows
from resight.store.models import network_keys
from resight.store.tables import crops, vectors

CHUNK = 65_536
# Well under either database's limit on the parameters of one statement.
MAX_IDS = 10_000
# No finite float16 ends in this byte.
_PAD = b"\xff"

_FACTS = crops.c.camera_key, crops.c.time_us, crops.c.track_hash, func.coalesce(crops.c.flaws, 0)
_COLUMNS = (
    select(vectors.c.crop_id, vectors.c.data, *_FACTS)
    .join(crops, crops.c.id == vectors.c.crop_id)
    .where(vectors.c.network_key == bindparam("network"))
    .order_by(vectors.c.crop_id)
)
_AFTER = _COLUMNS.where(vectors.c.crop_id > bindparam("after")).limit(CHUNK)
_BY_ID = _COLUMNS.where(vectors.c.crop_id.in_(bindparam("ids", expanding=True)))


def pack(vector: NDArray[Any]) -> bytes:
    return vector.astype("<f2").tobytes()


def insert_vectors(connection: Connection, rows: Sequence[tuple[int, int, bytes]]) -> None:
    """Store (network key, crop id, packed vector) rows."""
    named = [
        {"network_key": network, "crop_id": crop, "data": padded_to_size(data)}
        for network, crop, data in rows
    ]
    insert_rows(connection, vectors, named)


def padded_to_size(data: bytes) -> bytes:
    """Pad a vector, so that on SQLite the row takes as much of its page as that of any other network.

    Where rows of different sizes meet, repacking a page leaves stray copies, which `secure_delete` never finds.
    The size is that of 256 values. Longer rows keep as much there, and fill whole overflow pages with the rest.
    """
    spare = 512 - len(data) if len(data) <= 512 else (508 - len(data)) % 4092
    return data + _PAD * spare


def vectors_after(connection: Connection, network_key: int, after: int = 0) -> Iterator[Crops]:
    """Yield, in chunks and in order of id, the crops whose id is above `after`."""
    while True:
        result = connection.execute(_AFTER, {"network": network_key, "after": after})
        # A whole chunk of row objects would outlive several collections, which took longer than reading them.
        if not (parts := [_as_crops(rows) for rows in result.partitions(256)]):
            return
        yield (chunk := Crops.concatenate(parts))
        if len(chunk) < CHUNK:
            return
        after = int(chunk.ids[-1])


def vectors_of(connection: Connection, network_key: int, ids: Sequence[int]) -> Iterator[Crops]:
    """Yield, in chunks, those of the crops that have a vector from this network."""
    for start in range(0, len(ids), MAX_IDS):
        if rows := connection.execute(
            _BY_ID, {"network": network_key, "ids": ids[start : start + MAX_IDS]}
        ).all():
            yield _as_crops(rows)


def timeline_of(connection: Connection, window: Window) -> Crops:
    """Return the window's crops in order of time, without their vectors."""
    during = crops.c.time_us.between(round(window.since * 1e6), round(window.until * 1e6))
    query = select(crops.c.id, literal(_PAD * 2), *_FACTS).where(crops.c.camera_key == window.camera, during)
    rows = connection.execute(query.order_by(crops.c.time_us, crops.c.id)).all()
    return _as_crops(rows) if rows else Crops.empty(0)


def has_more_vectors_than(connection: Connection, network_key: int, after: int, count: int) -> bool:
    later = select(vectors.c.crop_id).where(vectors.c.network_key == network_key, vectors.c.crop_id > after)
    return connection.scalar(later.offset(count).limit(1)) is not None


def lacks_vector(network_key: int) -> ColumnElement[bool]:
    return ~exists().where(vectors.c.network_key == network_key, vectors.c.crop_id == crops.c.id)


def delete_some_vectors(connection: Connection, network_key: int) -> list[int]:
    """Delete a batch of one network's vectors and return their crops, so that other writes get a turn."""
    own = vectors.c.network_key == network_key
    ids = list(
        connection.scalars(select(vectors.c.crop_id).where(own).order_by(vectors.c.crop_id).limit(MAX_IDS))
    )
    if ids:
        connection.execute(vectors.delete().where(own, vectors.c.crop_id <= ids[-1]))
    return ids


def delete_heads(connection: Connection) -> None:
    connection.execute(vectors.delete().where(vectors.c.network_key.in_(network_keys(connection, "head"))))


def _as_crops(rows: Sequence[Any]) -> Crops:
    ids, data, cameras, micros, tracks, flaws = zip(*rows, strict=True)
    padded = np.frombuffer(b"".join(data), "<f2").reshape(len(ids), -1)
    return Crops(
        np.array(ids, np.int64),
        np.ascontiguousarray(padded[:, : len(data[0].rstrip(_PAD)) // 2]),
        np.array(cameras, np.int32),
        np.array(micros, np.int64) / 1e6,
        np.array(tracks, np.int64),
        np.array(flaws, np.int8),
    )
