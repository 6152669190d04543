"""A gallery that a release made, and its backup, open whole. `releases/record.py` makes the archives."""

import json
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from alembic import command
from sqlalchemy import JSON, MetaData, inspect
from tests.gallery.releases.record import ERASED, replies
from tests.support.crops import START, crop

from resight.client import Client
from resight.domain.errors import Unauthorised
from resight.gallery.backup import copy_tables
from resight.gallery.restore import restore_backup
from resight.store.database import Database, database_url, sqlite_url
from resight.store.schema import alembic_config, revision

ARCHIVES = sorted(Path(__file__).with_name("releases").glob("*-gallery.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name.partition("-")[0])
def recorded(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path / "release", filter="data")
    return json.loads((tmp_path / "release" / "replies.json").read_text())


def as_the_release_stored_it(file, settings, part):
    """Give PostgreSQL the release's own schema, and the rows of its SQLite file."""
    with (
        closing(Database(sqlite_url(file), part)) as source,
        closing(Database(database_url(settings, part), part)) as target,
        target.write(patient=True) as writing,
        source.read() as reading,
    ):
        (config := alembic_config(part)).attributes["connection"] = writing
        command.upgrade(config, revision(source))
        names = [name for name in inspect(reading).get_table_names() if not name.endswith("_version")]
        (tables := MetaData()).reflect(writing, only=names)
        for column in (column for table in tables.tables.values() for column in table.c):
            if isinstance(column.type, JSON):
                column.type = JSON(none_as_null=True)
        copy_tables(tables, reading, writing)
        writing.exec_driver_sql("ANALYZE")


def contains(now, then):
    """A later release may add fields."""
    if isinstance(then, dict):
        return all(contains(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(contains, now, then))
    return now == (pytest.approx(then, abs=0.002) if isinstance(then, float) else then)


@pytest.mark.parametrize("way", ["in place", "restored"])
def test_everything_that_was_stored_is_there(recorded, way, make_settings, start, tmp_path):
    old, settings = tmp_path / "release", make_settings()
    if way == "restored":
        restore_backup(settings, old / "backup.db", replace=False, without_later_erasures=True)
    elif settings.database_url:
        as_the_release_stored_it(old / "data" / "gallery.db", settings, "gallery")
        as_the_release_stored_it(old / "data" / "gallery-audit.db", settings, "audit")
    else:
        (old / "data").rename(settings.data_dir)

    client = start(model=None, long_term=True)

    told = replies(client)
    assert [name for name, then in recorded["replies"].items() if not contains(told[name], then)] == []
    assert recorded["audit"]["head"] in [entry.hash for entry in client.audit()]
    assert client.verify_audit().intact
    assert client.topology().routes and client.topology().clock_corrections
    assert [added.status for added in client.add([crop(ERASED), crop(0)])] == ["erased", "duplicate"]
    with (
        Client(client.url, recorded["keys"]["second"]) as limited,
        Client(client.url, recorded["keys"]["leaver"]) as left,
    ):
        assert limited.me().cameras == ["lobby", "大厅"]
        with pytest.raises(Unauthorised):
            left.me()
    assert client.erase(since=START).held == sum(hold.crops for hold in client.holds()) == 4
    if settings.database_url:
        with client.server.resight.context.database.read() as connection:
            assert not connection.exec_driver_sql(
                "SELECT 1 FROM pg_stats WHERE attname = 'external_id'"
            ).all()


def test_its_log_and_backup_mend_its_damaged_gallery(recorded, make_settings, serving, tmp_path):
    old = tmp_path / "release"
    elsewhere = {"data_dir": old / "data", "database_url": None, "model": None}
    (old / "data" / "gallery.db").write_bytes(b"ruined" * 1000)

    done = restore_backup(
        make_settings(**elsewhere), old / "backup.db", replace=True, without_later_erasures=False
    )

    assert (done.crops, done.reapplied, done.missing) == (len(recorded["replies"]["crops"]), True, 0)
    with serving(**elsewhere, long_term=True) as client:
        assert contains(replies(client), recorded["replies"])
