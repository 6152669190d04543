"""The files that a restore reads and replaces."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from resight.access.audit import check_log
from resight.domain.errors import Damaged, SetupError
from resight.domain.times import now
from resight.store import sqlite
from resight.store.database import Database, sqlite_url
from resight.store.drafts import draft_folder
from resight.store.folder import create_privately
from resight.store.schema import migrate, revision


@contextmanager
def working_copy(file: Path, data_dir: Path, parent: Path) -> Iterator[tuple[Database, Database]]:
    """The backup's gallery and log at this release's schema. The file itself is never changed."""
    with ExitStack() as stack:
        try:
            create_privately(copy := stack.enter_context(draft_folder(data_dir, parent)) / "backup.db")
            shutil.copyfile(file, copy)
        except OSError as error:
            raise SetupError(
                f"No working copy of {file} could be made in {parent}: {error.strerror}."
            ) from error
        gallery = stack.enter_context(closing(Database(sqlite_url(copy), "gallery", logged=False)))
        audit = stack.enter_context(closing(Database(sqlite_url(copy), "audit", logged=False)))
        if not is_sound(gallery):
            raise SetupError(f"{file} cannot be read: it is damaged, or is not a backup.")
        if not (revision(gallery) and revision(audit)):
            raise SetupError(f"{file} was not made by `resight backup`.")
        migrate(gallery, audit)
        yield gallery, audit


def is_sound(database: Database) -> bool:
    """PostgreSQL's own tools mend its files, so it counts as sound."""
    try:
        with database.read() as connection:
            sound = not database.file or sqlite.is_sound(connection)
        if sound:
            revision(database)
        return sound and (database.part == "gallery" or not database.file or has_whole_chain(database))
    except (Damaged, UnicodeDecodeError):
        return False


def has_whole_chain(log: Database) -> bool:
    """SQLite notices no damage inside an entry, but the hashes do."""
    try:
        return not revision(log) or check_log(log).intact
    except (Damaged, TypeError):
        return False


def set_aside(database: Database, folder: Path) -> Path:
    """Copy a damaged database out of the way, under a name of its own."""
    file = _closed_file(database)
    kept = folder / f"damaged-{now():%Y%m%d-%H%M%S-%f}-{file.name}"
    try:
        for suffix in ("", "-wal"):
            if Path(f"{file}{suffix}").exists():
                create_privately(Path(f"{kept}{suffix}"))
                shutil.copyfile(f"{file}{suffix}", f"{kept}{suffix}")
    except OSError as error:
        kept.unlink(missing_ok=True)
        raise SetupError(
            f"The damaged {file} must be kept, but {folder} cannot take it: {error.strerror}."
        ) from error
    return kept


def start_afresh(database: Database) -> None:
    file = _closed_file(database)
    _drop_side_files(file)
    file.write_bytes(b"")
    migrate(database)


def put_in_place(copy: Database, gallery: Database) -> None:
    """Make the working copy the gallery's file, without the log that a backup also has."""
    with copy.write() as connection:
        for table in ("audit", "audit_version"):
            connection.exec_driver_sql(f"DROP TABLE {table}")
    new, file = _closed_file(copy), _closed_file(gallery)
    shutil.copymode(file, new)
    if (owner := file.stat()).st_uid != new.stat().st_uid:
        shutil.chown(new, owner.st_uid, owner.st_gid)
    _drop_side_files(file)
    new.replace(file)


def _drop_side_files(file: Path) -> None:
    for suffix in ("-wal", "-shm"):
        Path(f"{file}{suffix}").unlink(missing_ok=True)


def _closed_file(database: Database) -> Path:
    database.close()
    return Path(database.file or "").resolve()
