"""Finding and deleting crops."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from sqlalchemy import (
    JSON,
    ColumnElement,
    Connection,
    Row,
    Select,
    and_,
    bindparam,
    column,
    func,
    select,
    true,
    tuple_,
)

from resight.domain.times import from_micros
from resight.schemas.gallery import Crop
from resight.store.bulk import insert_missing, insert_rows
from resight.store.cameras import update_standings
from resight.store.changes import record_rewrite
from resight.store.models import network_keys
from resight.store.tables import cameras, crops, erased, vectors
from resight.store.vectors import MAX_IDS

Condition = ColumnElement[bool]

_STRIDE = 20_000
_ROWS = select(crops, cameras.c.name.label("camera_id")).join(cameras)
_BY_ID = _ROWS.where(crops.c.id.in_(bindparam("ids", expanding=True)))
_EXTERNAL_IDS = select(crops.c.id, crops.c.external_id).where(
    crops.c.id.in_(bindparam("ids", expanding=True))
)
_POOR_HEADS = select(crops.c.id, crops.c.head_quality).where(
    crops.c.id.in_(bindparam("ids", expanding=True)), crops.c.head_quality < 1
)
_FINGERPRINTS = bindparam("fingerprints", expanding=True, type_=crops.c.fingerprint.type)
_STORED = select(crops.c.fingerprint, crops.c.id).where(crops.c.fingerprint.in_(_FINGERPRINTS))
_ERASED = select(erased.c.fingerprint).where(erased.c.fingerprint.in_(_FINGERPRINTS))


def matching(
    *,
    ids: Collection[int] | None = None,
    camera_ids: Collection[str] | None = None,
    since_us: int | None = None,
    until_us: int | None = None,
    time: ColumnElement[int] = crops.c.time_us,
) -> Condition:
    """All the conditions that are given; both time limits are included."""
    parts: list[Condition] = [true()]
    if ids is not None:
        # Written out, as one statement may repeat the condition, and SQLite takes only 32,766 parameters.
        parts.append(crops.c.id.in_(bindparam(None, list(ids), expanding=True, literal_execute=True)))
    if camera_ids is not None:
        named = select(cameras.c.key).where(cameras.c.name.in_(camera_ids)).correlate(None)
        # Told that it is one camera, the planner reads its crops in time order instead of sorting them.
        one = len(camera_ids) == 1
        parts.append(crops.c.camera_key == named.scalar_subquery() if one else crops.c.camera_key.in_(named))
    if since_us is not None:
        parts.append(time >= since_us)
    if until_us is not None:
        parts.append(time <= until_us)
    return and_(*parts)


def read_crops(connection: Connection, ids: Sequence[int]) -> dict[int, Row[Any]]:
    """Return the rows that exist, each with `camera_id`. Takes up to 10,000 ids."""
    return {row.id: row for row in connection.execute(_BY_ID, {"ids": ids})}


def external_ids_of(connection: Connection, ids: Sequence[int]) -> dict[int, str | None]:
    """Only crops that exist have an entry. Takes up to 10,000 ids."""
    return {crop_id: name for crop_id, name in connection.execute(_EXTERNAL_IDS, {"ids": ids}).all()}


def poor_heads(connection: Connection, ids: Sequence[int]) -> dict[int, float]:
    """The head quality of those of the crops that fall short of 1."""
    batches = (connection.execute(_POOR_HEADS, {"ids": part}) for part in _in_parts(ids))
    return {crop_id: quality for rows in batches for crop_id, quality in rows.all()}


def read_digests(connection: Connection, ids: Sequence[int]) -> dict[int, bytes]:
    """The SHA-256 of each of the crops that exists."""
    queries = (select(crops.c.id, crops.c.sha256).where(matching(ids=part)) for part in _in_parts(ids))
    return {crop_id: digest for query in queries for crop_id, digest in connection.execute(query)}


def _in_parts(ids: Sequence[int]) -> Iterator[Sequence[int]]:
    return (ids[start : start + MAX_IDS] for start in range(0, len(ids), MAX_IDS))


def random_crop_ids(connection: Connection, count: int) -> list[int]:
    """Fingerprints are hashes, so their first few are a fair sample, and one that an index gives at once."""
    return list(connection.scalars(select(crops.c.id).order_by(crops.c.fingerprint).limit(count)))


def page_crops(
    connection: Connection,
    where: Condition,
    *,
    limit: int,
    after: tuple[int, int] | None = None,
    newest: bool = False,
) -> list[Row[Any]]:
    """Return rows in order of (time, id), starting past that pair."""
    # Choosing the ids first lets an index answer alone.
    ids = [crop_id for _, crop_id in page_ids(connection, where, limit=limit, after=after, newest=newest)]
    rows = read_crops(connection, ids)
    return [rows[crop_id] for crop_id in ids]


def page_ids(
    connection: Connection, where: Condition, *, limit: int, after: tuple[int, int] | None, newest: bool
) -> list[tuple[int, int]]:
    """Return (time, id) pairs in order, starting past that one."""
    columns = crops.c.time_us, crops.c.id
    if after:
        where &= tuple_(*columns) < after if newest else tuple_(*columns) > after
    query = select(*columns).where(where).order_by(*(part.desc() if newest else part for part in columns))
    return [(time_us, crop_id) for time_us, crop_id in connection.execute(query.limit(limit))]


def next_matching(
    connection: Connection, where: Condition, after: int, limit: int
) -> tuple[list[int], int | None]:
    """Return some ids past `after` that match, and where to go on from: None at the end.

    Only so many crops are examined, so that no read is long even when nothing matches.
    """
    later = select(crops.c.id).where(crops.c.id > after).order_by(crops.c.id)
    last = connection.scalar(select(func.max(later.limit(_STRIDE).subquery().c.id)))
    if last is None:
        return [], None
    ids = list(connection.scalars(later.where(crops.c.id <= last, where).limit(limit)))
    return ids, ids[-1] if len(ids) == limit else last


def existing_ids(connection: Connection, ids: Sequence[int], where: Condition | None = None) -> set[int]:
    query = select(crops.c.id).where(true() if where is None else where)
    parts = (matching(ids=part) for part in _in_parts(ids))
    return {crop_id for part in parts for crop_id in connection.scalars(query.where(part))}


def count_crops(connection: Connection, where: Condition) -> int:
    return connection.execute(select(func.count()).select_from(crops).where(where)).scalar_one()


def count_by_camera(connection: Connection, where: Condition) -> dict[str, int]:
    query = (
        select(cameras.c.name, func.count()).join_from(crops, cameras).where(where).group_by(cameras.c.name)
    )
    return {name: count for name, count in connection.execute(query)}


def known_fingerprints(connection: Connection, fingerprints: Sequence[bytes]) -> dict[bytes, int | None]:
    """Map each fingerprint seen before to its crop's id, or to None if that was erased."""
    given = {"fingerprints": fingerprints}
    stored = {fingerprint: crop_id for fingerprint, crop_id in connection.execute(_STORED, given)}
    return stored | dict.fromkeys(connection.scalars(_ERASED, given))


def external_id_owners(
    connection: Connection, names: Sequence[tuple[str, str]]
) -> dict[tuple[str, str], bytes]:
    """Map each (camera, external id) that is in use to the fingerprint of the crop that has it."""
    rows = connection.execute(_owners(connection.dialect.name), {"names": names}) if names else ()
    return {(camera_id, external_id): owner for camera_id, external_id, owner in rows if owner}


@cache
def _owners(dialect: str) -> Select[str, str, bytes]:
    """One look-up for each pair. PostgreSQL keeps no samples of external ids, so for a list it would read them all."""
    elements = func.json_each if dialect == "sqlite" else func.json_array_elements
    pairs = elements(bindparam("names", type_=JSON)).table_valued(column("value", JSON))
    camera_id, external_id = (pairs.c.value[place].as_string() for place in (0, 1))
    camera_key = select(cameras.c.key).where(cameras.c.name == camera_id).correlate(pairs).scalar_subquery()
    owner = select(crops.c.fingerprint).where(
        crops.c.external_id == external_id, crops.c.camera_key == camera_key
    )
    return select(camera_id, external_id, owner.correlate(pairs).scalar_subquery()).select_from(pairs)


def insert_crops(connection: Connection, rows: Sequence[dict[str, Any]]) -> None:
    insert_rows(connection, crops, rows)


def delete_crops(connection: Connection, ids: Sequence[int]) -> None:
    """Delete crops, every network's vectors of them, and whatever refers to them."""
    every_network = vectors.c.network_key.in_(network_keys(connection))
    connection.execute(vectors.delete().where(every_network, vectors.c.crop_id.in_(ids)))
    camera_keys = connection.scalars(crops.delete().where(crops.c.id.in_(ids)).returning(crops.c.camera_key))
    update_standings(connection, set(camera_keys))
    record_rewrite(connection, ids)


def remember_erased(connection: Connection, fingerprints: Iterable[bytes]) -> None:
    insert_missing(connection, erased, [{"fingerprint": fingerprint} for fingerprint in fingerprints])


def erase_marked(connection: Connection, marks: Sequence[bytes]) -> int:
    """Remember up to 10,000 marks, delete the crops that have them, and return how many those were."""
    if ids := [crop_id for _, crop_id in connection.execute(_STORED, {"fingerprints": marks})]:
        delete_crops(connection, ids)
    remember_erased(connection, marks)
    return len(ids)


def as_crop(row: Row[Any]) -> Crop:
    return Crop(
        id=str(row.id),
        camera_id=row.camera_id,
        timestamp=from_micros(row.time_us),
        original_timestamp=from_micros(row.captured_us),
        received_at=from_micros(row.received_us),
        track_id=row.track_id,
        external_id=row.external_id,
        sha256=row.sha256.hex(),
        media_type=row.media_type,
        head_source=row.head_source,
    )
