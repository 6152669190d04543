"""Keep each crop's flaws. The server finds those of older crops in the background."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("crops", sa.Column("flaws", sa.SmallInteger(), nullable=True))
