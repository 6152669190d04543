"""Reaching a gallery for administration, whether or not its server is running."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from resight.client import Client
from resight.domain.errors import SetupError, Unavailable
from resight.domain.settings import load_settings
from resight.embedding.devices import require_runtime


@contextmanager
def admin_client(data_dir: Path | None) -> Iterator[Client]:
    """Use the server at RESIGHT_URL or on this machine. With neither, open the gallery for this command."""
    settings = load_settings(data_dir=data_dir)
    file = None if settings.database_url else settings.data_dir / "gallery.db"
    # When a folder is named and nothing serves it, whatever answers on the port has another gallery.
    if not (data_dir and file) or _is_served(file):
        with Client(settings=settings) as client:
            running = False
            with suppress(Unavailable):
                running = bool(settings.url or client.health())
            if running:
                yield client
                return
    if file and not file.exists():
        raise SetupError(
            f"{settings.data_dir} holds no gallery. Give its --data-dir, or a server's RESIGHT_URL."
        )
    require_runtime()
    from resight.api.server import serve_in_background

    private = settings.model_copy(update={"host": "127.0.0.1", "port": 0, "model": None})
    with serve_in_background(private) as server, Client(server.url, server.admin_key) as client:
        yield client


def _is_served(file: Path) -> bool:
    from resight.store.folder import is_claimed

    return file.exists() and is_claimed(file)
