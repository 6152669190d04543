"""Cases: one person's sightings, who reviewed them, and the searches that found them."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from resight.schemas.fields import CropId, Name, Reply, Strict

Verdict = Literal["confirmed", "rejected"]
Status = Literal["verified", "confirmed", "disputed", "rejected"]


class NewCase(Strict):
    reference: Name
    """The same text as `case` in a query."""


class NewReview(Strict):
    crop_ids: list[CropId] = Field(min_length=1, max_length=10_000)
    """The crops of one visit, the best first."""
    verdict: Verdict | None
    """Null withdraws the key's review."""


class Review(Reply):
    reviewer: str
    verdict: Verdict
    reviewed_at: datetime


class CaseSighting(Reply):
    crop_id: str
    """The first of `crop_ids`."""
    crop_ids: list[str]
    camera_id: str
    first_seen: datetime
    last_seen: datetime
    status: Status
    """`disputed`: some key confirmed it and another rejected it. `verified`: two confirmed it and none rejected it."""
    reviews: list[Review]


class StoredProbe(Reply):
    id: str
    sha256: str
    media_type: str
    camera_id: str | None
    timestamp: datetime | None
    added_by: str


class CaseSummary(Reply):
    id: str
    reference: str
    opened_by: str
    opened_at: datetime


class Case(CaseSummary):
    sightings: list[CaseSighting]
    """Earliest first."""
    probes: list[StoredProbe]


class ListCases(Strict):
    limit: int = Field(100, ge=1, le=1000)
    before: CropId | None = None
    """`next` from the page before."""


class CasePage(Reply):
    cases: list[CaseSummary]
    next: str | None


class DeletedCase(CaseSummary):
    probes: int
    """How many stored pictures went with it."""
