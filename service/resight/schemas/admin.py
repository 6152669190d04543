"""Health, keys, the audit log and re-indexing."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from resight.domain.callers import Role
from resight.schemas.fields import ImageBytes, Name, Reply, Strict, Time


class ModelInfo(Reply):
    id: str
    dimension: int


class Health(Reply):
    status: Literal["ok"] = "ok"
    device: str
    model: ModelInfo


class Clock(Reply):
    now: datetime
    """By the server's clock."""
    trusted: datetime
    """The time that retention goes by. It is earlier after the clock jumped forwards or the servers were stopped."""


class Me(Reply):
    name: str
    role: Role
    cameras: list[str] | None
    require_case: bool
    long_term: bool
    timezone: str | None


class NewKey(Strict):
    name: Name
    role: Role
    cameras: list[Name] | None = Field(None, min_length=1, max_length=1000)

    @model_validator(mode="after")
    def _limit_can_hold(self) -> Self:
        if self.cameras and self.role not in ("ingest", "investigator"):
            raise ValueError("Only ingest and investigator keys can be limited to cameras")
        return self


class Key(Reply):
    name: str
    role: Role
    cameras: list[str] | None
    created_at: datetime
    revoked_at: datetime | None


class CreatedKey(Key):
    key: str
    """Shown once; only its hash is kept."""


class Keys(Reply):
    keys: list[Key]


class AuditQuery(Strict):
    after: int = Field(0, ge=0, lt=2**63)
    """`next` from the page before."""
    limit: int = Field(100, ge=1, le=1000)
    actor: Name | None = None
    action: Name | None = None
    case: Name | None = None
    since: Time | None = None
    until: Time | None = None


class AuditEntry(Reply):
    number: int
    at: datetime
    actor: str
    action: str
    case: str | None
    details: dict[str, Any]
    hash: str


class AuditPage(Reply):
    entries: list[AuditEntry]
    next: int | None


class AuditCheck(Reply):
    intact: bool
    entries: int
    """How many entries follow from one another, counted from the first."""
    head: str
    """The last good hash. Keep it elsewhere to notice a log that was cut short or rewritten whole."""


class ModelBundle(Strict):
    manifest: dict[str, Any]
    """The bundle's `model.json`."""
    graphs: dict[str, ImageBytes]
    """Each stream's ONNX file."""


class NewReindex(ModelBundle):
    erase_without_image: bool = False


class Reindex(Reply):
    model: str
    target: str | None
    """The model being moved to; null when no move is under way."""
    crops: int
    remaining: int
    without_image: int
    """Crops that the target cannot embed. The switch waits until there are none."""
    erase_without_image: bool


class Forgotten(Reply):
    embeddings: int
