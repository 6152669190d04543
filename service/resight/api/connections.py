"""Limits on a connection while it has no request in progress, which uvicorn leaves open for any time and size."""

import asyncio
from http import HTTPStatus

from starlette.exceptions import HTTPException
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from resight.api.errors import error_response

HEADER_SECONDS = 10
MAX_HEADER_BYTES = 128 * 1024
MAX_HEADER_LINES = 200
MAX_UNFINISHED_HEADERS = 256


class Connection(HttpToolsProtocol):
    _timer: asyncio.TimerHandle | None = None
    _in_header = False
    _header_bytes = 0

    @property
    def _unfinished(self) -> dict["Connection", None]:
        """The server's connections that have sent part of a header, oldest first."""
        unfinished: dict[Connection, None] = self.app_state.setdefault("unfinished_headers", {})
        return unfinished

    @property
    def _answering(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._expect_header(self.timeout_keep_alive)

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_expecting()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._header_bytes += len(data)
        super().data_received(data)
        if self._header_bytes > MAX_HEADER_BYTES or len(self.headers or ()) > MAX_HEADER_LINES:
            self._refuse(
                HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE,
                f"The header is over the limit of {MAX_HEADER_BYTES} bytes or {MAX_HEADER_LINES} lines.",
            )
        elif self._in_header:
            self._unfinished[self] = None
            if len(self._unfinished) > MAX_UNFINISHED_HEADERS:
                next(iter(self._unfinished))._time_out()

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._in_header = True
        self._expect_header(HEADER_SECONDS)

    def on_headers_complete(self) -> None:
        self._in_header, self._header_bytes = False, 0
        self._stop_expecting()
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def on_response_complete(self) -> None:
        super().on_response_complete()
        if not self._answering and not self.transport.is_closing():
            # uvicorn's own timer stops for good at any byte, such as more of a body that was refused.
            self._expect_header(self.timeout_keep_alive)

    def _expect_header(self, seconds: float) -> None:
        self._stop_expecting()
        self._timer = self.loop.call_later(seconds, self._time_out)

    def _stop_expecting(self) -> None:
        self._unfinished.pop(self, None)
        if self._timer:
            self._timer.cancel()

    def _time_out(self) -> None:
        self._stop_expecting()
        if self._answering:
            # The header is of a pipelined request, and its time starts again after this reply.
            return
        if self._in_header:
            self._refuse(
                HTTPStatus.REQUEST_TIMEOUT, "The header did not arrive in time. Send the request again."
            )
        else:
            self.transport.close()

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        if not self.transport.is_closing():
            reply = error_response(HTTPException(status, message, {"connection": "close"}))
            header = b"".join(b"%s: %s\r\n" % line for line in reply.raw_headers)
            self.transport.write(STATUS_LINE[status] + header + b"\r\n" + reply.body)
            self.transport.close()
