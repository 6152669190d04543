"""A search and its reply."""

from datetime import datetime
from typing import Literal, Self

from pydantic import Field, model_validator

from resight.schemas.fields import CropId, Embedding, ImageBytes, Name, Reply, Strict, Time


class Probe(Strict):
    image: ImageBytes | None = None
    embedding: Embedding | None = None
    crop_id: CropId | None = None
    camera_id: Name | None = None
    timestamp: Time | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(source is not None for source in (self.image, self.embedding, self.crop_id)) != 1:
            raise ValueError("A probe needs exactly one of image, embedding and crop_id")
        return self


class Query(Strict):
    probes: list[Probe] = Field(min_length=1, max_length=32)
    model: str | None = None
    """`model.id` from `/health`; required with embeddings."""
    top_k: int = Field(20, ge=1, le=1000)
    cameras: list[Name] | None = Field(None, max_length=1000)
    exclude_cameras: list[Name] = Field([], max_length=1000)
    since: Time | None = None
    until: Time | None = None
    metric: Literal["visual"] = "visual"
    case: Name | None = None


class Match(Reply):
    rank: int
    crop_id: str
    external_id: str | None
    camera_id: str
    timestamp: datetime
    score: float
    visual_score: float


class Matches(Reply):
    query_id: str
    metric: str
    matches: list[Match]
