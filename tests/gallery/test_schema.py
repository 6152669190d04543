from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from tests.support.crops import add

from resight.domain.errors import SetupError
from resight.store import tables
from resight.store.database import Database, database_url
from resight.store.folder import open_databases


def test_the_migrations_make_exactly_the_tables_of_the_code(make_settings):
    with open_databases(make_settings()) as databases:
        for database, metadata in zip(databases, (tables.metadata, tables.audit_metadata), strict=True):
            others = {
                "gallery_version",
                "audit_version",
                *tables.metadata.tables,
                "audit",
            } - metadata.tables.keys()
            options = {"include_name": lambda name, *_, others=others: name not in others}
            with database.read() as connection:
                assert compare_metadata(MigrationContext.configure(connection, opts=options), metadata) == []


def test_a_database_from_a_newer_release_is_refused_untouched(serving, make_settings, tmp_path):
    with serving() as client:
        add(client, [1])
    with (
        closing(Database(database_url(make_settings(), "gallery"), "gallery")) as gallery,
        gallery.write() as connection,
    ):
        connection.exec_driver_sql("UPDATE gallery_version SET version_num = '9999'")
    before = {file: file.read_bytes() for file in (tmp_path / "data").glob("*.db")}

    with pytest.raises(SetupError, match="newer release"), serving():
        pass

    assert before == {file: file.read_bytes() for file in (tmp_path / "data").glob("*.db")}


def test_a_second_server_on_one_sqlite_folder_is_refused(start):
    first = start(database_url=None)

    with pytest.raises(SetupError, match="Another Resight"):
        start(database_url=None)

    assert add(first, [1])
