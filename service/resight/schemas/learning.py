"""Footage to train and compare networks on, and the learning worker's reports."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from resight.schemas.fields import MAX_CROPS, CropId, ImageBytes, Name, Note, Reply, Strict, Time

MOST_FOOTAGE = 200_000
MOST_IDS = 10_000
COMPARED_CROPS = 6000
DIGEST_DIGITS = 12

Percent = Annotated[float, Field(ge=-100, le=100)]


class FootageQuery(Strict):
    limit: int = Field(20_000, ge=1, le=MOST_FOOTAGE)
    until: Time | None = None
    training: bool = False
    """Add cases' verdicts, with earlier sightings in up to a tenth of `limit`. Leave out crops about to expire."""
    case: Name | None = None


class FootageCrop(Reply):
    id: str
    camera: int
    """The number by which `travel_times` knows it."""
    seconds: float
    visit: int
    digest: str
    """The start of its image's SHA-256."""


class Review(Reply):
    visit: int
    person: int
    """Stands for a case, which is about one person."""
    confirmed: bool


class Footage(Reply):
    crops: list[FootageCrop]
    """The latest that have images, with a few of each visit, in order of time."""
    reviews: list[Review] = Field([])
    travel_times: ImageBytes | None = None
    """The fit in use, in this release's own form. Null if there is none, or the key is limited to cameras."""
    last_crop_id: str | None = None
    """The gallery's newest. Null for footage that is from no gallery."""


class TrafficQuery(Strict):
    after: CropId = "0"


class Traffic(Reply):
    crops: int
    """That were stored after that one."""
    without_image: int
    """Those of them that no other network could embed."""
    has_travel_times: bool


class GoneQuery(Strict):
    crop_ids: list[CropId] = Field(min_length=1, max_length=MOST_IDS)


class Gone(Reply):
    crops: int
    """How many of them have been erased or have expired."""


class ImagesQuery(Strict):
    crop_ids: list[CropId] = Field(min_length=1, max_length=MAX_CROPS)
    case: Name | None = None


class Images(Reply):
    images: list[ImageBytes | None]
    """In the order asked, with null for a crop that has none or is gone. It stops at 16 MiB; ask again for the rest."""


class NetworkScore(Strict):
    model: Name
    plausible: Percent
    """How many of each crop's nearest crops in other cameras stand at a time that a walk could explain."""
    margin: Percent
    """Half of a 95% interval."""
    gain: Percent
    """Over the first network compared."""
    gain_margin: Percent
    crops_per_second: float = Field(ge=0)


LearningState = Literal[
    "waiting", "training", "comparing", "switching", "switched", "kept", "too_little", "went_back", "failed"
]


class NewReport(Strict):
    round: int | None = Field(None, ge=1, lt=2**31)
    """Null between rounds."""
    state: LearningState
    message: Note
    last_crop_id: CropId | None = None
    """Crops after this one are new traffic."""
    erasure_pending: bool = False
    """Whether the serving network learnt from crops that are gone, so that it is still to be replaced."""
    scores: list[NetworkScore] = Field([], max_length=10)
    next_within_seconds: float | None = Field(None, ge=0, le=10**8)
    """When to expect another report, if one will come."""
    case: Name | None = None


class Report(NewReport):
    at: datetime


class LearningStatus(Reply):
    latest: Report | None
    """Null if no worker has ever run."""
    overdue: bool
    """The worker has not reported when it said that it would, so it has probably stopped."""
    rounds: list[Report]
    """How each of the last 100 stands or ended, the latest first."""
