"""`resight reindex`."""

import time
from typing import Annotated

from typer import Option

from resight.cli.connection import admin_client
from resight.cli.options import DataDir
from resight.cli.output import console, progress
from resight.domain.errors import Conflict, SetupError
from resight.embedding.bundle import External, find_model

# Erasing them takes a round of the server's job, so wait this long without progress before giving up.
PATIENCE_SECONDS = 10


def reindex(
    model: Annotated[str, Option(help="A shipped name, a bundle folder or hf:owner/name.")],
    erase_without_image: Annotated[bool, Option(help="Erase crops that were sent without an image.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Move the gallery to another model while it serves. Run it again to resume."""
    bundle = find_model(model)
    with admin_client(data_dir) as client, progress() as bar:
        if not isinstance(bundle, External):
            status = client.start_reindex(bundle, erase_without_image=erase_without_image)
        elif bundle.id == client.health().model.id:
            status = client.call_off_reindex()
        else:
            raise SetupError(f"{model} has no network to embed the images with. Start a new gallery for it.")
        task, moved = bar.add_task("Embedding"), time.monotonic()
        while status.target:
            bar.update(task, total=status.crops, completed=status.crops - status.remaining)
            time.sleep(0.3 + status.crops / 200_000)
            before, status = status, client.reindex_status()
            if status.remaining or status.without_image < before.without_image or not status.without_image:
                moved = time.monotonic()
            elif time.monotonic() - moved > PATIENCE_SECONDS:
                raise Conflict(
                    f"The switch is waiting on {status.without_image} crops that have no image. Release any hold "
                    "on them and add --erase-without-image, or name the current model to call the move off."
                )
        bar.update(task, total=status.crops, completed=status.crops)
    console().print(f"The gallery's {status.crops} crops are served with {status.model}.")
