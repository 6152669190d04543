"""Times as they come in, and as they are stored."""

import re
from datetime import UTC, datetime, timedelta, tzinfo

from resight.domain.errors import InvalidInput

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
EARLIEST_CAPTURE = datetime(2000, 1, 1, tzinfo=UTC)

# As seconds this is the year 5138 and as milliseconds 1973, so no real time is mistaken.
_MILLISECONDS_FROM = 1e11
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


def parse_time(value: str | float | datetime, zone: tzinfo | None) -> datetime:
    """Read RFC 3339, Unix seconds or Unix milliseconds as UTC. `zone` applies to a time with no offset."""
    try:
        if isinstance(value, str):
            text = value.strip()
            value = float(text) if _NUMBER.fullmatch(text) else datetime.fromisoformat(text.upper())
        if not isinstance(value, datetime):
            return EPOCH + timedelta(seconds=value / 1000 if abs(value) >= _MILLISECONDS_FROM else value)
        return (value if value.tzinfo else _localise(value, zone)).astimezone(UTC)
    except InvalidInput:
        raise
    except (ValueError, OverflowError) as error:
        raise InvalidInput(
            f"{str(value)[:40]!r} is not a time. Use RFC 3339, such as 2027-01-02T09:30:00+01:00 "
            "(in a URL, write + as %2B), or Unix seconds or milliseconds."
        ) from error


def _localise(naive: datetime, zone: tzinfo | None) -> datetime:
    if zone is None:
        raise InvalidInput(f"{naive.isoformat()} has no UTC offset. Add one, or set RESIGHT_TIMEZONE.")
    first, second = naive.replace(tzinfo=zone, fold=0), naive.replace(tzinfo=zone, fold=1)
    if first.utcoffset() != second.utcoffset():
        fault = "happens twice" if first.timestamp() < second.timestamp() else "does not exist"
        raise InvalidInput(f"{naive.isoformat()} {fault} in {zone}, as the clocks change. Add a UTC offset.")
    return first


def parse_capture_time(value: str | float | datetime, zone: tzinfo | None) -> datetime:
    """As parse_time, but refuse what only a broken clock would send."""
    time = parse_time(value, zone)
    if not EARLIEST_CAPTURE <= time <= now() + timedelta(days=1):
        fault = "before 2000" if time < EARLIEST_CAPTURE else "more than a day ahead"
        raise InvalidInput(f"{time.isoformat()} is {fault}. Check the camera's clock.")
    return time


def parse_limit(value: str | float | datetime, zone: tzinfo | None) -> datetime:
    """As parse_time, but refuse a number such as 20270102, which as an end of a range would take every crop."""
    time = parse_time(value, zone)
    if _NUMBER.fullmatch(str(value).strip()) and time != EPOCH and not 2000 <= time.year <= 2100:
        raise InvalidInput(
            f"As Unix time, {value} is in the year {time.year}. Write a date as 2027-01-02T09:30:00+01:00."
        )
    return time


def now() -> datetime:
    return datetime.now(UTC)


def to_micros(time: datetime) -> int:
    return (time - EPOCH) // timedelta(microseconds=1)


def from_micros(micros: int) -> datetime:
    return EPOCH + timedelta(microseconds=micros)


def from_optional_micros(micros: int | None) -> datetime | None:
    return None if micros is None else from_micros(micros)
