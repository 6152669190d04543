"""A Milvus Lite server of the tests' own, on loopback."""

import socket
import subprocess
import sys
from pathlib import Path

from pymilvus import MilvusClient, MilvusException
from tests.support.crops import eventually
from tests.support.postgres import free_port


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class MilvusLite:
    def __init__(self, folder):
        self._folder = folder
        self._port = free_port()
        self.url = f"http://127.0.0.1:{self._port}"
        self.start()

    def start(self):
        program = Path(sys.executable).with_name("milvus-lite")
        options = ["--data-dir", self._folder, "--host", "127.0.0.1", "--port", str(self._port)]
        self._process = subprocess.Popen([program, "server", *options], stderr=subprocess.DEVNULL)
        eventually(lambda: is_listening(self._port))

    def close(self):
        self._process.kill()
        self._process.wait()


class HostedClient(MilvusClient):
    """Gives Milvus Lite the habits of a hosted cluster, and notes the writes."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.written = {"insert": [], "upsert": []}
        self.has_memory = True

    def get_collection_stats(self, *_, **__):
        return {"row_count": 0}  # Until it flushes.

    def search(self, collection, data, *, limit, **options):
        if limit > 1024 or len(data) > 10:
            raise MilvusException(message=f"topk [{limit}] or nq [{len(data)}] is invalid")
        return super().search(collection, data, limit=limit, **options)

    def load_collection(self, collection, **options):
        if not self.has_memory:
            raise MilvusException(message="load segment failed, OOM if load")
        super().load_collection(collection, **options)

    def create_index(self, collection, *arguments, **options):
        super().create_index(collection, *arguments, **options)
        self.release_collection(collection)  # Milvus Lite starts with it loaded.

    def insert(self, collection, rows, **options):
        self.written["insert"] += [row["id"] for row in rows]
        return super().insert(collection, rows, **options)

    def upsert(self, collection, rows, **options):
        self.written["upsert"] += [row["id"] for row in rows]
        return super().upsert(collection, rows, **options)

    def count(self, collection):
        return self.query(collection, "id >= 0", ["count(*)"])[0]["count(*)"]
