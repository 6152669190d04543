"""Writing a site straight into a new SQLite gallery, which is far quicker than sending it."""

import shutil
from itertools import repeat
from pathlib import Path

from sqlalchemy import Connection

from benchmarks.filler import CAMERAS, Block, Site, camera_name
from resight.domain.settings import Settings
from resight.embedding.bundle import Bundle
from resight.store.cameras import register_cameras
from resight.store.changes import read_state, take_numbers
from resight.store.folder import open_databases
from resight.store.models import read_model
from resight.sync.models import adopt_model

_INSERT_CROPS = (
    "INSERT INTO crops (id, camera_key, time_us, captured_us, received_us, track_id, track_hash, sha256, fingerprint)"
    " VALUES (?1, ?2, ?3, ?3, ?3, ?4, ?4, zeroblob(32), ?5)"
)
_INSERT_VECTORS = "INSERT INTO vectors (network_key, crop_id, data) VALUES (?, ?, ?)"


def write_gallery(site: Site, bundle: Bundle, folder: Path) -> None:
    """The crops have embeddings and no images. The folder appears only once it is complete."""
    draft = folder.with_suffix(".draft")
    for old in (folder, draft):
        shutil.rmtree(old, ignore_errors=True)
    with open_databases(Settings(data_dir=draft, database_url=None)) as (database, _):
        with database.write() as connection:
            adopt_model(connection, bundle)
            keys = register_cameras(connection, map(camera_name, range(CAMERAS)))
            networks = read_model(connection, read_state(connection).model_key).networks
        written = 0
        for block in site.blocks():
            # Fingerprints are spread over their whole range, as real ones are, but written in order.
            places = range(written, written := written + len(block.people))
            fingerprints = [((place << 128) // site.size).to_bytes(16) for place in places]
            with database.write() as connection:
                _insert(connection, block, fingerprints, keys, networks)
    draft.rename(folder)


def _insert(
    connection: Connection,
    block: Block,
    fingerprints: list[bytes],
    keys: dict[str, int],
    networks: dict[str, int],
) -> None:
    ids = take_numbers(connection, len(fingerprints))
    cameras = [keys[camera_name(camera)] for camera in block.cameras.tolist()]
    micros = (block.seconds * 1e6).round().astype(int).tolist()
    crops = zip(ids, cameras, micros, (block.visits + 1).tolist(), fingerprints, strict=True)
    connection.exec_driver_sql(_INSERT_CROPS, list(crops))
    for name, embeddings in block.embeddings.items():
        packed = map(bytes, embeddings.astype("<f2").view("u1"))
        connection.exec_driver_sql(_INSERT_VECTORS, list(zip(repeat(networks[name]), ids, packed)))
