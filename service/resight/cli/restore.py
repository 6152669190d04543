"""`resight restore`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from resight.cli.options import DataDir
from resight.cli.output import console
from resight.domain.settings import load_settings


def restore(
    file: Annotated[Path, Argument(exists=True, dir_okay=False, help="Made by `resight backup`.")],
    replace: Annotated[
        bool, Option(help="Give up what the gallery has stored since the backup, unless it is held.")
    ] = False,
    without_later_erasures: Annotated[
        bool,
        Option(help="Go on although nothing is left that knows of later erasures."),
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
    if done.rescued:
        console().print(f"Kept {done.rescued} held crops that the backup did not have.")
    if done.altered:
        console().print(
            f"The pictures of {done.altered} of them are damaged, and no longer match their SHA-256."
        )
    if done.missing:
        console().print(f"{done.missing} held crops are not in the backup and could not be recovered.")
    if done.uncounted:
        console().print(
            "Holds on cameras and times may have covered newer crops, which are lost and cannot be counted."
        )
    if done.kept_gallery:
        console().print(
            f"The damaged gallery may have held crops that could not be read, so it is kept as {done.kept_gallery}. "
            "No erasure reaches it; delete it when you are done with it.",
            soft_wrap=True,
        )
    if done.kept_log:
        console().print(
            f"The audit log was damaged. It is kept as {done.kept_log}, and the backup's takes its place.",
            soft_wrap=True,
        )
