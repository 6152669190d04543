"""A real PostgreSQL server of the tests' own, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Postgres:
    def __init__(self):
        assert shutil.which("pg_ctl"), "These tests need PostgreSQL's pg_ctl on PATH"
        self._folder = Path(tempfile.mkdtemp(prefix="resight-postgres-"))
        self._port = free_port()
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)
        self._control("init", "-o", "--username=resight --auth=trust --encoding=UTF8 --no-locale --no-sync")
        self.start()

    def start(self):
        options = f"-h 127.0.0.1 -p {self._port} -k {self._folder}"
        self._control("start", "-l", str(self._folder / "log"), "-o", options)

    def stop(self):
        self._control("stop", "-m", "immediate")

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def close(self):
        self.stop()
        shutil.rmtree(self._folder)

    def _url(self, name):
        return f"postgresql://resight@127.0.0.1:{self._port}/{name}"

    def _control(self, *arguments):
        command = ["pg_ctl", "-s", "-D", str(self._folder / "data"), *arguments]
        subprocess.run(command, check=True, user=self._user, cwd=self._folder)
