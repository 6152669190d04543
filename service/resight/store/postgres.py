"""What is particular to PostgreSQL: its connections, and locks that a frozen replica cannot keep.

Every lock and setting ends with its transaction, so PgBouncer's transaction mode works.
"""

import logging
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, exc, text

from resight.domain.errors import SetupError, Unavailable

logger = logging.getLogger(__name__)

STALLED_SECONDS = 2
"""A lock's holder that the server has not heard from for this long is holding everyone up."""
FROZEN_SECONDS = 10
"""After this long, it loses its connection and so its lock."""
_LONGEST_WAIT_SECONDS = 25
_LOCK_TIMEOUT = "55P03"
_PATIENT = "resight (long job)"
_DEFAULTS = {
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 1000 * FROZEN_SECONDS,
}

_LOCK = text(
    "SELECT set_config('lock_timeout', '1s', true), pg_advisory_xact_lock(:number),"
    " set_config('lock_timeout', '0', true), set_config('application_name', :name, true),"
    " set_config('idle_in_transaction_session_timeout', :idle, true)"
)
# The server's own timeout misses a client that stopped halfway through sending a statement.
_STALLED = text(
    "SELECT pid, clock_timestamp() - state_change > make_interval(secs => :frozen)"
    " FROM pg_locks JOIN pg_stat_activity USING (pid)"
    " WHERE locktype = 'advisory' AND granted AND classid = 0 AND objid::bigint = :number"
    " AND datname = current_database() AND application_name <> :patient AND wait_event_type = 'Client'"
    " AND clock_timestamp() - state_change > make_interval(secs => :stalled)"
)


def make_engine(url: URL, isolation: str, **options: Any) -> Engine:
    arguments = {name: value for name, value in _DEFAULTS.items() if name not in url.query}
    try:
        return create_engine(
            url,
            isolation_level=isolation,
            pool_pre_ping=True,
            connect_args={**arguments, "prepare_threshold": None},
            **options,
        )
    except ImportError as error:
        raise SetupError("PostgreSQL needs the postgres extra: resight[postgres].") from error


def lock(connection: Connection, name: str, *, patient: bool) -> None:
    """Begin a transaction that holds `name`. A patient one waits without limit, and may pause for as long."""
    deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
    given = {"name": _PATIENT, "idle": "0"} if patient else {"name": "resight", "idle": f"{FROZEN_SECONDS}s"}
    while True:
        try:
            connection.execute(_LOCK, {"number": _number(name), **given})
            return
        except exc.OperationalError as error:
            if getattr(error.orig, "sqlstate", None) != _LOCK_TIMEOUT:
                raise
        connection.rollback()
        is_stalled(connection, name)
        connection.rollback()
        if not patient and time.monotonic() > deadline:
            raise Unavailable("Another replica, or a restore, has the database to itself. Retry shortly.")


@contextmanager
def try_lock(connection: Connection, name: str) -> Iterator[bool]:
    """Hold `name` for the block if it is free, and keep showing the server that this process is alive."""
    if not connection.scalar(text("SELECT pg_try_advisory_xact_lock(:number)"), {"number": _number(name)}):
        is_stalled(connection, name)
        yield False
        return
    done = threading.Event()

    def beat() -> None:
        with suppress(exc.DBAPIError):
            while not done.wait(STALLED_SECONDS):
                connection.exec_driver_sql("SELECT 1")

    (heart := threading.Thread(target=beat, name=f"{name}-lock", daemon=True)).start()
    try:
        yield True
    finally:
        done.set()
        heart.join()


def is_stalled(connection: Connection, name: str) -> bool:
    """Say whether the holder of `name` has gone quiet, and cut it off if it has been so for too long."""
    given = {"stalled": STALLED_SECONDS, "frozen": FROZEN_SECONDS, "patient": _PATIENT}
    holders = connection.execute(_STALLED, {"number": _number(name), **given}).all()
    for process, frozen in holders:
        if frozen:
            logger.warning("A replica froze while it held the %s lock. Closing its connection.", name)
            connection.execute(text("SELECT pg_terminate_backend(:process)"), {"process": process})
    return bool(holders)


def is_read_only(connection: Connection) -> bool:
    return bool(connection.exec_driver_sql("SHOW transaction_read_only").scalar() == "on")


def _number(name: str) -> int:
    return zlib.crc32(f"resight.{name}".encode())
