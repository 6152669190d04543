"""Reaching a gallery for administration, whether or not its server is running."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from resight.client import Client
from resight.domain.errors import DiskFull, SetupError, Unavailable
from resight.domain.settings import Settings, load_settings
from resight.embedding.devices import require_runtime


@contextmanager
def admin_client(data_dir: Path | None) -> Iterator[Client]:
    """Use the server at RESIGHT_URL or on this machine. With neither, serve the gallery for this command alone."""
    settings = load_settings(data_dir=data_dir)
    if running := running_server(settings, named=data_dir is not None):
        with running:
            yield running
        return
    require_runtime()
    from resight.api.server import serve_in_background

    alone = {"host": "127.0.0.1", "port": 0, "model": None, "retention_days": None, "refit_seconds": 0}
    with (
        serve_in_background(settings.model_copy(update=alone)) as server,
        Client(server.url, server.admin_key) as client,
    ):
        yield client


def running_server(settings: Settings, *, named: bool) -> Client | None:
    """None if the gallery is there and stopped. `named` says that the command was given its folder."""
    file = None if settings.database_url else settings.data_dir / "gallery.db"
    # When a folder is named and nothing serves it, whatever answers on the port has another gallery.
    if not (named and file) or _is_served(file):
        client = Client(settings=settings)
        if settings.url or _answers(client):
            return client
        client.close()
    if file and not file.exists():
        raise SetupError(
            f"{settings.data_dir} holds no gallery. Give its --data-dir, or a server's RESIGHT_URL."
        )
    return None


def _answers(client: Client) -> bool:
    try:
        client.health()
    except DiskFull:
        pass
    except Unavailable:
        return False
    return True


def _is_served(file: Path) -> bool:
    from resight.store.folder import is_claimed

    return file.exists() and is_claimed(file)
