"""Adding, browsing, erasing and holding crops."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from resight.schemas.fields import MAX_CROPS, CropId, Embedding, ImageBytes, Name, Note, Reply, Strict, Time


class NewCrop(Strict):
    image: ImageBytes | None = None
    embedding: Embedding | None = None
    camera_id: Name
    timestamp: Time
    track_id: Name | None = None
    external_id: Name | None = None

    @model_validator(mode="after")
    def _has_content(self) -> Self:
        if self.image is None and self.embedding is None:
            raise ValueError("A crop needs an image, an embedding or both")
        return self


class NewCrops(Strict):
    crops: list[Any] = Field(
        min_length=1, max_length=MAX_CROPS, json_schema_extra={"items": NewCrop.model_json_schema()}
    )
    model: str | None = None
    """`model.id` from `/health`; required with embeddings."""


class Added(Reply):
    id: str | None
    """Null for a crop that was erased."""
    status: Literal["created", "duplicate", "erased"]


class AddedCrops(Reply):
    crops: list[Added]


class Crop(Reply):
    id: str
    camera_id: str
    timestamp: datetime
    """The capture time, after any correction of the camera's clock."""
    original_timestamp: datetime
    received_at: datetime
    track_id: str | None
    external_id: str | None
    sha256: str
    """Of the image, or of the stored embedding where there is no image."""
    media_type: str | None
    """Null when the crop has no image."""
    head_source: str | None
    """How long-term mode placed the head region, if it has."""


class Browse(Strict):
    camera_id: list[Name] | None = Field(None, max_length=1000)
    since: Time | None = None
    until: Time | None = None
    order: Literal["oldest", "newest"] = "oldest"
    limit: int = Field(100, ge=1, le=MAX_CROPS)
    cursor: str | None = Field(None, pattern=r"^[0-9]{1,18}_[0-9]{1,18}$")
    """`next` from the page before."""
    case: Name | None = None


class CropPage(Reply):
    crops: list[Crop]
    next: str | None
    total: int


class Selection(Strict):
    """A case's crops; or crops by id, cameras and time, where every condition that is given must hold."""

    case_id: CropId | None = None
    crop_ids: list[CropId] | None = Field(None, min_length=1, max_length=10_000)
    cameras: list[Name] | None = Field(None, min_length=1, max_length=1000)
    since: Time | None = None
    until: Time | None = None
    case: Name | None = None
    reason: Note | None = None

    @model_validator(mode="after")
    def _not_everything(self) -> Self:
        filtered = any(part is not None for part in (self.crop_ids, self.cameras, self.since, self.until))
        if self.case_id is None and not filtered:
            raise ValueError(
                "An empty filter would take every crop. Give case_id, crop_ids, cameras, since or until"
            )
        if self.case_id is not None and filtered:
            raise ValueError("case_id takes the whole case, so leave out crop_ids, cameras, since and until")
        return self


class NewErasure(Selection):
    preview: bool = False
    """Count what would be erased, and change nothing."""
    preview_token: str | None = Field(None, max_length=64)
    """From the preview. Erasing by `case_id` needs it."""

    @model_validator(mode="after")
    def _previewed(self) -> Self:
        if self.case_id is None and self.preview_token is not None:
            raise ValueError("preview_token goes with case_id")
        if self.case_id is not None and not (self.preview or self.preview_token):
            raise ValueError("Ask for a preview first, then send its preview_token")
        return self


class AffectedCase(Reply):
    id: str
    reference: str
    sightings: int
    """How many of its confirmed or disputed sightings lose crops."""


class Receipt(Reply):
    id: str | None
    """Marks this erasure's entries in the audit log. Null for a preview."""
    preview: bool
    at: datetime
    erased: int
    held: int
    """Selected crops that a hold keeps."""
    by_camera: dict[str, int]
    probes: int
    """Pictures stored in cases that go too."""
    held_probes: int
    other_cases: list[AffectedCase]
    """Cases that lose sightings, apart from the one that was asked for."""
    preview_token: str | None = None
    """For a preview by `case_id`: send it back to erase exactly this."""


class NewHold(Selection):
    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.crop_ids and any(part is not None for part in (self.cameras, self.since, self.until)):
            raise ValueError("Hold either crop_ids, or cameras and a time range")
        return self


class Hold(Reply):
    id: int
    crops: int
    """How many crops it covers now, among the key's cameras."""
    case_id: str | None
    """The case that it follows, if it does."""
    crop_ids: list[str] | None
    cameras: list[str] | None
    since: datetime | None
    until: datetime | None
    case: str | None
    reason: str | None
    placed_by: str
    placed_at: datetime


class Holds(Reply):
    holds: list[Hold]


class Camera(Reply):
    camera_id: str
    last_capture: datetime | None
    last_received: datetime | None
    """When the crop with the latest capture time arrived."""
    crops_last_hour: int
    crops_last_day: int


class Cameras(Reply):
    cameras: list[Camera]


class NewRetirement(Strict):
    cameras: list[Name] | None = Field(None, min_length=1, max_length=1000)
    empty: bool = False
    """Take every camera whose crops have all been erased or have expired."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.cameras is not None) == self.empty:
            raise ValueError("Give either cameras, or empty: true")
        return self


class Retired(Reply):
    cameras: list[str]
