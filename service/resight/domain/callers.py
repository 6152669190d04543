"""Who is asking."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from resight.domain.errors import Forbidden

Role = Literal["ingest", "investigator", "auditor", "monitor", "admin"]


@dataclass(frozen=True, slots=True)
class Caller:
    name: str
    role: Role
    cameras: frozenset[str] | None = None
    """The cameras that the key is limited to; None is all of them."""

    def sees(self, camera_id: str) -> bool:
        return self.cameras is None or camera_id in self.cameras

    def narrow(self, camera_ids: Iterable[str] | None) -> frozenset[str] | None:
        """Return the cameras asked for, or all that the key covers. Asking for any other is refused."""
        if camera_ids is None:
            return self.cameras
        asked = frozenset(camera_ids)
        if refused := sorted(camera_id for camera_id in asked if not self.sees(camera_id)):
            raise Forbidden(f"This key does not cover the cameras {refused}.")
        return asked


SYSTEM = Caller("system", "admin")
