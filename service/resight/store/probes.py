"""The searches made in a case, and the pictures that they were made with."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, and_, exists, func, or_, select, true

from resight.store.cases import IS_CONFIRMED, delete_for_good
from resight.store.changes import take_numbers
from resight.store.crops import Condition
from resight.store.holds import in_held_range, is_held
from resight.store.images import padding_for
from resight.store.tables import (
    case_crops,
    case_searches,
    cases,
    crops,
    holds,
    probe_images,
    probe_uses,
    probes,
)

# A probe with no time of its own counts from when it was stored.
_time = func.coalesce(probes.c.time_us, probes.c.added_us)


class Chosen(NamedTuple):
    """The ids of selected probes: those that may go, and those that a hold keeps."""

    free: list[int]
    held: list[int]


def find_probe(connection: Connection, case_id: int, sent_sha256: bytes, box: str | None) -> Row[Any] | None:
    """Find a picture that was sent before in the same way, or that is itself a stored cut-out."""
    same = (probes.c.sent_sha256 == sent_sha256) & probes.c.box.is_not_distinct_from(box)
    if box is None:
        same |= probes.c.sha256 == sent_sha256
    return connection.execute(select(probes).where(probes.c.case_id == case_id, same)).first()


def insert_probe(connection: Connection, data: bytes, **columns: Any) -> int:
    probe_id = take_numbers(connection)[0]
    connection.execute(probes.insert().values(id=probe_id, **columns))
    connection.execute(probe_images.insert().values(probe_id=probe_id, padding=padding_for(data), data=data))
    return probe_id


def place_probe(connection: Connection, probe_id: int, **place: str | int | None) -> None:
    if known := {name: value for name, value in place.items() if value is not None}:
        connection.execute(probes.update().where(probes.c.id == probe_id).values(**known))


def read_probes(connection: Connection, case_id: int) -> list[Row[Any]]:
    return list(connection.execute(select(probes).filter_by(case_id=case_id).order_by(probes.c.id)))


def read_probe_image(connection: Connection, probe_id: int) -> bytes | None:
    data: bytes | None = connection.scalar(select(probe_images.c.data).filter_by(probe_id=probe_id))
    return data


def insert_search(connection: Connection, uses: Sequence[dict[str, Any]], **columns: Any) -> None:
    """Each use names a stored probe or a crop, and goes when that is erased."""
    search_id = take_numbers(connection)[0]
    connection.execute(case_searches.insert().values(id=search_id, **columns))
    blank = dict.fromkeys(probe_uses.c.keys()) | {"search_id": search_id, "withdrawn": False}
    if uses:
        connection.execute(probe_uses.insert(), [blank | use for use in uses])


def read_searches(connection: Connection, case_id: int) -> list[tuple[Row[Any], list[Row[Any]]]]:
    """Each search, earliest first, with the uses of those probes that still exist."""
    own = case_searches.c.case_id == case_id
    uses = defaultdict(list)
    for use in connection.execute(
        select(probe_uses).join(case_searches).where(own).order_by(probe_uses.c.position)
    ):
        uses[use.search_id].append(use)
    searches = connection.execute(select(case_searches).where(own).order_by(case_searches.c.id))
    return [(search, uses[search.id]) for search in searches]


def taken(cameras: Sequence[str] | None, since_us: int | None, until_us: int | None) -> Condition:
    """Probes taken by these cameras in this time."""
    return and_(
        true() if cameras is None else probes.c.camera_id.in_(cameras),
        true() if since_us is None else _time >= since_us,
        true() if until_us is None else _time <= until_us,
    ).is_(True)


def older_than(time_us: int) -> Condition:
    """No picture was taken after it was stored, whatever time it was given."""
    return (_time <= time_us) | (probes.c.added_us <= time_us)


def probes_of_erasure(connection: Connection, selected: Condition, place: Condition | None) -> Chosen:
    """Probes that copy a selected crop, or whose case is left with no confirmed crop, or that `place` takes."""
    if not connection.scalar(select(exists().select_from(probes))):
        return Chosen([], [])
    copies = select(crops.c.sha256).where(selected, ~is_held(connection))
    emptied = _confirming(selected) & ~_confirming(selected.is_not(True))
    going = probes.c.sha256.in_(copies) | probes.c.sent_sha256.in_(copies) | emptied
    return select_probes(connection, going if place is None else going | place)


def select_probes(connection: Connection, where: Condition) -> Chosen:
    """A hold keeps a probe if it names the probe's case, or covers a crop confirmed there, or the probe's place."""
    held = or_(
        in_held_range(connection, probes.c.camera_id, _time),
        probes.c.case_id.in_(select(cases.c.id).join(holds, holds.c.case_name == cases.c.reference)),
        _confirming(is_held(connection)),
    )
    rows = connection.execute(select(probes.c.id, held).where(where)).all()
    return Chosen([probe for probe, kept in rows if not kept], [probe for probe, kept in rows if kept])


def delete_probes(connection: Connection, probe_ids: Sequence[int]) -> None:
    delete_for_good(connection, probes, probe_ids)


def _confirming(where: Condition) -> Condition:
    """Probes of the cases that have confirmed one of these crops."""
    return probes.c.case_id.in_(select(case_crops.c.case_id).join(crops).where(IS_CONFIRMED, where))
