"""Field types that several requests share, and the error reply."""

import base64
import binascii
import string
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, tzinfo
from typing import Annotated, Any

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    StringConstraints,
    WithJsonSchema,
)

from resight.domain.columns import Vectors
from resight.domain.errors import Detail, InvalidInput
from resight.domain.times import parse_since, parse_time, parse_until, to_micros

MAX_CROPS = 1000


class Strict(BaseModel):
    """A request: unknown fields are errors."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class Reply(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Error(Reply):
    code: str
    message: str
    details: list[Detail] = []


class ErrorReply(Reply):
    error: Error


def _number_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _one_spelling(text: str) -> str:
    if not text.isprintable() and any(unicodedata.category(letter) == "Cc" for letter in text):
        raise ValueError("Control characters are not allowed")
    return unicodedata.normalize("NFC", text)


def _image_bytes(value: Any) -> bytes:
    if isinstance(value, bytes):
        return value
    if not isinstance(value, str):
        raise ValueError("Send the image as base64 text")
    text = value.partition(",")[2] if value.startswith("data:") else value
    # `split` would make an object of every word, and `b64decode` a copy of the text.
    for space in string.whitespace:
        text = text.replace(space, "")
    try:
        return binascii.a2b_base64(text, strict_mode=True)
    except (binascii.Error, ValueError) as error:
        raise ValueError("The image is not valid base64; send the file's bytes, not its name") from error


def _time_as_sent(value: Any) -> Any:
    if isinstance(value, bool) or not isinstance(value, str | int | float | datetime):
        raise ValueError("Send RFC 3339 text, or Unix seconds or milliseconds")
    return value


Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=200),
    BeforeValidator(_number_as_text, json_schema_input_type=str | int),
    AfterValidator(_one_spelling),
]
"""A camera, track, external id or case. The number 3 and the text "3" are the same."""

Note = Annotated[str, StringConstraints(max_length=2000, pattern=r"^[^\x00]*$")]

CropId = Annotated[
    str,
    StringConstraints(pattern=r"^[0-9]{1,18}$"),
    BeforeValidator(_number_as_text, json_schema_input_type=str),
]

ImageBytes = Annotated[
    bytes,
    PlainValidator(_image_bytes),
    PlainSerializer(lambda data: base64.b64encode(data).decode(), when_used="json"),
    WithJsonSchema({"type": "string", "contentEncoding": "base64"}),
]

Embedding = Annotated[list[float], Field(min_length=1, max_length=9999, fail_fast=True)]

Time = Annotated[
    datetime | float | str,
    PlainValidator(_time_as_sent, json_schema_input_type=str | float),
    PlainSerializer(lambda time: time.isoformat() if isinstance(time, datetime) else time),
]
"""A time as it was sent. Only the server knows the site's zone, so `read_time` gives it its meaning."""


def read_time(
    value: Time,
    zone: tzinfo | None,
    field: str,
    index: int | None = None,
    parse: Callable[[Time, tzinfo | None], datetime] = parse_time,
) -> int:
    """Return Unix microseconds, or raise InvalidInput naming the field."""
    try:
        return to_micros(parse(value, zone))
    except InvalidInput as error:
        raise invalid([Detail(index, field, str(error))]) from error


def read_range(since: Time | None, until: Time | None, zone: tzinfo | None) -> tuple[int | None, int | None]:
    first = None if since is None else read_time(since, zone, "since", parse=parse_since)
    last = None if until is None else read_time(until, zone, "until", parse=parse_until)
    if first is not None and last is not None and first > last:
        raise invalid([Detail(None, "since", "It is later than until.")])
    return first, last


def read_embedding(values: list[float], dimension: int) -> Vectors:
    """Return the embedding as a unit vector, or raise InvalidInput."""
    if len(values) != dimension:
        raise InvalidInput(f"The embedding has {len(values)} values; this gallery's have {dimension}.")
    vector = np.asarray(values)
    if not (largest := np.abs(vector).max()):
        raise InvalidInput("The embedding is all zeros.")
    vector = vector / largest
    unit: Vectors = (vector / np.linalg.norm(vector)).astype(np.float32)
    return unit


def details_of(faults: Iterable[Mapping[str, Any]], index: int | None = None) -> list[Detail]:
    """Translate Pydantic's errors, leaving out the input, which may be an image."""
    details = []
    for fault in faults:
        names = [part for part in fault["loc"] if isinstance(part, str)]
        position = next((part for part in fault["loc"] if isinstance(part, int)), None)
        message = fault["msg"].removeprefix("Value error, ").rstrip(".") + "."
        details.append(Detail(position if index is None else index, names[-1] if names else None, message))
    return details


def invalid(details: list[Detail]) -> InvalidInput:
    """One error for all the faults of a request, with the first spelt out."""
    first = details[0]
    place = [f"item {first.index}"] * (first.index is not None) + [first.field or "request"]
    more = f" ({len(details) - 1} more in details.)" if len(details) > 1 else ""
    return InvalidInput(f"{', '.join(place)}: {first.message}{more}", details)
