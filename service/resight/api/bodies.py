"""Bodies that may be JSON or a form, for the routes that take images."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any, TypeVar

from fastapi import Request, Response
from pydantic import BaseModel, ValidationError
from starlette.datastructures import UploadFile

from resight.api.errors import refusal
from resight.domain.errors import Detail, InvalidInput
from resight.schemas.fields import invalid

M = TypeVar("M", bound=BaseModel)
Form = dict[str, Any]


async def read_body(
    request: Request, schema: type[M], from_form: Callable[[Form], Any], repeatable: Collection[str] = ()
) -> Callable[[], M]:
    """Receive the body, and return the step that parses it, which is too slow for the event loop.

    `from_form` reshapes a form's fields as the JSON would have them. Files are bytes, repeatable fields lists.
    """
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type == "application/json":
        return partial(_parse, schema.model_validate_json, await request.body())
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
    return partial(_parse, schema.model_validate, from_form(fields))


def _parse(validate: Callable[[Any], M], body: Any) -> M:
    try:
        return validate(body)
    except ValidationError as error:
        raise refusal(error) from None


def json_response(reply: BaseModel) -> Response:
    return Response(reply.model_dump_json(), media_type="application/json")


def describe_body(
    schema: type[BaseModel], example: Mapping[str, Any], form: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the OpenAPI text for a route that uses `read_body`. `form` holds the form's field schemas."""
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

    image = {"type": "string", "format": "binary"}
    content = {
        "application/json": {"schema": inline(described), "examples": {"example": {"value": example}}},
        "multipart/form-data": {"schema": {"type": "object", "properties": {"image": image, **form}}},
    }
    return {"requestBody": {"required": True, "content": content}}
