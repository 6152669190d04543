"""Writing a site straight into a new SQLite gallery, which is far quicker than sending it."""

import shutil
import sqlite3
from contextlib import closing
from itertools import repeat
from pathlib import Path

import numpy as np

from benchmarks.filler import BLOCK, CAMERAS, Site, camera_name
from resight.domain.settings import Settings
from resight.embedding.bundle import Bundle
from resight.store.cameras import Standing, register_cameras
from resight.store.changes import read_state, take_numbers
from resight.store.folder import open_databases
from resight.store.models import read_model
from resight.store.vectors import padded_to_size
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
    with (
        open_databases(Settings(data_dir=draft, database_url=None)) as (database, _),
        database.write() as connection,
    ):
        adopt_model(connection, bundle)
        keys = register_cameras(connection, map(camera_name, range(CAMERAS)))
        networks = read_model(connection, read_state(connection).model_key).networks
        first_id = take_numbers(connection, site.size)[0]
    camera_keys = np.array([keys[camera_name(camera)] for camera in range(CAMERAS)])
    with closing(sqlite3.connect(draft / "gallery.db")) as file:
        for pragma in ("journal_mode=OFF", "synchronous=OFF", "cache_size=-500000"):
            file.execute(f"PRAGMA {pragma}")
        for first, block in zip(range(0, site.size, BLOCK), site.blocks(), strict=True):
            places = np.arange(first, first + len(block.people))
            ids = (first_id + places).tolist()
            micros = (block.seconds * 1e6).round().astype(int).tolist()
            # Fingerprints are spread over their whole range, as real ones are, but written in order.
            fingerprints = _as_blobs((places.astype("u8") * (2**64 // site.size)).repeat(2).astype(">u8"), 16)
            columns = (
                ids,
                camera_keys[block.cameras].tolist(),
                micros,
                (block.visits + 1).tolist(),
                fingerprints,
            )
            file.executemany(_INSERT_CROPS, zip(*columns, strict=True))
            for name, embeddings in block.embeddings.items():
                packed = map(padded_to_size, _as_blobs(embeddings, 2 * embeddings.shape[1]))
                file.executemany(_INSERT_VECTORS, zip(repeat(networks[name]), ids, packed))
        file.execute("UPDATE cameras SET standing = ?", [Standing.LASTING.value])
        file.commit()
        file.execute("PRAGMA journal_mode=WAL")
    draft.rename(folder)


def _as_blobs(values: np.ndarray, size: int) -> list[bytes]:
    return values.ravel().view(f"V{size}").tolist()
