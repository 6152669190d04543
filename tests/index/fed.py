"""SQL, a feeder, Milvus and a replica, behind the index's own methods."""

import threading

from resight.store.changes import create_state, read_state, record_rewrite, take_numbers
from resight.store.database import Database, sqlite_url
from resight.store.schema import migrate
from resight.store.tables import cameras, crops, vectors
from resight.store.vectors import insert_vectors, pack
from resight.store.writer import Writer
from resight.sync.milvus.feeder import MilvusFeeder
from resight.sync.milvus.replica import MilvusFeed
from resight.sync.milvus.server import Milvus

NETWORK = 1


class FedIndex:
    """Changes go to SQL. They reach Milvus only on `settle`, and the replica before every use."""

    def __init__(self, url, folder, dimension):
        self.milvus = Milvus(url)
        self.database = Database(sqlite_url(folder / "gallery.db"), "gallery")
        migrate(self.database)
        self.writer = Writer(self.database)
        self.writer.run(create_state)
        self._write(cameras.insert(), [{"key": key, "name": str(key)} for key in range(1, 9)])
        self._dimension = dimension
        self._feeder = MilvusFeeder(self.milvus, self.database, self.writer, threading.Event())
        self._feed = MilvusFeed(self.milvus, self.database, NETWORK, dimension)
        self._last_id = 0

    @property
    def replica(self):
        with self.database.read() as connection:
            self._feed.catch_up(connection, read_state(connection))
        return self._feed.index

    def add(self, new):
        if not len(new):
            return
        ids = new.ids.tolist()
        columns = zip(
            ids,
            new.cameras.tolist(),
            new.seconds.tolist(),
            new.tracks.tolist(),
            new.flaws.tolist(),
            strict=True,
        )
        unused = {"captured_us": 0, "received_us": 0, "sha256": b""}
        rows = [
            {
                "id": i,
                "camera_key": c,
                "time_us": round(s * 1e6),
                "track_hash": t,
                "flaws": f,
                "fingerprint": b"%d" % i,
                **unused,
            }
            for i, c, s, t, f in columns
        ]
        self._write(crops.insert(), rows)
        packed = [(NETWORK, crop_id, pack(vector)) for crop_id, vector in zip(ids, new.vectors, strict=True)]
        self.writer.run(lambda connection: (insert_vectors(connection, packed), take_numbers(connection)))
        if returning := [crop_id for crop_id in ids if crop_id <= self._last_id]:
            self.writer.run(lambda connection: record_rewrite(connection, returning))
        self._last_id = max(self._last_id, *ids)

    def remove(self, ids):
        self._write(vectors.delete().where(vectors.c.crop_id.in_(ids.tolist())))
        self._write(crops.delete().where(crops.c.id.in_(ids.tolist())))
        self.writer.run(lambda connection: record_rewrite(connection, ids))

    def settle(self):
        self._feeder.work({NETWORK: self._dimension})

    def __len__(self):
        return len(self.replica)

    def get(self, ids):
        return self.replica.get(ids)

    def search(self, queries, **options):
        return self.replica.search(queries, **options)

    def timeline(self, window):
        return self.replica.timeline(window)

    def close(self):
        for part in (self._feed, self.writer, self.database, self.milvus):
            part.close()

    def _write(self, *statement):
        self.writer.run(lambda connection: connection.execute(*statement))
