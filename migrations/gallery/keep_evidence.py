"""Add case holds, open erasures, the running time and cameras' standing. Keep PostgreSQL from sampling crops."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Big = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

TEN_YEARS_US = 3650 * 86_400 * 10**6
UNSAMPLED = {
    "crops": {"external_id": "text", "track_id": "text", "sha256": "bytea", "fingerprint": "bytea"},
    "images": {"data": "bytea"},
    "vectors": {"data": "bytea"},
    "probes": {"sha256": "bytea", "sent_sha256": "bytea"},
    "probe_images": {"data": "bytea"},
}


def upgrade() -> None:
    op.add_column("holds", sa.Column("follows_case", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column(
        "probe_uses", sa.Column("withdrawn", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.create_table(
        "open_erasures",
        sa.Column("request", sa.LargeBinary(), primary_key=True),
        sa.Column("sequence", Big, nullable=False),
        sa.Column("receipt", sa.Text(), nullable=False),
        sa.Column("crop_ids", sa.LargeBinary(), nullable=True),
    )

    running_time = op.create_table(
        "running_time",
        sa.Column("running_us", Big, primary_key=True, autoincrement=False),
        sa.Column("steps", sa.JSON(), nullable=False),
    )
    # The sequence keeps pace with the clock, so it is the time of the last write.
    for last_write_us in op.get_bind().scalars(sa.text("SELECT sequence FROM state")).all():
        op.bulk_insert(running_time, [{"running_us": 0, "steps": [[0, last_write_us]]}])
    op.add_column("crops", sa.Column("kept_from_us", Big, nullable=True))
    op.execute(f"UPDATE crops SET kept_from_us = 0 WHERE time_us < received_us - {TEN_YEARS_US}")

    op.add_column("cameras", sa.Column("standing", sa.SmallInteger(), nullable=False, server_default="0"))
    op.create_index("cameras_by_standing", "cameras", ["standing"])
    first, last = (
        f"(SELECT {end}(time_us) FROM crops WHERE camera_key = cameras.key)" for end in ("min", "max")
    )
    op.execute(
        f"UPDATE cameras SET standing = CASE WHEN {last} - {first} >= 120000000 THEN 2"
        f" WHEN {last} IS NULL AND key IN (SELECT camera_key FROM labelled_sightings"
        " UNION SELECT origin_key FROM declared_routes UNION SELECT destination_key FROM declared_routes) THEN 0"
        " ELSE 1 END"
    )

    if op.get_bind().dialect.name == "postgresql":
        for table, columns in UNSAMPLED.items():
            for column, kind in columns.items():
                # Giving a column its own type again rewrites nothing, and drops the samples taken so far.
                op.execute(f"ALTER TABLE {table} ALTER {column} TYPE {kind}, ALTER {column} SET STATISTICS 0")
