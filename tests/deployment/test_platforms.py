"""An installation that cannot work says what Resight runs on."""

import sqlite3

import pytest

from resight.domain.errors import SetupError
from resight.store.sqlite import require_sqlite


def test_the_oldest_sqlite_is_accepted_and_an_older_one_is_named(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 35, 0))
    require_sqlite()
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")

    with pytest.raises(SetupError, match=r"has SQLite 3\.34\.1, and Resight needs 3\.35"):
        require_sqlite()
