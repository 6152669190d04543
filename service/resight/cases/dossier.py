"""All that an export says about a case, read at one moment."""

from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from itertools import chain
from typing import Any

from sqlalchemy import Connection, select

from resight.cases.casework import read_case
from resight.domain.callers import Caller
from resight.domain.times import now
from resight.schemas.cases import Case, CaseSighting
from resight.schemas.gallery import Crop
from resight.store.cases import IS_REJECTED, crops_in_case
from resight.store.crops import as_crop, read_crops
from resight.store.probes import read_searches
from resight.store.tables import crops

CHUNK = 1000


@dataclass(frozen=True, slots=True)
class Dossier:
    case: Case
    sightings: list[CaseSighting]
    """Not the rejected ones, which show other people."""
    crops: dict[str, Crop]
    """Of those sightings, and those that were searched with."""
    searches: list[tuple[Any, list[Any]]]
    """Each with its probes, less those that were since rejected or withdrawn."""
    caller: Caller
    zone: tzinfo
    exported_at: datetime


def read_dossier(connection: Connection, caller: Caller, case_id: int, zone: tzinfo | None) -> Dossier:
    """A key that is limited to cameras gets only its own searches, since others' name other cameras."""
    case = read_case(connection, caller, case_id)
    sightings = [sighting for sighting in case.sightings if sighting.status != "rejected"]
    rejected = connection.execute(
        select(crops.c.id, crops.c.sha256).where(crops.c.id.in_(crops_in_case(case_id, IS_REJECTED)))
    ).all()
    copies = {row.sha256.hex() for row in rejected}
    strangers = {row.id for row in rejected} | {
        int(probe.id) for probe in case.probes if probe.sha256 in copies
    }
    case = case.model_copy(update={"probes": [probe for probe in case.probes if probe.sha256 not in copies]})
    searches = [
        (
            search,
            [use for use in uses if not use.withdrawn and (use.crop_id or use.probe_id) not in strangers],
        )
        for search, uses in read_searches(connection, case_id)
        if caller.cameras is None or search.searched_by == caller.name
    ]
    seen = (int(crop_id) for sighting in sightings for crop_id in sighting.crop_ids)
    searched_with = (use.crop_id for _, uses in searches for use in uses if use.crop_id)
    ids = list(dict.fromkeys(chain(seen, searched_with)))
    found = {
        str(crop_id): as_crop(row)
        for start in range(0, len(ids), CHUNK)
        for crop_id, row in read_crops(connection, ids[start : start + CHUNK]).items()
    }
    return Dossier(case, sightings, found, searches, caller, zone or UTC, now())
