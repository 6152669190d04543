"""Everything that Resight refuses on purpose. Each message says what to do instead.

ResightError
├── InvalidInput     422
├── Unauthorised     401
├── Forbidden        403
├── NotFound         404
├── Conflict         409
├── TooLarge         413
├── Unavailable      503, worth retrying
│   └── Damaged      a database that needs restoring
├── DiskFull         507
├── TooLittle        a site's footage cannot teach or judge a network yet
└── SetupError       stops start-up or a command
"""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Detail:
    """One fault in a request; `index` is the position of the crop, probe or row that has it."""

    index: int | None
    field: str | None
    message: str


class ResightError(Exception):
    code = "error"
    status = 500

    def __init__(self, message: str, details: Sequence[Detail] = ()) -> None:
        super().__init__(message)
        self.details = tuple(details)


class InvalidInput(ResightError, ValueError):
    code = "invalid_input"
    status = 422


class Unauthorised(ResightError):
    code = "unauthorised"
    status = 401


class Forbidden(ResightError):
    code = "forbidden"
    status = 403


class NotFound(ResightError):
    code = "not_found"
    status = 404


class Conflict(ResightError):
    code = "conflict"
    status = 409


class TooLarge(ResightError):
    code = "too_large"
    status = 413


class Unavailable(ResightError):
    code = "unavailable"
    status = 503


class Damaged(Unavailable):
    pass


class DiskFull(ResightError):
    code = "disk_full"
    status = 507


class TooLittle(ResightError):
    code = "too_little"


class SetupError(ResightError):
    code = "setup"
