"""Bodies that may be JSON or a form, for the routes that take images or models."""

import io
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any, TypeVar

from fastapi import Request, Response
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json
from starlette.datastructures import Headers, UploadFile

from resight.api.errors import NOT_AN_OBJECT, not_json, refusal
from resight.domain.errors import Detail, InvalidInput
from resight.schemas.fields import invalid

M = TypeVar("M", bound=BaseModel)
Form = dict[str, Any]


def media_type_of(headers: Headers) -> str:
    return headers.get("content-type", "").partition(";")[0].strip().lower()


async def read_json(request: Request, schema: type[M]) -> Callable[[], M]:
    """Receive the body, and return the step that parses it, which is too slow for the event loop. Run it once."""
    if not media_type_of(request.headers).endswith("json"):
        raise InvalidInput(NOT_AN_OBJECT)
    # `request.body()` would hold two copies at first, and one until the reply.
    body = io.BytesIO()
    async for chunk in request.stream():
        body.write(chunk)
    return lambda: _validate(schema, _take_object(body))


async def read_body(
    request: Request, schema: type[M], from_form: Callable[[Form], Any], repeatable: Collection[str] = ()
) -> Callable[[], M]:
    """As `read_json`, for a route that also takes a form.

    `from_form` reshapes a form's fields as the JSON would have them. Files are bytes, repeatable fields lists.
    """
    media_type = media_type_of(request.headers)
    if media_type == "application/json":
        return await read_json(request, schema)
    if media_type != "multipart/form-data":
        raise InvalidInput("Send the body with a Content-Type of application/json or multipart/form-data.")
    fields: Form = {}
    async with request.form(max_part_size=request.app.state.resight.context.settings.max_body_bytes) as form:
        for name, part in form.multi_items():
            value = await part.read() if isinstance(part, UploadFile) else part
            if name in repeatable:
                fields.setdefault(name, []).append(value)
            elif name in fields:
                raise invalid([Detail(None, name, "It is given twice.")])
            # Forms send an empty text for a field that was left blank.
            elif value != "":
                fields[name] = value
    return partial(_validate, schema, from_form(fields))


def _take_object(body: io.BytesIO) -> Form:
    """`model_validate_json` would build the tree twice, once in Rust and once in Python."""
    try:
        parsed = from_json(body.getvalue())
    except ValueError as error:
        raise not_json(error) from None
    finally:
        body.close()
    if not isinstance(parsed, dict):
        raise InvalidInput(NOT_AN_OBJECT)
    return parsed


def _validate(schema: type[M], fields: Form) -> M:
    try:
        return schema.model_validate(fields)
    except ValidationError as error:
        raise refusal(error) from None


def json_response(reply: BaseModel) -> Response:
    return Response(reply.model_dump_json(), media_type="application/json")


def describe_json(schema: type[BaseModel], **more: Any) -> dict[str, Any]:
    """Return the OpenAPI text for a route that uses `read_json`."""
    described = schema.model_json_schema()
    definitions = described.pop("$defs", {})

    def inline(part: Any) -> Any:
        if isinstance(part, list):
            return [inline(item) for item in part]
        if not isinstance(part, dict):
            return part
        if "$ref" in part:
            return inline(definitions[part["$ref"].rpartition("/")[2]])
        return {name: inline(value) for name, value in part.items()}

    content = {"application/json": {"schema": inline(described), **more}}
    return {"requestBody": {"required": True, "content": content}}


def describe_body(
    schema: type[BaseModel], example: Mapping[str, Any], form: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the OpenAPI text for a route that uses `read_body`. `form` holds the form's field schemas."""
    described = describe_json(schema, examples={"example": {"value": example}})
    fields = {"image": {"type": "string", "format": "binary"}, **form}
    described["requestBody"]["content"]["multipart/form-data"] = {
        "schema": {"type": "object", "properties": fields}
    }
    return described
