"""`resight restore`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from resight.cli.options import DataDir
from resight.cli.output import console
from resight.domain.settings import load_settings


def restore(
    file: Annotated[Path, Argument(exists=True, dir_okay=False, help="Made by `resight backup`.")],
    replace: Annotated[bool, Option(help="Give up what the gallery has stored since the backup.")] = False,
    without_later_erasures: Annotated[
        bool, Option(help="Go on although the gallery that knew of later erasures and revocations is gone.")
    ] = False,
    data_dir: DataDir = None,
) -> None:
    """Put a backup in place, and reapply later erasures, holds and key revocations. Stop the servers first."""
    from resight.gallery.restore import restore_backup

    settings = load_settings(data_dir=data_dir)
    done = restore_backup(settings, file, replace=replace, without_later_erasures=without_later_erasures)
    console().print(f"Restored {done.crops} crops.")
    if done.reapplied:
        console().print(f"Reapplied {done.erased} later erasures and {done.revoked} key revocations.")
    else:
        console().print(
            "Erasures, holds and key revocations made after the backup could not be reapplied. Repeat them."
        )
