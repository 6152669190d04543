"""A backup: one SQLite file with every table, from either kind of database."""

from collections import Counter
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, MetaData, select

from resight.domain.errors import SetupError
from resight.domain.settings import Settings
from resight.store.database import Database, Part, database_url, sqlite_url
from resight.store.drafts import draft_folder
from resight.store.folder import create_privately
from resight.store.schema import is_current, migrate
from resight.store.tables import audit_metadata, metadata

ROWS_AT_ONCE = 500


def back_up(settings: Settings, file: Path) -> int:
    """Write a consistent copy to `file`, which appears whole or not at all. Return its count of crops."""
    if file.exists():
        raise SetupError(f"{file} exists already. Name a new file.")
    if file.resolve().is_relative_to(settings.data_dir.resolve()):
        raise SetupError("Put the backup outside the data folder, where erased crops must not linger.")
    try:
        with draft_folder(settings.data_dir, file.parent) as folder:
            create_privately(draft := folder / "backup.db")
            crops = _copy_out(settings, "gallery", metadata, draft)["crops"]
            # Second, so that the log accounts for everything in the gallery's snapshot.
            _copy_out(settings, "audit", audit_metadata, draft)
            draft.rename(file)
    except OSError as error:
        raise SetupError(f"{file} cannot be written: {error.strerror}.") from error
    return crops


def _copy_out(settings: Settings, part: Part, tables: MetaData, draft: Path) -> Counter[str]:
    with (
        closing(Database(database_url(settings, part), part)) as source,
        closing(Database(sqlite_url(draft), part, logged=False)) as target,
    ):
        if source.file and not source.file.exists():
            raise SetupError(f"There is no gallery at {source.file}.")
        if not is_current(source):
            raise SetupError("The gallery is not at this release's schema. Start `resight serve` once first.")
        migrate(target)
        with target.write() as writing, source.read() as reading:
            return copy_tables(tables, reading, writing)


def copy_tables(tables: MetaData, source: Connection, target: Connection) -> Counter[str]:
    """Copy every row, and return how many each table had."""
    counts: Counter[str] = Counter()
    for table in tables.sorted_tables:
        names, in_order = table.c.keys(), select(table).order_by(*table.primary_key)
        for rows in source.execute(in_order, execution_options={"yield_per": ROWS_AT_ONCE}).partitions(
            ROWS_AT_ONCE
        ):
            target.execute(table.insert(), [dict(zip(names, row, strict=True)) for row in rows])
            counts[table.name] += len(rows)
    return counts
