"""What is particular to SQLite: its version, its connections, and the space that its files take."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple, cast

from sqlalchemy import URL, Connection, Engine, create_engine, event

from resight.domain.errors import SetupError

OLDEST = (3, 35)
"""It brought RETURNING and MATERIALIZED."""
PAGE_BYTES = 4096
"""Images and vectors are padded for pages of this size."""
NOT_TEXT = "Could not decode to UTF-8"
"""How the driver, which gives no code for it, reports text that damage has changed."""

_BUSY_TIMEOUT_MS = 10_000
_PRAGMAS = ("synchronous=FULL", "secure_delete=ON", "foreign_keys=ON", "temp_store=MEMORY")
_LAYOUT = f"PRAGMA page_size={PAGE_BYTES}; PRAGMA auto_vacuum=INCREMENTAL;"


class Space(NamedTuple):
    used_bytes: int
    free_bytes: int
    """Inside the file."""
    shrinks: bool
    """Whether `shrink` works on it. If not, it must be rewritten first."""


def require_sqlite() -> None:
    if sqlite3.sqlite_version_info < OLDEST:
        raise SetupError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and Resight needs {OLDEST[0]}.{OLDEST[1]} or "
            "later. Use a Python that brings its own, as `uv python install` gives."
        )


def make_engine(url: URL, journal: str | None, **options: Any) -> Engine:
    """With no journal mode, the connections only read."""
    require_sqlite()
    engine = create_engine(url, connect_args={"timeout": _BUSY_TIMEOUT_MS / 1000}, **options)

    @event.listens_for(engine, "connect")
    def configure(driver: sqlite3.Connection, _: Any) -> None:
        driver.isolation_level = None
        try:
            pages = driver.execute("PRAGMA page_count").fetchone()
        except UnicodeDecodeError as error:
            raise sqlite3.OperationalError(f"{NOT_TEXT} in the schema") from error
        if journal and pages == (0,):
            driver.executescript(_LAYOUT)
        writing = (f"journal_mode={journal}", "cache_size=-32000", "journal_size_limit=67108864")
        for pragma in (*_PRAGMAS, *(writing if journal else ("query_only=ON",))):
            driver.execute(f"PRAGMA {pragma}")

    return engine


def checkpoint(connection: Connection) -> bool:
    """Try once to empty the write-ahead log. An open reader makes it fail."""
    connection.exec_driver_sql("PRAGMA busy_timeout=50")
    try:
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout={_BUSY_TIMEOUT_MS}")


def page_bytes(connection: Connection) -> int:
    return _pragma(connection, "page_size")


def measure(connection: Connection) -> Space:
    pages, free = _pragma(connection, "page_count"), _pragma(connection, "freelist_count")
    return Space((pages - free) * PAGE_BYTES, free * PAGE_BYTES, bool(_pragma(connection, "auto_vacuum")))


def is_sound(connection: Connection) -> bool:
    """Reads the whole file."""
    return bool(connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar() == "ok")


def shrink(connection: Connection, most_bytes: int) -> None:
    """Drop free pages. The file follows at the next checkpoint."""
    # Only a script runs this statement to its end.
    _driver(connection).executescript(f"PRAGMA incremental_vacuum({max(most_bytes // PAGE_BYTES, 1)})")


def rewrite(connection: Connection, file: Path) -> None:
    """Write the file afresh, so that it can shrink. That takes twice the space of its contents."""
    _vacuum(_driver(connection), file)


def change_page_size(file: Path) -> None:
    """Rewrite a file that nothing has open."""
    with closing(sqlite3.connect(file, isolation_level=None)) as driver:
        driver.executescript("PRAGMA journal_mode=DELETE; PRAGMA secure_delete=ON")
        _vacuum(driver, file)


def _vacuum(driver: sqlite3.Connection, file: Path) -> None:
    # The copy is as large and as private as the gallery, so it goes beside it, in a file with no name.
    folder = str(file.parent).replace("'", "''")
    try:
        driver.executescript(
            f"PRAGMA temp_store=FILE; PRAGMA temp_store_directory='{folder}'; {_LAYOUT} VACUUM"
        )
    finally:
        driver.executescript("PRAGMA temp_store_directory=''; PRAGMA temp_store=MEMORY")


def _pragma(connection: Connection, name: str) -> int:
    return int(connection.exec_driver_sql(f"PRAGMA {name}").scalar_one())


def _driver(connection: Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.driver_connection)
