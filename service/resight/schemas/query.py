"""A search and its reply."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from resight.schemas.fields import CropId, Embedding, ImageBytes, Name, Reply, Strict, Time

Metric = Literal["joint", "st_reid", "visual"]
FusionName = Literal["calibrated", "paper", "head", "body"]

_YEAR_SECONDS = 366 * 86_400


def _split(value: Any) -> Any:
    """A form sends a box as text."""
    edges = value.strip("[] ").split(",", 4) if isinstance(value, str) else value
    if isinstance(edges, list | tuple) and len(edges) != 4:
        raise ValueError("A box is four numbers: left, top, right and bottom")
    return edges


class Probe(Strict):
    image: ImageBytes | None = None
    embedding: Embedding | None = None
    crop_id: CropId | None = None
    """A crop of the gallery. It brings its own camera and time, and is left out of the matches."""
    box: Annotated[tuple[float, float, float, float], BeforeValidator(_split)] | None = None
    """Left, top, right and bottom of the person in `image`, in pixels."""
    camera_id: Name | None = None
    timestamp: Time | None = None
    time_uncertainty_seconds: float = Field(0, ge=0, le=_YEAR_SECONDS)
    """The true time may be this much earlier or later."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if sum(source is not None for source in (self.image, self.embedding, self.crop_id)) != 1:
            raise ValueError("A probe needs exactly one of image, embedding and crop_id")
        if self.box is not None and self.image is None:
            raise ValueError("A box needs an image to cut it from")
        if self.crop_id is not None and (self.camera_id is not None or self.timestamp is not None):
            raise ValueError("A crop_id brings its own camera and time; leave out camera_id and timestamp")
        return self


class Query(Strict):
    probes: list[Probe] = Field(min_length=1, max_length=32)
    """Views of one person."""
    model: str | None = None
    """With embeddings, `model.id` from `/health`, so that those of another model are refused."""
    top_k: int = Field(20, ge=1, le=1000)
    cameras: list[Name] | None = Field(None, max_length=1000)
    exclude_cameras: list[Name] = Field([], max_length=1000)
    since: Time | None = None
    until: Time | None = None
    metric: Metric = "joint"
    """`joint` weighs appearance and journey, `st_reid` is the published formula, and `visual` is appearance alone."""
    rerank: bool = True
    """Reorder the best candidates by how they relate to each other. It never applies to `st_reid` or `long_term`."""
    mode: Literal["appearance", "long_term"] = "appearance"
    """`long_term` adds the head and body streams, for a change of clothes."""
    fusion: FusionName = "calibrated"
    """With `long_term`: `paper` merges the nearest heads and bodies by distance; `head` and `body` use one alone."""
    group_by: Literal["crop", "visit"] = "crop"
    """With `visit`, a row is one pass before one camera, and `top_k` counts visits."""
    min_probability: float | None = Field(None, ge=0, le=1)
    order: Literal["score", "newest"] = "score"
    """`newest` with `min_probability` answers "where last?". Without it, the best `top_k` are put in time order."""
    case: Name | None = None

    @model_validator(mode="after")
    def _fuses_in_long_term_only(self) -> Self:
        if self.fusion != "calibrated" and self.mode != "long_term":
            raise ValueError("fusion applies only with mode=long_term")
        return self


class StreamScores(Reply):
    """Each stream's cosine with the probes. Null where the crop has no such embedding."""

    appearance: float
    head: float | None
    body: float | None


class Visit(Reply):
    first_seen: datetime
    last_seen: datetime
    crop_ids: list[str]
    """The visit's crops in time order, even those outside `since` and `until`."""
    complete: bool = True
    """False if the visit is so long that `crop_ids` is a sample. `GET /gallery/{crop_id}/visit` lists them all."""


class Match(Reply):
    rank: int
    crop_id: str
    """With `group_by=visit`, the visit's best crop."""
    external_id: str | None
    camera_id: str
    timestamp: datetime
    score: float
    """Higher is better. It compares matches within one reply only."""
    visual_score: float
    """The cosine with the nearest probe."""
    stream_scores: StreamScores | None = None
    """With `mode=long_term`."""
    time_score: float | None = None
    """For `joint`, the natural log of the journey's likelihood ratio; 0 says nothing. For `st_reid`, its share."""
    probability: float | None = None
    """The chance that this is the person, whatever the filters. Null until the site is calibrated."""
    visit: Visit | None = None


class Matches(Reply):
    query_id: str
    metric: Metric
    """The metric that was used: `visual` if the probes' cameras and times, or the topology, could not serve."""
    reranked: bool
    confident: bool | None
    """True if a match is probably the person, false if they are probably not there, null if nothing can tell."""
    model: str
    topology_version: str | None
    silent_cameras: list[str]
    """Searched cameras that recorded nothing, around the probe's time or in the range, when they usually do."""
    matches: list[Match]
