"""Connections and transactions. What differs between the two databases is in `sqlite` and `postgres`."""

import logging
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Literal

from sqlalchemy import URL, Connection, Engine, exc, make_url

from resight.domain.errors import Damaged, DiskFull, ResightError, SetupError, Unavailable
from resight.domain.settings import MEBIBYTE, Settings
from resight.store import postgres, sqlite

logger = logging.getLogger(__name__)

Part = Literal["gallery", "audit"]

READERS = {"gallery": 10, "audit": 2}
JOB_LOCKS = 7
FAULT_SECONDS = 10
"""How long a failed write counts against the database's health, unless one succeeds."""

_FULL = ("SQLITE_FULL", "53100")
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "XX001", "XX002")
_READ_ONLY = "25006"
_CUT_OFF = "25P03"


def database_url(settings: Settings, part: Part) -> URL:
    """On SQLite the audit log has its own file, so that a large commit never delays a search."""
    if settings.database_url is None:
        url = sqlite_url(settings.data_dir / "gallery.db")
    else:
        try:
            url = make_url(settings.database_url.get_secret_value())
        except (exc.ArgumentError, ValueError):
            url = URL.create("unknown")
    if url.get_backend_name() == "sqlite" and url.database and url.database != ":memory:":
        path = Path(url.database)
        return url if part == "gallery" else sqlite_url(path.with_stem(f"{path.stem}-audit"))
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    raise SetupError("RESIGHT_DATABASE_URL must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME.")


def sqlite_url(path: Path) -> URL:
    return URL.create("sqlite", database=str(path))


class Database:
    """Any number of snapshot readers, and one writer at a time across all processes."""

    def __init__(self, url: URL, part: Part, *, logged: bool = True) -> None:
        """`logged=False` is for a private SQLite file that is written in bulk, and needs no write-ahead log."""
        self.part = part
        self.file = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        self.writes_ended: int | None = 0 if self.file else None
        """Rises after every write. None on PostgreSQL, where other processes write too."""
        self._fault: tuple[float, ResightError] | None = None
        self._damage: Damaged | None = None
        # Parameters hold images and vectors, which must stay out of error messages and logs.
        engine = partial(
            sqlite.make_engine if self.file else postgres.make_engine,
            url,
            hide_parameters=True,
            max_overflow=0,
        )
        if self.file:
            # One connection both writes and checkpoints, which avoids a WAL race in SQLite before 3.51.3.
            self._writer = engine("WAL" if logged else "DELETE", pool_size=1)
            self._readers = self._job_locks = engine(None, pool_size=8, max_overflow=8)
        else:
            self._writer = engine("READ COMMITTED", pool_size=1)
            self._readers = engine("REPEATABLE READ", pool_size=READERS[part])
            self._job_locks = engine("READ COMMITTED", pool_size=1, max_overflow=JOB_LOCKS - 1)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One snapshot. Keep it short: on SQLite an erasure waits for it."""
        with self._connect(self._readers) as connection, connection.begin():
            if self.file:
                connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def write(self, *, patient: bool = False) -> Iterator[Connection]:
        """One transaction, which sees every earlier commit and overlaps no other.

        On PostgreSQL, only a patient one may wait for minutes, or leave the connection idle for seconds.
        """
        try:
            with self._connect(self._writer) as connection:
                if self.file:
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                else:
                    postgres.lock(connection, self.part, patient=patient)
                yield connection
                connection.commit()
            self._fault = None
        except (DiskFull, Unavailable) as error:
            if isinstance(error.__cause__, exc.SQLAlchemyError):
                self._fault = time.monotonic() + FAULT_SECONDS, error
            raise
        finally:
            if self.writes_ended is not None:
                self.writes_ended += 1

    @contextmanager
    def between_writes(self) -> Iterator[Connection]:
        """The writer's connection with no transaction, for SQLite's upkeep."""
        with self._connect(self._writer) as connection:
            yield connection

    @contextmanager
    def try_lock(self, name: str) -> Iterator[bool]:
        """Say whether this replica holds `name` for the block. SQLite has only one server."""
        if self.file:
            yield True
            return
        with self._connect(self._job_locks) as connection, postgres.try_lock(connection, name) as held:
            yield held

    def scrub(self) -> bool:
        """Try once to clear deleted bytes out of SQLite's files. An open reader makes it fail."""
        if not self.file:
            return True
        with self.between_writes() as connection:
            return sqlite.checkpoint(connection)

    def require_healthy(self) -> None:
        """Raise what a write would probably meet now."""
        fault = self._fault
        if met := self._damage or (fault and time.monotonic() < fault[0] and fault[1]):
            logger.warning("%s", met)
            raise type(met)(str(met))
        if self.file:
            return
        with self.read() as connection:
            stalled, read_only = postgres.is_stalled(connection, self.part), postgres.is_read_only(connection)
        if read_only:
            self.close()
        if stalled or read_only:
            logger.warning(
                "%s", error := self._unavailable("it is read-only" if read_only else "a replica has stalled")
            )
            raise error

    def close(self) -> None:
        """Drop the connections. Further use makes new ones."""
        for engine in (self._readers, self._job_locks, self._writer):
            engine.dispose()

    @contextmanager
    def _connect(self, engine: Engine) -> Iterator[Connection]:
        try:
            with engine.connect() as connection:
                yield connection
        except (exc.DBAPIError, exc.TimeoutError, sqlite3.Error) as error:
            if refusal := self._translate(error):
                raise refusal from error
            raise

    def _translate(self, error: Exception) -> ResightError | None:
        cause = getattr(error, "orig", error)
        code = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None) or ""
        reason = str(cause).partition("\n")[0]
        if code in _FULL or (
            self.file and "IOERR" in code and shutil.disk_usage(self.file.parent).free < MEBIBYTE
        ):
            return DiskFull("The database's disk is full. Erase crops or free some space, then retry.")
        if code.startswith(_DAMAGED) or reason.startswith(sqlite.NOT_TEXT):
            # The rest of that message is the text itself.
            reason = reason.partition(" with text")[0]
            self._damage = Damaged(
                f"The {self.part} database is damaged ({reason}). Put a backup in place with `resight restore`."
            )
            return self._damage
        if code == _READ_ONLY:
            # After a failover, new connections may lead to the new primary.
            self.close()
        passing = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError, sqlite3.OperationalError)
        return (
            self._unavailable(reason)
            if code in (_READ_ONLY, _CUT_OFF) or isinstance(error, passing)
            else None
        )

    def _unavailable(self, reason: str) -> Unavailable:
        return Unavailable(f"The {self.part} database is unavailable ({reason}). Retry shortly.")
