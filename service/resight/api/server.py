"""Running the application under uvicorn, in the foreground or beside other work."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import uvicorn

from resight.api.connections import Connection
from resight.api.factory import create_app
from resight.api.tuning import tune_process
from resight.app import Resight, open_resight
from resight.domain.errors import SetupError
from resight.domain.settings import Settings

logger = logging.getLogger(__name__)

IDLE_SECONDS = 75
SHUTDOWN_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Running:
    url: str
    admin_key: str
    resight: Resight


def serve(settings: Settings) -> None:
    """Serve until SIGINT or SIGTERM, then finish the requests that were accepted."""
    with _listening(settings) as (server, listener, running):
        tune_process(running.resight.context.jobs)
        logger.info("Serving on %s", running.url)
        server.run([listener])


@contextmanager
def serve_in_background(settings: Settings) -> Iterator[Running]:
    """Serve for the length of the block. `port=0` takes a free port."""
    with _listening(settings) as (server, listener, running):
        thread = threading.Thread(target=server.run, args=([listener],), name="server", daemon=True)
        thread.start()
        try:
            yield running
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def _listening(settings: Settings) -> Iterator[tuple[uvicorn.Server, socket.socket, Running]]:
    with open_resight(settings) as resight:
        six = ":" in settings.host
        try:
            family = socket.AF_INET6 if six else socket.AF_INET
            listener = socket.create_server((settings.host, settings.port), family=family, backlog=2048)
        except OSError as error:
            raise SetupError(
                f"Cannot listen on {settings.host} port {settings.port}: {error.strerror}."
            ) from error
        config = uvicorn.Config(
            create_app(resight),
            log_config=None,
            access_log=False,
            http=Connection,
            ws="none",
            lifespan="off",
            timeout_keep_alive=IDLE_SECONDS,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        url = f"http://{f'[{settings.host}]' if six else settings.host}:{listener.getsockname()[1]}"
        with listener:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            yield uvicorn.Server(config), listener, Running(url, settings.read_admin_key() or "", resight)
