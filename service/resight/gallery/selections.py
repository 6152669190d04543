"""What a request for an erasure selects."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo
from typing import Self

from sqlalchemy import Connection, select

from resight.access.cases import require_case
from resight.domain.callers import Caller
from resight.domain.times import now
from resight.gallery.cameras import lookalike, refuse_cameras, that_sent_crops
from resight.schemas.fields import read_range
from resight.schemas.gallery import NewErasure, Receipt
from resight.store.cases import IS_CONFIRMED, affected_cases, crops_in_case
from resight.store.crops import Condition, count_by_camera, count_crops, matching
from resight.store.holds import is_held
from resight.store.probes import Chosen, probes_of_erasure, taken
from resight.store.tables import crops

_IDS_A_PART = 1000


@dataclass(frozen=True, slots=True)
class Selected:
    case_id: int | None
    case: str | None
    """The reference to log it under."""
    where: Condition
    place: Condition | None = None
    """Probes that were taken in the selected cameras and time."""
    by_camera: Sequence[Condition] = ()
    range_us: tuple[int | None, int | None] | None = None
    """For an erasure by cameras and time alone."""

    @classmethod
    def read(cls, connection: Connection, caller: Caller, request: NewErasure, zone: tzinfo | None) -> Self:
        if request.case_id is not None:
            case = require_case(connection, case_id := int(request.case_id), request.case)
            return cls(case_id, case.reference, crops.c.id.in_(crops_in_case(case_id, IS_CONFIRMED)))
        if request.cameras:
            known, named = that_sent_crops(connection), set(request.cameras)
            # A camera with no crops may still have probes, so only a likely slip is refused.
            refuse_cameras(caller, [name for name in named - known if lookalike(name, known - named)], known)
        since_us, until_us = read_range(request.since, request.until, zone)
        ids = None if request.crop_ids is None else [int(crop_id) for crop_id in request.crop_ids]
        where = matching(ids=ids, camera_ids=request.cameras, since_us=since_us, until_us=until_us)
        if ids is not None:
            return cls(None, request.case, where)
        each = [
            matching(camera_ids=[name], since_us=since_us, until_us=until_us)
            for name in request.cameras or ()
        ]
        return cls(
            None, request.case, where, taken(request.cameras, since_us, until_us), each, (since_us, until_us)
        )

    def parts(self, previewed: Sequence[int] | None) -> Sequence[Condition]:
        """Conditions that together take the crops, each of which an index can give in order."""
        if previewed is None:
            return self.by_camera or [self.where]
        starts = range(0, len(previewed), _IDS_A_PART)
        return [matching(ids=previewed[start : start + _IDS_A_PART]) & self.where for start in starts]

    def probes(self, connection: Connection) -> Chosen:
        return probes_of_erasure(connection, self.where, self.place)

    def held(self, connection: Connection) -> int:
        return count_crops(connection, self.where & is_held(connection))

    def free_ids(self, connection: Connection) -> list[int]:
        return sorted(connection.scalars(select(crops.c.id).where(self.where, ~is_held(connection))))

    def blank_receipt(self, connection: Connection, receipt_id: str | None, probes: Chosen) -> Receipt:
        """Everything but the counts of crops."""
        return Receipt(
            id=receipt_id,
            preview=receipt_id is None,
            at=now(),
            erased=0,
            held=0,
            by_camera={},
            probes=len(probes.free),
            held_probes=len(probes.held),
            other_cases=affected_cases(connection, self.where & ~is_held(connection), self.case_id),
        )

    def preview(self, connection: Connection) -> Receipt:
        receipt = self.blank_receipt(connection, None, probes := self.probes(connection))
        receipt.by_camera = count_by_camera(connection, self.where & ~is_held(connection))
        receipt.erased, receipt.held = sum(receipt.by_camera.values()), self.held(connection)
        if self.case_id is not None:
            receipt.preview_token = token_for(self.free_ids(connection), probes, receipt)
        return receipt


def token_for(crop_ids: Sequence[int], probes: Chosen, receipt: Receipt) -> str:
    """Changes with anything that the erasure would destroy, and with the cases that it would touch."""
    others = [(case.id, case.sightings) for case in receipt.other_cases]
    return hashlib.sha256(repr((crop_ids, sorted(probes.free), others)).encode()).hexdigest()[:32]
