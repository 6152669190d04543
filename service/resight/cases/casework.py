"""Opening cases and reviewing their sightings."""

from typing import Any

from sqlalchemy import Connection, Row

from resight.access.cases import follow_case, require_case
from resight.access.crops import visible_crops
from resight.context import Context
from resight.domain.callers import Caller
from resight.domain.errors import Conflict, Detail, NotFound
from resight.domain.times import from_optional_micros
from resight.schemas.cases import Case, CasePage, CaseSummary, DeletedCase, ListCases, NewReview, StoredProbe
from resight.schemas.fields import invalid
from resight.store import cases as stored
from resight.store.holds import names_case
from resight.store.probes import read_probe_image, read_probes, select_probes
from resight.store.tables import probes


class Casework:
    def __init__(self, context: Context) -> None:
        self._context = context

    def open(self, caller: Caller, reference: str) -> Case:
        """Return the case with this reference, which is made if there is none."""

        def write(connection: Connection) -> CaseSummary:
            if existing := stored.find_case(connection, reference=reference):
                return existing
            case = stored.insert_case(connection, reference, caller.name)
            self._context.audit.record(caller, "open_case", reference, id=case.id)
            return case

        return self.view(caller, int(self._context.writer.run(write).id))

    def page(self, caller: Caller, query: ListCases) -> CasePage:
        """A key that is limited to cameras is shown only the cases that it has worked in."""
        before = None if query.before is None else int(query.before)
        involving = None if caller.cameras is None else caller.name
        with self._context.database.read() as connection:
            found = stored.page_cases(connection, limit=query.limit + 1, before=before, involving=involving)
        shown = found[: query.limit]
        return CasePage(cases=shown, next=shown[-1].id if len(found) > query.limit else None)

    def view(self, caller: Caller, case_id: int) -> Case:
        with self._context.database.read() as connection:
            case = read_case(connection, caller, case_id)
        self._context.audit.record(
            caller, "view_case", case.reference, crop_ids=[seen.crop_id for seen in case.sightings]
        )
        return case

    def review(self, caller: Caller, case_id: int, review: NewReview) -> Case:
        crop_ids = list(dict.fromkeys(map(int, review.crop_ids)))

        def write(connection: Connection) -> Case:
            case = require_case(connection, case_id)
            if len({crop.camera_id for crop in visible_crops(connection, caller, crop_ids)}) > 1:
                raise invalid(
                    [Detail(None, "crop_ids", "A review is of one visit, so of one camera's crops.")]
                )
            sighting_ids = _gather(connection, caller, case_id, crop_ids, adding=review.verdict is not None)
            stored.set_verdict(connection, case_id, sighting_ids, caller.name, review.verdict)
            self._context.audit.record(
                caller, "review", case.reference, verdict=review.verdict, crop_ids=review.crop_ids
            )
            follow_case(connection, self._context.audit, caller, case)
            return read_case(connection, caller, case_id)

        return self._context.writer.run(write)

    def probe_image(self, caller: Caller, case_id: int, probe_id: int) -> tuple[bytes, str]:
        """Return the stored bytes and their media type."""
        with self._context.database.read() as connection:
            reference = require_case(connection, case_id).reference
            shown = {probe.id: probe for probe in visible_probes(connection, caller, case_id)}
            if probe_id not in shown or not (data := read_probe_image(connection, probe_id)):
                raise NotFound(f"The case has no probe {probe_id}.")
        self._context.audit.record(caller, "view_image", reference, probe_ids=[str(probe_id)])
        return data, shown[probe_id].media_type

    def delete(self, caller: Caller, case_id: int) -> DeletedCase:
        """Delete its reviews, searches and probes, but no crop. Scrub the database afterwards."""

        def write(connection: Connection) -> DeletedCase:
            case = require_case(connection, case_id)
            free, held = select_probes(connection, probes.c.case_id == case_id)
            if held or names_case(connection, case.reference):
                raise Conflict("The case is under a hold. Release the hold first.")
            stored.delete_case(connection, case_id)
            self._context.audit.record(
                caller, "delete_case", case.reference, id=case.id, probe_ids=list(map(str, free))
            )
            return DeletedCase(**dict(case), probes=len(free))

        return self._context.write_urgently(write)


def visible_probes(connection: Connection, caller: Caller, case_id: int) -> list[Row[Any]]:
    """A picture with no camera could be from any, so a limited key sees only its own of those."""
    rows = read_probes(connection, case_id)
    return [probe for probe in rows if caller.sees(probe.camera_id) or probe.added_by == caller.name]


def read_case(connection: Connection, caller: Caller, case_id: int) -> Case:
    """The case, less whatever comes from cameras that the key does not cover."""
    return Case(
        **dict(require_case(connection, case_id)),
        sightings=[
            seen for seen in stored.read_sightings(connection, case_id) if caller.sees(seen.camera_id)
        ],
        probes=[
            StoredProbe(
                id=str(probe.id),
                sha256=probe.sha256.hex(),
                media_type=probe.media_type,
                camera_id=probe.camera_id,
                timestamp=from_optional_micros(probe.time_us),
                added_by=probe.added_by,
            )
            for probe in visible_probes(connection, caller, case_id)
        ],
    )


def _gather(
    connection: Connection, caller: Caller, case_id: int, crop_ids: list[int], *, adding: bool
) -> list[int]:
    """Return the sightings that hold these crops, placing any that the case does not have yet.

    A sighting that someone else has reviewed never grows, or their verdict would cover crops they never saw.
    """
    placed = stored.sightings_of(connection, case_id, crop_ids)
    sighting_ids = set(placed.values())
    if adding and (new := [crop_id for crop_id in crop_ids if crop_id not in placed]):
        own = sighting_ids - stored.reviewed_by_others(connection, list(sighting_ids), caller.name)
        sighting_ids.add(stored.add_crops(connection, case_id, new, min(own, default=None)))
    return sorted(sighting_ids)
