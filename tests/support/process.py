"""A server in a process of its own, which a test can kill, starve or measure."""

import logging
import multiprocessing
import threading
from pathlib import Path

from resight.api.server import serve_in_background
from resight.client import Client

# Forking from a process that has done the imports makes a start take a fraction of a second.
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["resight.api.server", "resight.client", "psycopg", "tests.support.process"])


def _serve(settings, pipe):
    logging.disable()
    with serve_in_background(settings) as server:
        pipe.send((server.url, server.admin_key))
        threading.Event().wait()


class ServerProcess:
    def __init__(self, settings):
        ours, theirs = _CONTEXT.Pipe()
        self.process = _CONTEXT.Process(target=_serve, args=(settings, theirs))
        self.process.start()
        theirs.close()
        self.client = Client(*ours.recv())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self.client.close()

    def kill(self):
        self.process.kill()
        self.process.join()

    def peak_megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) // 1024
