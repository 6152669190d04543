"""Requests to a server, with its refusals raised as the errors that it raised itself."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, timedelta
from email.utils import parsedate_to_datetime
from typing import Any, Self, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from resight.domain.addresses import is_loopback, may_use_proxy
from resight.domain.errors import ResightError, Unavailable
from resight.domain.settings import Settings, load_settings, read_key
from resight.domain.times import now
from resight.schemas.fields import ErrorReply

R = TypeVar("R", bound=BaseModel)

_ERRORS = {kind.status: kind for kind in ResightError.__subclasses__() if kind.status != ResightError.status}
_ERRORS |= {502: Unavailable, 504: Unavailable}


class Transport:
    """Safe to share between threads."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = 300,
        verify: ssl.SSLContext | bool = True,
        settings: Settings | None = None,
    ) -> None:
        """Without arguments, use RESIGHT_URL and RESIGHT_API_KEY, else the local server and its admin key."""
        if url is None or key is None:
            settings = settings or load_settings()
            url = url or settings.url or f"http://127.0.0.1:{settings.port}"
            key = key or _default_key(settings, url)
        self.url = url
        self.server_lag = timedelta()
        """How far the server's clock was behind this machine's, at its last refusal."""
        headers = {"Authorization": f"Bearer {read_key(key)}"} if key else {}
        proxied = may_use_proxy(url)
        # TLS heeds SSL_CERT_FILE. Loading the authorities is slow, so all connections share them.
        context = httpx.create_ssl_context(verify, trust_env=proxied or url.startswith("https"))

        def connect() -> httpx.Client:
            return httpx.Client(
                base_url=url,
                headers=headers,
                timeout=httpx.Timeout(timeout, connect=10),
                verify=context,
                # Given a transport, httpx passes over the environment's proxies.
                transport=None if proxied else httpx.HTTPTransport(verify=context),
            )

        self._connect = connect
        self.http = connect()
        self._opened, self._idle = [self.http], [self.http]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for http in self._opened:
            http.close()

    def call(self, reply: type[R], method: str, path: str, body: BaseModel | None = None, **params: Any) -> R:
        response = self.send(method, path, body, **params)
        try:
            return reply.model_validate_json(response.content)
        except ValidationError as error:
            raise ResightError(f"{self.url} does not answer like this release of Resight.") from error

    def send(self, method: str, path: str, body: BaseModel | None = None, **params: Any) -> httpx.Response:
        try:
            with self._borrow() as http:
                response = http.request(
                    method,
                    path,
                    params={name: value for name, value in params.items() if value is not None},
                    content=body.model_dump_json(exclude_unset=True) if body else None,
                    headers={"Content-Type": "application/json"} if body else None,
                )
        except httpx.TransportError as error:
            raise Unavailable(
                f"No answer from {self.url} ({error}). Is `resight serve` running there?"
            ) from error
        if response.is_success:
            return response
        with suppress(KeyError, ValueError):
            self.server_lag = now() - parsedate_to_datetime(response.headers["date"]).astimezone(UTC)
        kind = _ERRORS.get(response.status_code, ResightError)
        try:
            refusal = ErrorReply.model_validate_json(response.content).error
        except ValidationError:
            raise kind(f"{self.url} answered {response.status_code} {response.reason_phrase}.") from None
        raise kind(refusal.message, refusal.details)

    @contextmanager
    def _borrow(self) -> Iterator[httpx.Client]:
        """Threads must not share a pool: httpcore can close as idle a connection that it has just handed to one."""
        try:
            http = self._idle.pop()
        except IndexError:
            self._opened.append(http := self._connect())
        try:
            yield http
        finally:
            self._idle.append(http)


def _default_key(settings: Settings, url: str) -> str | None:
    """This machine's admin key is never offered to another."""
    if settings.api_key:
        return settings.api_key.get_secret_value()
    return settings.read_admin_key() if is_loopback(url) else None
