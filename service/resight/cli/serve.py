"""`resight serve`."""

import signal
import sys
from typing import Annotated

from typer import Option

from resight.cli.options import MODEL_HELP, DataDir
from resight.domain.logs import configure_logging
from resight.domain.settings import load_settings
from resight.embedding.devices import require_runtime


def serve(
    host: Annotated[str | None, Option(help="The address to listen on; 127.0.0.1 by default.")] = None,
    port: Annotated[int | None, Option(help="8000 by default.")] = None,
    data_dir: DataDir = None,
    model: Annotated[str | None, Option(help=f"{MODEL_HELP} By default, the gallery's own.")] = None,
    device: Annotated[str | None, Option(metavar="auto|cpu|cuda", help="auto by default.")] = None,
    long_term: Annotated[
        bool | None, Option(help="Also embed heads and bodies, for changes of clothes.")
    ] = None,
) -> None:
    """Migrate the database and serve."""
    settings = load_settings(
        host=host, port=port, data_dir=data_dir, model=model, device=device, long_term=long_term
    )
    configure_logging(settings.log_level)
    require_runtime()
    from resight.api import server

    # uvicorn raises the signal again once it has drained, which by default would skip closing the database.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    server.serve(settings)
