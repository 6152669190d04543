"""Every failure, as the one JSON shape of the contract."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from resight.domain.errors import Detail, InvalidInput, ResightError, Unavailable
from resight.schemas.fields import Error, ErrorReply, details_of, invalid

logger = logging.getLogger(__name__)

HANDLED = (ResightError, RequestValidationError, HTTPException)
NOT_AN_OBJECT = "Send the body as a JSON object, with a Content-Type of application/json."
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}
_MAX_DETAILS = 2000


def error_response(error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = _as_refusal(error)
    elif isinstance(error, HTTPException) and isinstance(error.__cause__, ResightError):
        # FastAPI wraps what the gate raises while a body is read in a vague 400.
        error = error.__cause__
    headers = None
    if isinstance(error, ResightError):
        status, body = error.status, Error(code=error.code, message=str(error), details=list(error.details))
    elif isinstance(error, HTTPException):
        status, headers = error.status_code, error.headers
        body = Error(code=HTTPStatus(status).name.lower(), message=error.detail)
    else:
        logger.error("Unexpected error", exc_info=error)
        status, body = (
            500,
            Error(code="internal", message="An unexpected error; the server's log has the cause."),
        )
    return Response(
        ErrorReply(error=body).model_dump_json(), status, headers or _HEADERS.get(status), "application/json"
    )


def _as_refusal(error: RequestValidationError) -> ResightError:
    faults = error.errors()[:_MAX_DETAILS]
    if isinstance(error.__cause__, json.JSONDecodeError):
        return not_json(error.__cause__)
    if faults[0]["loc"] == ("body",) and not isinstance(error.body, dict):
        return InvalidInput(NOT_AN_OBJECT)
    return invalid(details_of({**fault, "loc": fault["loc"][1:]} for fault in faults))


async def handle_error(_: Request, error: Exception) -> Response:
    return error_response(error)


@contextmanager
def hiding_the_database() -> Iterator[None]:
    """For callers with no valid key: the cause of an outage names the database's host."""
    try:
        yield
    except Unavailable as error:
        raise Unavailable("The database is unavailable; the server's log has the cause.") from error


def not_json(error: ValueError) -> ResightError:
    return invalid([Detail(None, None, f"Invalid JSON: {error}.")])


def refusal(error: ValidationError) -> ResightError:
    return invalid(details_of(error.errors(include_input=False)[:_MAX_DETAILS]))
