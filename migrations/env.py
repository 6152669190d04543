"""Alembic's entry point. `resight.store.schema` supplies the connection and picks the history."""

from alembic import context

attributes = context.config.attributes
context.configure(
    connection=attributes["connection"], version_table=attributes["version_table"], render_as_batch=True
)
context.run_migrations()
