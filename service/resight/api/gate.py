"""What every request passes before its body is read: a key, the limits on load, and the log."""

import asyncio
import logging
import time
import uuid
from contextlib import ExitStack

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from resight.api.errors import error_response, hiding_the_database
from resight.api.metrics import Metrics
from resight.app import Resight
from resight.domain.budget import Budget
from resight.domain.callers import Caller
from resight.domain.errors import TooLarge, Unauthorised, Unavailable
from resight.domain.logs import request_id
from resight.domain.settings import MEBIBYTE

logger = logging.getLogger("resight.requests")

OPEN_PATHS = ("/", "/health", "/docs", "/openapi.json")
OPEN_FOLDERS = ("/console/", "/docs/")
MAX_MODEL_BYTES = 1024 * MEBIBYTE
STALL_SECONDS = 60


class Gate:
    def __init__(self, app: ASGIApp, resight: Resight, metrics: Metrics) -> None:
        self._app = app
        self._keys = resight.keys
        self._metrics = metrics
        settings = resight.context.settings
        self._max_body_bytes = settings.max_body_bytes
        # Ingest has budgets of its own, so that a flood of crops leaves room for searches.
        self._lanes = {
            ingest: (
                Budget(settings.max_queued_requests, "requests"),
                Budget(2 * settings.max_body_bytes, "bytes"),
            )
            for ingest in (True, False)
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request_id.set(identifier := uuid.uuid4().hex[:16])
        started, status = time.perf_counter(), 0

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = MutableHeaders(scope=message)
                headers["x-request-id"] = identifier
                headers.setdefault("x-content-type-options", "nosniff")
                headers.setdefault("cache-control", "no-store")
            await send(message)

        try:
            await self._admit(scope, receive, send_marked)
        except ClientDisconnect:
            status = 499
        except Exception as error:
            if status:
                raise
            await error_response(error)(scope, receive, send_marked)
        finally:
            self._record(scope, status, time.perf_counter() - started)

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, headers = scope["path"], Headers(scope=scope)
        if path in OPEN_PATHS or path.startswith(OPEN_FOLDERS):
            return await self._app(scope, receive, send)
        requests, body_bytes = self._lanes[(scope["method"], path) == ("POST", "/gallery")]
        with requests.spend(), ExitStack() as reserved:
            caller = scope["caller"] = await self._identify(headers)
            limit = MAX_MODEL_BYTES if (caller.role, path) == ("admin", "/reindex") else self._max_body_bytes
            declared = int(headers.get("content-length", 0))
            _require_within(limit, declared)
            reserved.enter_context(body_bytes.spend(declared))
            received, arriving, step = 0, True, self._max_body_bytes // 256 + 1

            async def receive_limited() -> Message:
                nonlocal declared, received, arriving
                message = await (_unless_stalled(receive) if arriving else receive())
                arriving = message.get("more_body", False)
                received += len(message.get("body", b""))
                _require_within(limit, received)
                # A chunked body does not say how long it will be, so it is counted as it comes.
                while declared < min(received, self._max_body_bytes):
                    reserved.enter_context(body_bytes.spend(step))
                    declared += step
                return message

            await self._app(scope, receive_limited, send)

    async def _identify(self, headers: Headers) -> Caller:
        scheme, _, key = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not key.strip():
            raise Unauthorised("Send a key as `Authorization: Bearer KEY`.")
        if caller := self._keys.recognise(key.strip()):
            return caller
        with hiding_the_database():
            return await run_in_threadpool(self._keys.identify, key.strip())

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # The route's pattern, not the path: paths and query strings can hold case names.
        route = f"{scope['method']} {scope['route'].path}" if "route" in scope else "unrouted"
        self._metrics.observe(route, status, seconds)
        key = scope["caller"].name if "caller" in scope else None
        fields = {"route": route, "status": status, "ms": round(seconds * 1000, 1), "key": key}
        logger.log(
            logging.DEBUG if scope["path"] == "/health" else logging.INFO, "request", extra={"fields": fields}
        )


def _require_within(limit: int, size: int) -> None:
    if size > limit:
        raise TooLarge(
            f"The request is larger than the limit of {limit} bytes. Send fewer or smaller images."
        )


async def _unless_stalled(receive: Receive) -> Message:
    """A sender whose link drops never closes its connection, and would keep its share of the limits for good."""
    try:
        async with asyncio.timeout(STALL_SECONDS):
            return await receive()
    except TimeoutError:
        raise Unavailable(f"The body stopped arriving for {STALL_SECONDS} seconds. Send it again.") from None
