"""A Milvus Lite server of the tests' own, on loopback."""

import socket
import subprocess
import sys
from pathlib import Path

from tests.support.crops import eventually
from tests.support.postgres import free_port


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
        eventually(self._is_listening)

    def close(self):
        self._process.kill()
        self._process.wait()

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0
