"""Connections and transactions. Nearly all that differs between SQLite and PostgreSQL is here."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, func, make_url, select

from resight.domain.errors import DiskFull, SetupError, Unavailable
from resight.domain.settings import Settings
from resight.store.sqlite_version import require_sqlite

Part = Literal["gallery", "audit"]

_PRAGMAS = ("synchronous=FULL", "secure_delete=ON", "foreign_keys=ON", "temp_store=MEMORY")
_BUSY_TIMEOUT_MS = 10_000
_POSTGRES_DISK_FULL = "53100"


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
        self._journal = "WAL" if logged else "DELETE"
        self.file = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        if self.file:
            require_sqlite()
        self.writes_ended: int | None = 0 if self.file else None
        """Rises after every write. None on PostgreSQL, where other processes write too."""
        # One connection both writes and checkpoints, which avoids a WAL race in SQLite before 3.51.3.
        self._writer = self._engine(url, writes=True, pool_size=1, max_overflow=0)
        self._readers = self._engine(url, writes=False, pool_size=8, max_overflow=8)

    def _engine(self, url: URL, *, writes: bool, **options: Any) -> Engine:
        # Parameters hold images and vectors, which must stay out of error messages and logs.
        options["hide_parameters"] = True
        if self.file is None:
            try:
                level = "READ COMMITTED" if writes else "REPEATABLE READ"
                timeout = {"connect_timeout": 5}
                return create_engine(
                    url, isolation_level=level, pool_pre_ping=True, connect_args=timeout, **options
                )
            except ImportError as error:
                raise SetupError("PostgreSQL needs the postgres extra: resight[postgres].") from error
        engine = create_engine(url, connect_args={"timeout": _BUSY_TIMEOUT_MS / 1000}, **options)

        @event.listens_for(engine, "connect")
        def configure(driver: Any, _: Any) -> None:
            driver.isolation_level = None
            writing = (f"journal_mode={self._journal}", "cache_size=-32000", "journal_size_limit=67108864")
            for pragma in (*_PRAGMAS, *(writing if writes else ("query_only=ON",))):
                driver.execute(f"PRAGMA {pragma}")

        return engine

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One snapshot. Keep it short: on SQLite an erasure waits for it."""
        with self._connect(self._readers) as connection, connection.begin():
            if self.file:
                connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction, which sees every earlier commit and overlaps no other."""
        with self._connect(self._writer) as connection:
            try:
                with connection.begin():
                    if self.file:
                        connection.exec_driver_sql("BEGIN IMMEDIATE")
                    else:
                        connection.execute(select(func.pg_advisory_xact_lock(_lock_number(self.part))))
                    yield connection
            finally:
                if self.writes_ended is not None:
                    self.writes_ended += 1

    @contextmanager
    def try_lock(self, name: str) -> Iterator[bool]:
        """Say whether this replica holds `name` for the block. SQLite has only one server."""
        if self.file:
            yield True
            return
        with self._connect(self._readers) as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT")
            held = bool(connection.scalar(select(func.pg_try_advisory_lock(_lock_number(name)))))
            try:
                yield held
            finally:
                if held:
                    connection.execute(select(func.pg_advisory_unlock(_lock_number(name))))

    def scrub(self) -> bool:
        """Try once to clear deleted bytes out of SQLite's files. An open reader makes it fail."""
        if not self.file:
            return True
        with self._connect(self._writer) as connection:
            connection.exec_driver_sql("PRAGMA busy_timeout=50")
            try:
                return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout={_BUSY_TIMEOUT_MS}")

    def close(self) -> None:
        self._readers.dispose()
        self._writer.dispose()

    @contextmanager
    def _connect(self, engine: Engine) -> Iterator[Connection]:
        try:
            with engine.connect() as connection:
                yield connection
        except (exc.OperationalError, exc.InterfaceError, exc.TimeoutError) as error:
            cause = getattr(error, "orig", error)
            if getattr(cause, "sqlite_errorname", "") == "SQLITE_FULL" or (
                getattr(cause, "sqlstate", "") == _POSTGRES_DISK_FULL
            ):
                raise DiskFull("The database's disk is full. Free some space, then retry.") from error
            reason = str(cause).splitlines()[0]
            raise Unavailable(
                f"The {self.part} database is unavailable ({reason}). Retry shortly."
            ) from error


def _lock_number(name: str) -> int:
    return zlib.crc32(f"resight.{name}".encode())
