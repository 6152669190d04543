"""The oldest SQLite that runs our statements."""

import sqlite3

from resight.domain.errors import SetupError

OLDEST = (3, 35)
"""It brought RETURNING and MATERIALIZED."""


def require_sqlite() -> None:
    if sqlite3.sqlite_version_info < OLDEST:
        raise SetupError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and Resight needs {OLDEST[0]}.{OLDEST[1]} or "
            "later. Use a Python that brings its own, as `uv python install` gives."
        )
