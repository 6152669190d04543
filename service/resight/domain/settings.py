"""Every setting, each also a RESIGHT_* variable."""

from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from resight.domain.errors import SetupError

MEBIBYTE = 1024 * 1024

Device = Literal["cpu", "cuda"]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="RESIGHT_", env_ignore_empty=True, frozen=True, validate_default=True
    )

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    data_dir: Annotated[Path, AfterValidator(Path.expanduser)] = Path("~/.resight")
    database_url: SecretStr | None = None
    index_url: SecretStr | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    model: str | None = None
    device: Literal["auto", "cpu", "cuda"] = "auto"
    long_term: bool = False
    face_detector: str | None = None

    timezone: ZoneInfo | None = None
    retention_days: float | None = Field(None, gt=0, le=36_500)
    admin_key: SecretStr | None = Field(None, min_length=16)
    require_case: bool = False
    refit_seconds: float = Field(30, ge=0, le=86_400)

    max_body_bytes: PositiveInt = 64 * MEBIBYTE
    max_pixels: PositiveInt = 64_000_000
    max_cameras: PositiveInt = 1000
    max_queued_crops: PositiveInt = 4000
    max_queued_requests: PositiveInt = 256

    url: str | None = None
    api_key: SecretStr | None = None

    @property
    def admin_key_file(self) -> Path:
        return self.data_dir / "admin.key"

    def read_admin_key(self) -> str | None:
        if self.admin_key:
            return read_key(self.admin_key.get_secret_value())
        return self.admin_key_file.read_text().strip() if self.admin_key_file.exists() else None


def read_key(text: str) -> str:
    """A key that was read from a file often ends in a line break."""
    if not ((key := text.strip()).isascii() and key.isprintable()):
        raise SetupError("A key must be one line of ASCII, as it travels in a header.")
    return key


def load_settings(**flags: Any) -> Settings:
    """Read the environment; a flag that was given overrides it."""
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        faults = (f"RESIGHT_{str(fault['loc'][0]).upper()}: {fault['msg']}." for fault in error.errors())
        raise SetupError(" ".join(faults)) from None
