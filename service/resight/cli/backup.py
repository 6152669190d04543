"""`resight backup`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from resight.cli.options import DataDir
from resight.cli.output import console
from resight.domain.settings import load_settings


def backup(
    file: Annotated[Path, Argument(help="A new file outside the data folder.")], data_dir: DataDir = None
) -> None:
    """Copy the gallery, its model, keys, cases and audit log into one file. The server may be running."""
    from resight.gallery.backup import back_up

    crops = back_up(load_settings(data_dir=data_dir), file)
    console().print(f"Backed up {crops} crops to {file}.", soft_wrap=True)
