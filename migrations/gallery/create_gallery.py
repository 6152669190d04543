"""Create the gallery."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Big = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "cameras",
        sa.Column("key", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
        sa.UniqueConstraint("name"),
    )
    op.create_table(
        "cases",
        sa.Column("id", Big, autoincrement=False, nullable=False),
        sa.Column("reference", sa.Text(), nullable=False),
        sa.Column("opened_by", sa.Text(), nullable=False),
        sa.Column("opened_us", Big, nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("reference"),
    )
    op.create_table(
        "changes",
        sa.Column("sequence", Big, autoincrement=False, nullable=False),
        sa.Column("network_key", Big, nullable=True),
        sa.Column("crop_ids", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("sequence"),
    )
    op.create_table(
        "erased",
        sa.Column("fingerprint", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("fingerprint"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "holds",
        sa.Column("id", Big, autoincrement=False, nullable=False),
        sa.Column("by_id", sa.Boolean(), nullable=False),
        sa.Column("cameras", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("since_us", Big, nullable=True),
        sa.Column("until_us", Big, nullable=True),
        sa.Column("case_name", sa.Text(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("placed_by", sa.Text(), nullable=False),
        sa.Column("placed_us", Big, nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "index_cursors",
        sa.Column("network_key", Big, autoincrement=False, nullable=False),
        sa.Column("collection", sa.Text(), nullable=False),
        sa.Column("last_id", Big, nullable=False),
        sa.Column("sequence", Big, nullable=False),
        sa.PrimaryKeyConstraint("network_key"),
    )
    op.create_table(
        "keys",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("sha256", sa.LargeBinary(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("cameras", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("created_us", Big, nullable=False),
        sa.Column("revoked_us", Big, nullable=True),
        sa.PrimaryKeyConstraint("name"),
        sa.UniqueConstraint("sha256"),
    )
    op.create_table(
        "models",
        sa.Column("key", Big, autoincrement=False, nullable=False),
        sa.Column("model_id", sa.Text(), nullable=False),
        sa.Column("manifest", sa.Text(), nullable=True),
        sa.Column("networks", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_table(
        "networks",
        sa.Column("key", Big, autoincrement=False, nullable=False),
        sa.Column("stream", sa.Text(), nullable=False),
        sa.Column("signature", sa.Text(), nullable=False),
        sa.Column("graph", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("key"),
        sa.UniqueConstraint("signature"),
    )
    op.create_table(
        "state",
        sa.Column("gallery_id", sa.Text(), nullable=False),
        sa.Column("secret", sa.LargeBinary(), nullable=False),
        sa.Column("sequence", Big, nullable=False),
        sa.Column("pruned_through", Big, nullable=False),
        sa.Column("model_key", Big, nullable=False),
        sa.Column("next_model_key", Big, nullable=True),
        sa.Column("erase_without_image", sa.Boolean(), nullable=False),
        sa.Column("cameras_version", Big, nullable=False),
        sa.Column("topology_version", Big, nullable=False),
        sa.PrimaryKeyConstraint("gallery_id"),
    )
    op.create_table(
        "topologies",
        sa.Column("version", Big, autoincrement=False, nullable=False),
        sa.Column("fitted_us", Big, nullable=False),
        sa.Column("format", sa.Integer(), nullable=False),
        sa.Column("network_key", Big, nullable=False),
        sa.Column("last_crop_id", Big, nullable=False),
        sa.Column("crop_count", Big, nullable=False),
        sa.Column("reviews_digest", Big, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("version"),
    )
    op.create_table(
        "vectors",
        sa.Column("network_key", Big, nullable=False),
        sa.Column("crop_id", Big, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("network_key", "crop_id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "camera_moves",
        sa.Column("camera_key", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("moved_us", Big, nullable=False),
        sa.ForeignKeyConstraint(
            ["camera_key"],
            ["cameras.key"],
        ),
        sa.PrimaryKeyConstraint("camera_key"),
    )
    op.create_table(
        "case_reviews",
        sa.Column("sighting_id", Big, nullable=False),
        sa.Column("reviewer", sa.Text(), nullable=False),
        sa.Column("case_id", Big, nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("reviewed_us", Big, nullable=False),
        sa.ForeignKeyConstraint(["case_id"], ["cases.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("sighting_id", "reviewer"),
    )
    op.create_index(op.f("ix_case_reviews_case_id"), "case_reviews", ["case_id"], unique=False)
    op.create_table(
        "case_searches",
        sa.Column("id", Big, autoincrement=False, nullable=False),
        sa.Column("case_id", Big, nullable=False),
        sa.Column("searched_by", sa.Text(), nullable=False),
        sa.Column("searched_us", Big, nullable=False),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["case_id"], ["cases.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_case_searches_case_id"), "case_searches", ["case_id"], unique=False)
    op.create_table(
        "clock_corrections",
        sa.Column("id", Big, autoincrement=False, nullable=False),
        sa.Column("camera_key", sa.Integer(), nullable=False),
        sa.Column("since_us", Big, nullable=True),
        sa.Column("until_us", Big, nullable=True),
        sa.Column("offset_us", Big, nullable=False),
        sa.ForeignKeyConstraint(
            ["camera_key"],
            ["cameras.key"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "crops",
        sa.Column("id", Big, autoincrement=False, nullable=False),
        sa.Column("camera_key", sa.Integer(), nullable=False),
        sa.Column("time_us", Big, nullable=False),
        sa.Column("captured_us", Big, nullable=False),
        sa.Column("received_us", Big, nullable=False),
        sa.Column("track_id", sa.Text(), nullable=True),
        sa.Column("track_hash", Big, nullable=False),
        sa.Column("external_id", sa.Text(), nullable=True),
        sa.Column("sha256", sa.LargeBinary(), nullable=False),
        sa.Column("fingerprint", sa.LargeBinary(), nullable=False),
        sa.Column("media_type", sa.Text(), nullable=True),
        sa.Column("head_source", sa.Text(), nullable=True),
        sa.Column("head_quality", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["camera_key"],
            ["cameras.key"],
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("fingerprint"),
    )
    op.create_index("crops_by_camera", "crops", ["camera_key", "time_us"], unique=False)
    op.create_index("crops_by_external_id", "crops", ["external_id", "camera_key"], unique=True)
    op.create_index("crops_by_time", "crops", ["time_us"], unique=False)
    op.create_table(
        "declared_routes",
        sa.Column("position", Big, autoincrement=False, nullable=False),
        sa.Column("origin_key", sa.Integer(), nullable=False),
        sa.Column("destination_key", sa.Integer(), nullable=False),
        sa.Column("min_seconds", sa.Double(), nullable=False),
        sa.Column("max_seconds", sa.Double(), nullable=False),
        sa.Column("both_ways", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["destination_key"],
            ["cameras.key"],
        ),
        sa.ForeignKeyConstraint(
            ["origin_key"],
            ["cameras.key"],
        ),
        sa.PrimaryKeyConstraint("position"),
    )
    op.create_table(
        "labelled_sightings",
        sa.Column("position", Big, autoincrement=False, nullable=False),
        sa.Column("person", Big, nullable=False),
        sa.Column("camera_key", sa.Integer(), nullable=False),
        sa.Column("captured_us", Big, nullable=False),
        sa.ForeignKeyConstraint(
            ["camera_key"],
            ["cameras.key"],
        ),
        sa.PrimaryKeyConstraint("position"),
    )
    op.create_table(
        "probes",
        sa.Column("id", Big, autoincrement=False, nullable=False),
        sa.Column("case_id", Big, nullable=False),
        sa.Column("sha256", sa.LargeBinary(), nullable=False),
        sa.Column("sent_sha256", sa.LargeBinary(), nullable=False),
        sa.Column("box", sa.Text(), nullable=True),
        sa.Column("media_type", sa.Text(), nullable=False),
        sa.Column("camera_id", sa.Text(), nullable=True),
        sa.Column("time_us", Big, nullable=True),
        sa.Column("added_by", sa.Text(), nullable=False),
        sa.Column("added_us", Big, nullable=False),
        sa.ForeignKeyConstraint(["case_id"], ["cases.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_probes_case_id"), "probes", ["case_id"], unique=False)
    op.create_table(
        "case_crops",
        sa.Column("case_id", Big, nullable=False),
        sa.Column("crop_id", Big, nullable=False),
        sa.Column("sighting_id", Big, nullable=False),
        sa.Column("position", Big, nullable=False),
        sa.ForeignKeyConstraint(["case_id"], ["cases.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["crop_id"], ["crops.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("case_id", "crop_id"),
    )
    op.create_index(op.f("ix_case_crops_crop_id"), "case_crops", ["crop_id"], unique=False)
    op.create_table(
        "held_crops",
        sa.Column("crop_id", Big, nullable=False),
        sa.Column("hold_id", Big, nullable=False),
        sa.ForeignKeyConstraint(["crop_id"], ["crops.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["hold_id"], ["holds.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("crop_id", "hold_id"),
    )
    op.create_index(op.f("ix_held_crops_hold_id"), "held_crops", ["hold_id"], unique=False)
    op.create_table(
        "images",
        sa.Column("crop_id", Big, autoincrement=False, nullable=False),
        sa.Column("padding", sa.LargeBinary(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["crop_id"], ["crops.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("crop_id"),
    )
    op.create_table(
        "probe_images",
        sa.Column("probe_id", Big, autoincrement=False, nullable=False),
        sa.Column("padding", sa.LargeBinary(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["probe_id"], ["probes.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("probe_id"),
    )
    op.create_table(
        "probe_uses",
        sa.Column("search_id", Big, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("probe_id", Big, nullable=True),
        sa.Column("crop_id", Big, nullable=True),
        sa.Column("camera_id", sa.Text(), nullable=True),
        sa.Column("time_us", Big, nullable=True),
        sa.ForeignKeyConstraint(["crop_id"], ["crops.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["probe_id"], ["probes.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["search_id"], ["case_searches.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("search_id", "position"),
    )
    op.create_index(op.f("ix_probe_uses_crop_id"), "probe_uses", ["crop_id"], unique=False)
    op.create_index(op.f("ix_probe_uses_probe_id"), "probe_uses", ["probe_id"], unique=False)
