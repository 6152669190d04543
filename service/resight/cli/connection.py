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
    with Client(settings=settings) as client:
        running = False
        with suppress(Unavailable):
            running = bool(settings.url or client.health())
        if running:
            yield client
            return
    if settings.database_url is None and not (settings.data_dir / "gallery.db").exists():
        raise SetupError(f"No server answers at {client.url}, and {settings.data_dir} holds no gallery.")
    require_runtime()
    from resight.api.server import serve_in_background

    private = settings.model_copy(update={"host": "127.0.0.1", "port": 0, "model": None})
    with serve_in_background(private) as server, Client(server.url, server.admin_key) as client:
        yield client
