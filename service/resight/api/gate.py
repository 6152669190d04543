"""What every request passes before its body is read: a key, the limits on load, and the log."""

import logging
import time
import uuid
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from resight.api.bodies import media_type_of
from resight.api.errors import error_response, hiding_the_database
from resight.api.json_meter import JsonMeter
from resight.api.lanes import Lane
from resight.api.metrics import Metrics
from resight.app import Resight
from resight.domain.callers import Caller
from resight.domain.errors import TooLarge, Unauthorised
from resight.domain.logs import request_id
from resight.domain.settings import MEBIBYTE
from resight.schemas.fields import MAX_CROPS

logger = logging.getLogger("resight.requests")

OPEN_PATHS = ("/", "/health", "/docs", "/openapi.json")
OPEN_FOLDERS = ("/console/", "/docs/")
MAX_MODEL_BYTES = 1024 * MEBIBYTE
MAX_SIGHTINGS = 500_000
STALL_SECONDS = 60


class Gate:
    def __init__(self, app: ASGIApp, resight: Resight, metrics: Metrics) -> None:
        self._app = app
        self._keys = resight.keys
        self._metrics = metrics
        settings = resight.context.settings
        self._max_body_bytes = settings.max_body_bytes
        self._follower = resight.context.follower
        requests, body_bytes = settings.max_queued_requests, 2 * settings.max_body_bytes
        # Crops, models and labels have room of their own, so that none of them can keep out a search.
        self._lanes = {
            "POST /gallery": Lane(requests, body_bytes),
            "POST /reindex": Lane(requests, max(MAX_MODEL_BYTES, body_bytes)),
            "POST /topology/fit": Lane(requests, body_bytes),
        }
        self._common_lane = Lane(requests, body_bytes)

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
                if "location" in headers:
                    # Behind a proxy, only the client knows the scheme and the host that it used.
                    headers["location"] = (
                        urlsplit(headers["location"])._replace(scheme="", netloc="").geturl()
                    )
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
        route = f"{scope['method']} {path}"
        with self._lanes.get(route, self._common_lane).admit() as place:
            caller = scope["caller"] = await self._identify(headers)
            is_model = (caller.role, route) == ("admin", "POST /reindex")
            limit = MAX_MODEL_BYTES if is_model else self._max_body_bytes
            _require_within(limit, int(headers.get("content-length", 0)))
            meter = self._meter(caller, route) if media_type_of(headers).endswith("json") else None
            arriving = True

            async def receive_limited() -> Message:
                nonlocal arriving
                if not arriving:
                    return await receive()
                message = await place.receive(receive, STALL_SECONDS)
                arriving = message.get("more_body", False)
                _require_within(limit, place.received)
                place.hold_received()
                if meter:
                    meter.feed(message.get("body", b""))
                    if not arriving:
                        place.hold_parsed(meter.parsed_bytes)
                return message

            await self._app(scope, receive_limited, send)

    def _meter(self, caller: Caller, route: str) -> JsonMeter:
        if route in ("POST /gallery", "POST /query"):
            return JsonMeter(
                embeddings=MAX_CROPS, dimension=self._follower.view.model.embedder.model.dimension
            )
        # FastAPI parses a body before it checks the role.
        return JsonMeter(rows=MAX_SIGHTINGS if (caller.role, route) == ("admin", "POST /topology/fit") else 0)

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
