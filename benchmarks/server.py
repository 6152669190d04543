"""`resight serve` as a process of its own, and a client light enough to share its cores."""

import http.client
import json
import os
import secrets
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil

from resight.api.tuning import TRIM_SECONDS


class Server:
    def __init__(
        self, folder: Path, device: str, *options: str, database_url: str | None = None, **variables: str
    ) -> None:
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self._port}"
        admin_key = secrets.token_hex(16)
        self._environment = {
            name: value for name, value in os.environ.items() if not name.startswith("RESIGHT_")
        } | {
            "RESIGHT_DATA_DIR": str(folder),
            "RESIGHT_DATABASE_URL": database_url or "",
            "RESIGHT_PORT": str(self._port),
            "RESIGHT_ADMIN_KEY": admin_key,
            **variables,
        }
        self._connections = threading.local()
        self._key = admin_key
        self.log = folder.with_suffix(".log")
        started = time.perf_counter()
        with self.log.open("w") as log:
            command = [sys.executable, "-m", "resight.cli", "serve", "--device", device, *options]
            self._process = subprocess.Popen(command, env=self._environment, stderr=log)
        self.health = self._wait_until_ready()
        self.ready_seconds = time.perf_counter() - started
        # A made key is looked up in SQL on every request, as users' keys are; the first key is not.
        self._key = self.call(
            "POST", "/keys", {"name": f"benchmark-{secrets.token_hex(4)}", "role": "admin"}
        )["key"]

    def send(
        self, method: str, path: str, body: bytes | None = None, media_type: str = "application/json"
    ) -> bytes:
        """Make a request on this thread's own connection, and raise unless it succeeds."""
        if time.monotonic() - getattr(self._connections, "used", -60) > 30:  # The server closes idle ones.
            self._connections.own = http.client.HTTPConnection("127.0.0.1", self._port)
        connection = self._connections.own
        connection.request(
            method, path, body, {"Authorization": f"Bearer {self._key}", "Content-Type": media_type}
        )
        response = connection.getresponse()
        content = response.read()
        self._connections.used = time.monotonic()
        if response.status != 200:
            raise RuntimeError(f"{method} {path} answered {response.status}: {content[:300]!r}")
        return content

    def call(self, method: str, path: str, body: Any = None) -> Any:
        return json.loads(self.send(method, path, None if body is None else json.dumps(body).encode()))

    def run(self, *arguments: object) -> None:
        """Run a `resight` command on this server's gallery."""
        command = [sys.executable, "-m", "resight.cli", *map(str, arguments)]
        done = subprocess.run(command, env=self._environment, capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(f"resight {arguments[0]} failed: {done.stderr[-500:]}")

    def resident_bytes(self) -> int:
        time.sleep(TRIM_SECONDS)
        return psutil.Process(self._process.pid).memory_info().rss

    def peak_bytes(self) -> int | None:
        """The most that was ever resident, which only Linux records."""
        status = Path(f"/proc/{self._process.pid}/status")
        return 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0]) if status.exists() else None

    def close(self) -> None:
        self._process.terminate()
        self._process.wait()

    def _wait_until_ready(self) -> Any:
        while self._process.poll() is None:
            try:
                return self.call("GET", "/health")
            except ConnectionError:
                time.sleep(0.05)
        raise RuntimeError(f"The server stopped: {self.log.read_text()[-1000:]}")


@contextmanager
def serving(folder: Path, device: str, *options: str, **settings: str | None) -> Iterator[Server]:
    server = Server(folder, device, *options, **settings)
    try:
        yield server
    finally:
        server.close()
