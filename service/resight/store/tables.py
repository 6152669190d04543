"""Every table. Times are Unix microseconds, because SQLite drops a datetime's offset."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    false,
)

# On SQLite only INTEGER makes a key the row id, and it is 64 bits wide anyway.
Big = BigInteger().with_variant(Integer, "sqlite")

metadata = MetaData()
audit_metadata = MetaData()

state = Table(
    "state",
    metadata,
    Column("gallery_id", Text, primary_key=True),
    Column("secret", LargeBinary, nullable=False),
    Column("sequence", Big, nullable=False),
    Column("pruned_through", Big, nullable=False),
    Column("model_key", Big, nullable=False),
    Column("next_model_key", Big),
    Column("erase_without_image", Boolean, nullable=False),
    Column("cameras_version", Big, nullable=False),
    Column("topology_version", Big, nullable=False),
)

# One row: how long servers have run in all, and what their clock read meanwhile.
running_time = Table(
    "running_time",
    metadata,
    Column("running_us", Big, primary_key=True, autoincrement=False),
    Column("steps", JSON, nullable=False),
)

# Crops that were removed or rewritten. New crops need no row: their ids are change numbers.
changes = Table(
    "changes",
    metadata,
    Column("sequence", Big, primary_key=True, autoincrement=False),
    Column("network_key", Big),
    Column("crop_ids", LargeBinary, nullable=False),
)

index_cursors = Table(
    "index_cursors",
    metadata,
    Column("network_key", Big, primary_key=True, autoincrement=False),
    Column("collection", Text, nullable=False),
    Column("last_id", Big, nullable=False),
    Column("sequence", Big, nullable=False),
)

models = Table(
    "models",
    metadata,
    Column("key", Big, primary_key=True, autoincrement=False),
    Column("model_id", Text, nullable=False),
    Column("manifest", Text),
    Column("networks", JSON, nullable=False),
)

networks = Table(
    "networks",
    metadata,
    Column("key", Big, primary_key=True, autoincrement=False),
    Column("stream", Text, nullable=False),
    Column("signature", Text, nullable=False, unique=True),
    Column("graph", LargeBinary),
)

cameras = Table(
    "cameras",
    metadata,
    Column("key", Integer, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False, unique=True),
    Column("standing", SmallInteger, nullable=False, server_default="0"),
    Index("cameras_by_standing", "standing"),
)

crops = Table(
    "crops",
    metadata,
    Column("id", Big, primary_key=True, autoincrement=False),
    Column("camera_key", Integer, ForeignKey("cameras.key"), nullable=False),
    Column("time_us", Big, nullable=False),
    Column("captured_us", Big, nullable=False),
    Column("received_us", Big, nullable=False),
    Column("track_id", Text),
    Column("track_hash", Big, nullable=False),
    Column("external_id", Text),
    Column("sha256", LargeBinary, nullable=False),
    Column("fingerprint", LargeBinary, nullable=False, unique=True),
    Column("media_type", Text),
    Column("head_source", Text),
    Column("head_quality", Double),
    Column("flaws", SmallInteger),
    # The running time at which a crop came that was already past retention, perhaps by a wrong clock.
    Column("kept_from_us", Big),
    Index("crops_by_time", "time_us"),
    Index("crops_by_camera", "camera_key", "time_us"),
    Index("crops_by_external_id", "external_id", "camera_key", unique=True),
)

images = Table(
    "images",
    metadata,
    Column("crop_id", Big, ForeignKey("crops.id", ondelete="CASCADE"), primary_key=True, autoincrement=False),
    Column("padding", LargeBinary, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

# Ordered by network, so that one network's vectors lie together.
vectors = Table(
    "vectors",
    metadata,
    Column("network_key", Big, primary_key=True),
    Column("crop_id", Big, primary_key=True),
    Column("data", LargeBinary, nullable=False),
    sqlite_with_rowid=False,
)

erased = Table(
    "erased", metadata, Column("fingerprint", LargeBinary, primary_key=True), sqlite_with_rowid=False
)

# An erasure whose receipt has not been given yet. `request` is a hash of what was asked.
open_erasures = Table(
    "open_erasures",
    metadata,
    Column("request", LargeBinary, primary_key=True),
    Column("sequence", Big, nullable=False),
    Column("receipt", Text, nullable=False),
    Column("crop_ids", LargeBinary),
)

holds = Table(
    "holds",
    metadata,
    Column("id", Big, primary_key=True, autoincrement=False),
    Column("by_id", Boolean, nullable=False),
    Column("cameras", JSON(none_as_null=True)),
    Column("since_us", Big),
    Column("until_us", Big),
    Column("case_name", Text),
    Column("reason", Text),
    Column("placed_by", Text, nullable=False),
    Column("placed_us", Big, nullable=False),
    Column("follows_case", Boolean, nullable=False, server_default=false()),
)

held_crops = Table(
    "held_crops",
    metadata,
    Column("crop_id", Big, ForeignKey("crops.id", ondelete="CASCADE"), primary_key=True),
    Column("hold_id", Big, ForeignKey("holds.id", ondelete="CASCADE"), primary_key=True, index=True),
)

cases = Table(
    "cases",
    metadata,
    Column("id", Big, primary_key=True, autoincrement=False),
    Column("reference", Text, nullable=False, unique=True),
    Column("opened_by", Text, nullable=False),
    Column("opened_us", Big, nullable=False),
)

# The crops of one reviewed visit share a sighting id.
case_crops = Table(
    "case_crops",
    metadata,
    Column("case_id", Big, ForeignKey("cases.id", ondelete="CASCADE"), primary_key=True),
    Column("crop_id", Big, ForeignKey("crops.id", ondelete="CASCADE"), primary_key=True, index=True),
    Column("sighting_id", Big, nullable=False),
    Column("position", Big, nullable=False),
)

case_reviews = Table(
    "case_reviews",
    metadata,
    Column("sighting_id", Big, primary_key=True),
    Column("reviewer", Text, primary_key=True),
    Column("case_id", Big, ForeignKey("cases.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("verdict", Text, nullable=False),
    Column("reviewed_us", Big, nullable=False),
)

case_searches = Table(
    "case_searches",
    metadata,
    Column("id", Big, primary_key=True, autoincrement=False),
    Column("case_id", Big, ForeignKey("cases.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("searched_by", Text, nullable=False),
    Column("searched_us", Big, nullable=False),
    Column("details", JSON, nullable=False),
)

probes = Table(
    "probes",
    metadata,
    Column("id", Big, primary_key=True, autoincrement=False),
    Column("case_id", Big, ForeignKey("cases.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("sha256", LargeBinary, nullable=False),
    Column("sent_sha256", LargeBinary, nullable=False),
    Column("box", Text),
    Column("media_type", Text, nullable=False),
    Column("camera_id", Text),
    Column("time_us", Big),
    Column("added_by", Text, nullable=False),
    Column("added_us", Big, nullable=False),
)

probe_images = Table(
    "probe_images",
    metadata,
    Column(
        "probe_id", Big, ForeignKey("probes.id", ondelete="CASCADE"), primary_key=True, autoincrement=False
    ),
    Column("padding", LargeBinary, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

probe_uses = Table(
    "probe_uses",
    metadata,
    Column("search_id", Big, ForeignKey("case_searches.id", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("probe_id", Big, ForeignKey("probes.id", ondelete="CASCADE"), index=True),
    Column("crop_id", Big, ForeignKey("crops.id", ondelete="CASCADE"), index=True),
    Column("camera_id", Text),
    Column("time_us", Big),
    Column("withdrawn", Boolean, nullable=False, server_default=false()),
)

# Only the latest few keep their data; the rest stay so that audited versions can be dated.
topologies = Table(
    "topologies",
    metadata,
    Column("version", Big, primary_key=True, autoincrement=False),
    Column("fitted_us", Big, nullable=False),
    Column("format", Integer, nullable=False),
    Column("network_key", Big, nullable=False),
    Column("last_crop_id", Big, nullable=False),
    Column("crop_count", Big, nullable=False),
    Column("reviews_digest", Big, nullable=False),
    Column("data", LargeBinary),
)

# People are numbered afresh on each upload, so the sender's ids are never stored.
labelled_sightings = Table(
    "labelled_sightings",
    metadata,
    Column("position", Big, primary_key=True, autoincrement=False),
    Column("person", Big, nullable=False),
    Column("camera_key", Integer, ForeignKey("cameras.key"), nullable=False),
    Column("captured_us", Big, nullable=False),
)

declared_routes = Table(
    "declared_routes",
    metadata,
    Column("position", Big, primary_key=True, autoincrement=False),
    Column("origin_key", Integer, ForeignKey("cameras.key"), nullable=False),
    Column("destination_key", Integer, ForeignKey("cameras.key"), nullable=False),
    Column("min_seconds", Double, nullable=False),
    Column("max_seconds", Double, nullable=False),
    Column("both_ways", Boolean, nullable=False),
)

camera_moves = Table(
    "camera_moves",
    metadata,
    Column("camera_key", Integer, ForeignKey("cameras.key"), primary_key=True, autoincrement=False),
    Column("moved_us", Big, nullable=False),
)

# The last report of each round. Round 0 holds the worker's latest, which may belong to no round.
learning_reports = Table(
    "learning_reports",
    metadata,
    Column("round", Big, primary_key=True, autoincrement=False),
    Column("report", Text, nullable=False),
)

# Where ranges overlap, the later correction holds.
clock_corrections = Table(
    "clock_corrections",
    metadata,
    Column("id", Big, primary_key=True, autoincrement=False),
    Column("camera_key", Integer, ForeignKey("cameras.key"), nullable=False),
    Column("since_us", Big),
    Column("until_us", Big),
    Column("offset_us", Big, nullable=False),
)

keys = Table(
    "keys",
    metadata,
    Column("name", Text, primary_key=True),
    Column("sha256", LargeBinary, nullable=False, unique=True),
    Column("role", Text, nullable=False),
    Column("cameras", JSON(none_as_null=True)),
    Column("created_us", Big, nullable=False),
    Column("revoked_us", Big),
)

audit = Table(
    "audit",
    audit_metadata,
    Column("number", Big, primary_key=True, autoincrement=False),
    Column("at_us", Big, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("case_name", Text, index=True),
    Column("details", Text, nullable=False),
    Column("hash", Text, nullable=False),
)
