"""Opening a database at this release's schema."""

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from resight.domain.errors import SetupError
from resight.domain.resources import shipped
from resight.store.database import Database, Part


def alembic_config(part: Part) -> Config:
    config = Config(attributes={"version_table": f"{part}_version"})
    folder = str(shipped("migrations")).replace("%", "%%")
    config.set_main_option("script_location", folder)
    config.set_main_option("path_separator", "newline")
    config.set_main_option("version_locations", f"{folder}/{part}")
    return config


def revision(database: Database) -> str | None:
    with database.read() as connection:
        options = {"version_table": f"{database.part}_version"}
        return MigrationContext.configure(connection, opts=options).get_current_revision()


def is_current(database: Database) -> bool:
    """Say whether no migration is due. A schema from a newer release is refused untouched."""
    scripts = ScriptDirectory.from_config(alembic_config(database.part))
    found = revision(database)
    if found and found not in {script.revision for script in scripts.walk_revisions()}:
        raise SetupError(
            f"The {database.part} database is from a newer release (schema {found}). Upgrade Resight."
        )
    return found == scripts.get_current_head()


def migrate(*databases: Database) -> None:
    """Upgrade each database in one transaction, once all are known to be usable."""
    for database in [database for database in databases if not is_current(database)]:
        config = alembic_config(database.part)
        with database.write(patient=True) as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
