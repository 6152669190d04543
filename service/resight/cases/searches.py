"""Keeping, in an open case, each search that names it."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from resight.access.cases import follow_case
from resight.context import Context
from resight.domain.callers import Caller
from resight.domain.times import now, to_micros
from resight.embedding.regions import Box
from resight.schemas.fields import read_time
from resight.schemas.query import Matches, Probe, Query
from resight.store.cases import find_case
from resight.store.crops import read_crops
from resight.store.probes import find_probe, insert_probe, insert_search, place_probe


@dataclass(frozen=True, slots=True)
class Picture:
    sent_sha256: bytes
    box: str | None
    place: dict[str, Any]
    file: tuple[bytes, str] | None
    """The bytes to store and their media type; None if the case has them already."""


class SearchKeeper:
    def __init__(self, context: Context) -> None:
        self._context = context

    def keep(self, caller: Caller, query: Query, reply: Matches) -> None:
        """A reference that nobody has opened as a case keeps nothing; the audit log alone has the search."""
        if query.case is None:
            return
        with self._context.database.read() as connection:
            case = find_case(connection, reference=query.case)
        if case is None:
            return
        case_id = int(case.id)
        pictures = {
            position: self._picture(case_id, probe, probe.image)
            for position, probe in enumerate(query.probes)
            if probe.image
        }
        crop_ids = {
            position: int(probe.crop_id) for position, probe in enumerate(query.probes) if probe.crop_id
        }

        def write(connection: Connection) -> None:
            # The case, or a crop, may have been erased while the search ran.
            if not find_case(connection, id=case_id):
                return
            existing = read_crops(connection, list(crop_ids.values()))
            uses = [
                {"position": place, "crop_id": crop} for place, crop in crop_ids.items() if crop in existing
            ]
            for position, picture in pictures.items():
                if probe_id := _store(connection, caller, case_id, picture):
                    uses.append({"position": position, "probe_id": probe_id, **picture.place})
            insert_search(
                connection,
                uses,
                case_id=case_id,
                searched_by=caller.name,
                searched_us=to_micros(now()),
                details=_details(query, reply),
            )
            if existing:
                follow_case(connection, self._context.audit, caller, case)

        self._context.writer.run(write)

    def _picture(self, case_id: int, probe: Probe, image: bytes) -> Picture:
        settings = self._context.settings
        sent_sha256 = hashlib.sha256(image).digest()
        box = None if probe.box is None else json.dumps(probe.box)
        time_us = (
            None if probe.timestamp is None else read_time(probe.timestamp, settings.timezone, "timestamp")
        )
        with self._context.database.read() as connection:
            known = find_probe(connection, case_id, sent_sha256, box)
        # Of a full frame only the box is kept, so that a case holds no bystanders.
        embedder = self._context.follower.view.model.embedder
        file = None if known else embedder.extract(image, probe.box and Box(*probe.box))
        return Picture(sent_sha256, box, {"camera_id": probe.camera_id, "time_us": time_us}, file)


def _store(connection: Connection, caller: Caller, case_id: int, picture: Picture) -> int | None:
    if known := find_probe(connection, case_id, picture.sent_sha256, picture.box):
        if known.added_by == caller.name:
            place_probe(connection, known.id, **picture.place)
        return int(known.id)
    if picture.file is None:
        return None
    data, media_type = picture.file
    return insert_probe(
        connection,
        data,
        case_id=case_id,
        sha256=hashlib.sha256(data).digest(),
        sent_sha256=picture.sent_sha256,
        box=picture.box,
        media_type=media_type,
        added_by=caller.name,
        added_us=to_micros(now()),
        **picture.place,
    )


def _details(query: Query, reply: Matches) -> dict[str, Any]:
    options = query.model_dump(mode="json", exclude={"probes", "case", "model"}, exclude_none=True)
    return {
        "options": {name: value for name, value in options.items() if value != []},
        "probe_count": len(query.probes),
        **reply.model_dump(mode="json", include={"query_id", "metric", "model", "topology_version"}),
    }
