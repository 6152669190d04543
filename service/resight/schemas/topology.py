"""Travel times between cameras, and what an admin can tell the service about them."""

from datetime import datetime
from typing import Literal, Self

from pydantic import Field, model_validator

from resight.schemas.fields import Name, Reply, Strict, Time

SourceName = Literal["gallery", "labels", "declared", "cases"]

_MONTH_SECONDS = 31 * 86_400
_CENTURY_SECONDS = 36_525 * 86_400


class Sighting(Strict):
    person_id: Name
    """Any text that tells people apart. It is not stored."""
    camera_id: Name
    timestamp: Time


class TravelTime(Strict):
    from_camera: Name
    to_camera: Name
    min_seconds: float = Field(ge=0, le=_MONTH_SECONDS)
    max_seconds: float = Field(gt=0, le=_MONTH_SECONDS)
    both_ways: bool = True

    @model_validator(mode="after")
    def _is_a_journey(self) -> Self:
        if self.from_camera == self.to_camera:
            raise ValueError("A travel time needs two different cameras")
        if self.min_seconds > self.max_seconds:
            raise ValueError("min_seconds is more than max_seconds")
        return self


class NewFit(Strict):
    """Every fit also learns from the gallery. A list replaces the stored one; leaving it out keeps that."""

    sightings: list[Sighting] | None = Field(None, max_length=500_000, fail_fast=True)
    travel_times: list[TravelTime] | None = Field(None, max_length=1000)


class NewMove(Strict):
    camera_id: Name
    moved_at: Time | None = None
    """Now, if left out. What the camera saw before then no longer counts as evidence."""


class NewClockCorrection(Strict):
    camera_id: Name
    offset_seconds: float = Field(ge=-_CENTURY_SECONDS, le=_CENTURY_SECONDS)
    """What to add to the camera's own times. It replaces earlier corrections of the range; 0 undoes them."""
    since: Time | None = None
    until: Time | None = None
    """With `since`, the range by the camera's own clock. An open end covers crops still to come."""


class Move(Reply):
    camera_id: str
    moved_at: datetime


class ClockCorrection(Reply):
    camera_id: str
    offset_seconds: float
    since: datetime | None
    until: datetime | None


class CorrectedClock(ClockCorrection):
    crops: int
    """How many stored crops got a new time."""


class Route(Reply):
    from_camera: str
    to_camera: str
    source: SourceName
    """The source of most samples."""
    samples: int
    """Transits seen in this direction. A declared travel time counts as one."""
    samples_by_source: dict[SourceName, int]
    typical_seconds: float
    curve: list[float]
    """The time score at each of the topology's `seconds`."""


class Shortfall(Reply):
    """Why the gallery has taught no travel times yet."""

    transits_seen: int
    """About how many journeys between cameras the last fit found."""
    transits_needed: int | None
    """About how many more should be enough. Null if more are unlikely to help."""
    advice: str


class Topology(Reply):
    version: str | None
    """Null before the first fit."""
    fitted_at: datetime | None
    calibrated: bool
    """Whether searches give probabilities."""
    sources: list[SourceName]
    labelled_sightings: int
    travel_times: list[TravelTime]
    moves: list[Move]
    clock_corrections: list[ClockCorrection]
    seconds: list[float]
    """The gaps at which the curves are given."""
    routes: list[Route]
    shortfall: Shortfall | None = None
    """Null once there are travel times."""
