"""Cases, their sightings and their reviews."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, Select, Table, bindparam, exists, func, select

from resight.domain.times import from_micros, now, to_micros
from resight.schemas.cases import CaseSighting, CaseSummary, Review, Status, Verdict
from resight.schemas.gallery import AffectedCase
from resight.store.changes import take_numbers
from resight.store.crops import Condition, known_fingerprints, remember_erased
from resight.store.tables import (
    cameras,
    case_crops,
    case_reviews,
    case_searches,
    cases,
    crops,
    probe_uses,
    probes,
)

VERIFIERS = 2


@dataclass(frozen=True, slots=True)
class ReviewedCrop:
    case_id: int
    sighting_id: int
    crop_id: int
    confirmed: bool
    """Whether this is the case's person."""


def _has_verdict(verdict: Verdict) -> Condition:
    return exists().where(
        case_reviews.c.sighting_id == case_crops.c.sighting_id, case_reviews.c.verdict == verdict
    )


IS_CONFIRMED = _has_verdict("confirmed") & ~_has_verdict("rejected")
"""Holds for the rows of `case_crops` whose sighting is confirmed or verified."""
IS_REJECTED = ~_has_verdict("confirmed")


def crops_in_case(case_id: int, where: Condition) -> Select[int]:
    return select(case_crops.c.crop_id).where(case_crops.c.case_id == case_id, where).correlate(None)


def affected_cases(connection: Connection, going: Condition, apart_from: int | None) -> list[AffectedCase]:
    """The cases that have confirmed or disputed sightings among these crops."""
    query = (
        select(cases.c.id, cases.c.reference, func.count(case_crops.c.sighting_id.distinct()))
        .select_from(cases.join(case_crops).join(crops))
        .where(going, ~IS_REJECTED, cases.c.id != (apart_from or 0))
        .group_by(cases.c.id)
        .order_by(cases.c.id)
    )
    return [
        AffectedCase(id=str(case_id), reference=reference, sightings=count)
        for case_id, reference, count in connection.execute(query)
    ]


def reviewed_crops(connection: Connection) -> list[ReviewedCrop]:
    """Every reviewed crop that is not disputed, for learning travel times and calibration."""
    columns = (
        case_crops.c.case_id,
        case_crops.c.sighting_id,
        case_crops.c.crop_id,
        _has_verdict("confirmed"),
    )
    query = select(*columns).where(IS_CONFIRMED | IS_REJECTED).order_by(*columns[:3])
    return [ReviewedCrop(*row) for row in connection.execute(query)]


def find_case(connection: Connection, **equal: int | str) -> CaseSummary | None:
    row = connection.execute(select(cases).filter_by(**equal)).first()
    return _summary(row) if row else None


def page_cases(
    connection: Connection, *, limit: int, before: int | None, involving: str | None
) -> list[CaseSummary]:
    """The latest opened first. `involving` keeps those that one key opened or reviewed in."""
    query = select(cases).order_by(cases.c.id.desc()).limit(limit)
    if before is not None:
        query = query.where(cases.c.id < before)
    if involving is not None:
        reviewed = select(case_reviews.c.case_id).where(case_reviews.c.reviewer == involving)
        query = query.where((cases.c.opened_by == involving) | cases.c.id.in_(reviewed))
    return [_summary(row) for row in connection.execute(query)]


def insert_case(connection: Connection, reference: str, opened_by: str) -> CaseSummary:
    row = {"id": take_numbers(connection)[0], "reference": reference, "opened_by": opened_by}
    insert = cases.insert().values(**row, opened_us=to_micros(now())).returning(cases)
    return _summary(connection.execute(insert).one())


def delete_case(connection: Connection, case_id: int) -> None:
    delete_for_good(connection, cases, [case_id])


def delete_for_good(connection: Connection, table: Table, ids: Sequence[int]) -> None:
    """Delete cases or probes. Their ids join the marks of erased crops, which outlast a restore."""
    connection.execute(table.delete().where(table.c.id == bindparam("gone")), [{"gone": one} for one in ids])
    remember_erased(connection, [mark_of(one) for one in ids])


def delete_again(connection: Connection) -> None:
    """In a backup that has been given the later marks, delete the cases and probes that they name."""
    for table in (cases, probes):
        for row_id in connection.scalars(select(table.c.id)).all():
            if known_fingerprints(connection, [mark_of(row_id)]):
                connection.execute(table.delete().where(table.c.id == row_id))


def mark_of(row_id: int) -> bytes:
    return row_id.to_bytes(8)


def sightings_of(connection: Connection, case_id: int, crop_ids: Sequence[int]) -> dict[int, int]:
    """Map those of the crops that the case has already to their sighting."""
    query = select(case_crops.c.crop_id, case_crops.c.sighting_id).where(
        case_crops.c.case_id == case_id, case_crops.c.crop_id.in_(crop_ids)
    )
    return {crop_id: sighting_id for crop_id, sighting_id in connection.execute(query)}


def reviewed_by_others(connection: Connection, sighting_ids: Sequence[int], reviewer: str) -> set[int]:
    theirs = case_reviews.c.sighting_id.in_(sighting_ids) & (case_reviews.c.reviewer != reviewer)
    return set(connection.scalars(select(case_reviews.c.sighting_id).where(theirs)))


def add_crops(connection: Connection, case_id: int, crop_ids: Sequence[int], sighting_id: int | None) -> int:
    """Put crops at the end of a sighting, or in a new one, and return its id."""
    positions = take_numbers(connection, len(crop_ids))
    sighting_id = sighting_id or positions[0]
    rows = [
        {"case_id": case_id, "crop_id": crop_id, "sighting_id": sighting_id, "position": position}
        for crop_id, position in zip(crop_ids, positions, strict=True)
    ]
    connection.execute(case_crops.insert(), rows)
    return sighting_id


def set_verdict(
    connection: Connection, case_id: int, sighting_ids: Sequence[int], reviewer: str, verdict: Verdict | None
) -> None:
    """Replace one key's verdict. A sighting that is left with none leaves the case."""
    own = case_reviews.c.sighting_id.in_(sighting_ids) & (case_reviews.c.reviewer == reviewer)
    connection.execute(case_reviews.delete().where(own))
    if verdict:
        row = {"case_id": case_id, "reviewer": reviewer, "verdict": verdict, "reviewed_us": to_micros(now())}
        connection.execute(case_reviews.insert(), [{**row, "sighting_id": one} for one in sighting_ids])
    else:
        reviewed = exists().where(case_reviews.c.sighting_id == case_crops.c.sighting_id)
        own_searches = select(case_searches.c.id).where(case_searches.c.case_id == case_id)
        leaving = probe_uses.c.crop_id.in_(crops_in_case(case_id, ~reviewed))
        connection.execute(
            probe_uses.update()
            .where(probe_uses.c.search_id.in_(own_searches), leaving)
            .values(withdrawn=True)
        )
        connection.execute(case_crops.delete().where(case_crops.c.case_id == case_id, ~reviewed))


def read_sightings(connection: Connection, case_id: int) -> list[CaseSighting]:
    """Earliest first. Cameras and times come from the crops, so an erased crop leaves neither behind."""
    reviews, members = defaultdict(list), defaultdict(list)
    in_order = select(case_reviews).filter_by(case_id=case_id).order_by(case_reviews.c.reviewed_us)
    for row in connection.execute(in_order):
        review = Review(reviewer=row.reviewer, verdict=row.verdict, reviewed_at=from_micros(row.reviewed_us))
        reviews[row.sighting_id].append(review)
    query = (
        select(case_crops.c.sighting_id, crops.c.id, crops.c.time_us, cameras.c.name)
        .select_from(case_crops.join(crops).join(cameras))
        .where(case_crops.c.case_id == case_id)
        .order_by(case_crops.c.position)
    )
    for member in connection.execute(query):
        members[member.sighting_id].append(member)
    sightings = [_sighting(rows, reviews[sighting_id]) for sighting_id, rows in members.items()]
    return sorted(sightings, key=lambda sighting: sighting.first_seen)


def _sighting(members: Sequence[Row[Any, Any, Any, Any]], reviews: list[Review]) -> CaseSighting:
    times = [member.time_us for member in members]
    return CaseSighting(
        crop_id=str(members[0].id),
        crop_ids=[str(member.id) for member in members],
        camera_id=members[0].name,
        first_seen=from_micros(min(times)),
        last_seen=from_micros(max(times)),
        status=_status([review.verdict for review in reviews]),
        reviews=reviews,
    )


def _status(verdicts: list[Verdict]) -> Status:
    if "rejected" in verdicts:
        return "disputed" if "confirmed" in verdicts else "rejected"
    return "verified" if len(verdicts) >= VERIFIERS else "confirmed"


def _summary(row: Row[Any]) -> CaseSummary:
    opened_at = from_micros(row.opened_us)
    return CaseSummary(id=str(row.id), reference=row.reference, opened_by=row.opened_by, opened_at=opened_at)
