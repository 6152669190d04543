"""Times as they come in, and as they are stored."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from time import time_ns

from resight.domain.errors import InvalidInput

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
EARLIEST_CAPTURE = datetime(2000, 1, 1, tzinfo=UTC)
HOUR_US = 3600 * 10**6
DAY_US = 24 * HOUR_US
AHEAD = "more than a day ahead of the server's clock"

# As seconds this is the year 5138 and as milliseconds 1973, so no real time is mistaken.
_MILLISECONDS_FROM = 1e11
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_DATE = re.compile(r"(\d{4}-\d\d-\d\d)([Zz]|[+-]\d\d:\d\d)?")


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


def parse_capture_time(
    value: str | float | datetime, zone: tzinfo | None, now_us: int | None = None
) -> datetime:
    """As parse_time, but refuse what only a broken clock would send."""
    time = parse_time(value, zone)
    if time < EARLIEST_CAPTURE:
        raise InvalidInput(f"{time.isoformat()} is before 2000. Check the camera's clock.")
    if to_micros(time) > (now_us or to_micros(now())) + DAY_US:
        raise InvalidInput(
            f"{time.isoformat()} is {AHEAD}, which says {now().isoformat('T', 'seconds')}. "
            "Check the server's clock and the camera's."
        )
    return time


def parse_since(value: str | float | datetime, zone: tzinfo | None) -> datetime:
    """Read the start of a range. A date means its first moment."""
    return _start_of_day(value, zone, 0) or _parse_limit(value, zone)


def parse_until(value: str | float | datetime, zone: tzinfo | None) -> datetime:
    """Read the end of a range. A date means its last moment."""
    next_day = _start_of_day(value, zone, 1)
    return next_day - timedelta(microseconds=1) if next_day else _parse_limit(value, zone)


def _start_of_day(value: str | float | datetime, zone: tzinfo | None, days_later: int) -> datetime | None:
    """None unless the value is a date, with or without an offset."""
    if isinstance(value, str) and (found := _DATE.fullmatch(value.strip())):
        if not (found[2] or zone):
            raise InvalidInput(
                f"{found[1]} has no UTC offset. Add one, as in {found[1]}Z, or set RESIGHT_TIMEZONE."
            )
        with suppress(ValueError, OverflowError):
            day = date.fromisoformat(found[1]) + timedelta(days=days_later)
            midnight = datetime.fromisoformat(f"{day}T00:00{(found[2] or '').upper()}")
            # Where the clocks change at midnight, this still gives the day's first moment.
            return midnight.replace(tzinfo=midnight.tzinfo or zone).astimezone(UTC)
    return None


def _parse_limit(value: str | float | datetime, zone: tzinfo | None) -> datetime:
    """As parse_time, but refuse a number such as 20270102, which as an end of a range would take every crop."""
    time = parse_time(value, zone)
    if _NUMBER.fullmatch(str(value).strip()) and time != EPOCH and not 2000 <= time.year <= 2100:
        raise InvalidInput(
            f"As Unix time, {value} is in the year {time.year}. Write a date as 2027-01-02T09:30:00+01:00."
        )
    return time


def now() -> datetime:
    return from_micros(time_ns() // 1000)


def to_micros(time: datetime) -> int:
    return (time - EPOCH) // timedelta(microseconds=1)


def from_micros(micros: int) -> datetime:
    return EPOCH + timedelta(microseconds=micros)


def from_optional_micros(micros: int | None) -> datetime | None:
    return None if micros is None else from_micros(micros)
