"""Working copies of a gallery. The data folder lists them, so that one left by a killed command is found."""

import logging
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

logger = logging.getLogger(__name__)

_PREFIX = ".partial-"


@contextmanager
def draft_folder(data_dir: Path, parent: Path) -> Iterator[Path]:
    """A private folder in `parent`, for the length of the block."""
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    sweep_drafts(data_dir)
    name = uuid.uuid4().hex
    note, folder = data_dir / f"{name}.draft", parent.resolve() / f"{_PREFIX}{name}"
    with _lock(note):
        try:
            # A full data disk must not stop a backup to another.
            with suppress(OSError):
                note.write_bytes(bytes(folder.parent))
            folder.mkdir(mode=0o700)
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            _remove(note)


def sweep_drafts(data_dir: Path) -> None:
    """Delete the working copies that no running command is using."""
    for note in data_dir.glob("*.draft"):
        try:
            with suppress(Timeout), _lock(note):
                _remove(note)
        except OSError as error:
            logger.error(
                "The unfinished copy of the gallery that %s names cannot be deleted: %s", note, error
            )


def _remove(note: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(Path(os.fsdecode(note.read_bytes()), f"{_PREFIX}{note.stem}"))
    note.unlink(missing_ok=True)
    note.with_suffix(".lock").unlink(missing_ok=True)


def _lock(note: Path) -> FileLock:
    return FileLock(note.with_suffix(".lock"), timeout=0)
