"""The data folder, and the claim that keeps a second server off a SQLite gallery."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from resight.domain.errors import DiskFull, SetupError
from resight.domain.settings import MEBIBYTE, Settings
from resight.store import sqlite
from resight.store.audit import last_entry
from resight.store.changes import has_state
from resight.store.database import Database, database_url
from resight.store.drafts import sweep_drafts
from resight.store.keys import read_keys
from resight.store.room import release_some
from resight.store.schema import migrate, revision


@contextmanager
def open_databases(settings: Settings) -> Iterator[tuple[Database, Database]]:
    """Yield the gallery and the audit log, migrated, and on SQLite for this process alone."""
    log_file = Database(database_url(settings, "audit"), "audit").file
    log_is_missing = log_file is not None and not log_file.exists()
    with claim_databases(settings) as (gallery, audit):
        if log_file and log_is_missing and revision(gallery):
            log_file.unlink()
            raise SetupError(
                f"The gallery's audit log, {log_file}, is missing. Put it back, or use `resight restore`. "
                "To go on with an empty log, create an empty file there."
            )
        try:
            migrate(gallery, audit)
        except DiskFull as error:
            raise SetupError(
                "The database's disk is full, so it cannot be upgraded. Free some space."
            ) from error
        with gallery.read() as connection, audit.read() as log:
            # Keys can be made before the first start.
            if last_entry(log)[0] and not (has_state(connection) or read_keys(connection)):
                raise SetupError(
                    "The gallery is missing or empty, but its audit log is here. Put a backup in place with "
                    "`resight restore`. To start a new gallery, use a new data folder or database."
                )
            fits = not gallery.file or sqlite.page_bytes(connection) == sqlite.PAGE_BYTES
        if gallery.file and not fits:
            gallery.close()
            sqlite.change_page_size(gallery.file)
        yield gallery, audit


@contextmanager
def claim_databases(settings: Settings) -> Iterator[tuple[Database, Database]]:
    """As `open_databases`, but they may be damaged, or at any schema."""
    with ExitStack() as stack:
        gallery = Database(database_url(settings, "gallery"), "gallery")
        audit = Database(database_url(settings, "audit"), "audit")
        try:
            settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            if gallery.file and audit.file:
                stack.enter_context(_claim(gallery.file))
                if shutil.disk_usage(gallery.file.parent).free < MEBIBYTE:
                    release_some(gallery.file)
                for file in (gallery.file, audit.file):
                    create_privately(file)
        except Timeout as error:
            raise SetupError(
                f"Another Resight is using {gallery.file}. Stop it; replicas need PostgreSQL. "
                "Only `resight keys`, `reindex` and `forget-heads` can use it instead, through RESIGHT_URL."
            ) from error
        except OSError as error:
            raise SetupError(f"The data folder cannot be used: {error}") from error
        sweep_drafts(settings.data_dir)
        yield stack.enter_context(closing(gallery)), stack.enter_context(closing(audit))


def create_privately(file: Path) -> None:
    """SQLite gives its side files the mode of the main one."""
    if not file.exists():
        file.touch(mode=0o600)


def is_claimed(file: Path) -> bool:
    """Say whether a server has this SQLite file open."""
    try:
        with _claim(file):
            return False
    except Timeout:
        return True


def _claim(file: Path) -> FileLock:
    return FileLock(f"{file}.lock", timeout=0, thread_local=False)
