"""Processes that decode batches of crops, for machines that embed faster than one interpreter can decode.

A process pool would return the pixels through a pipe, 64 kB for each turn at the GIL. Here they come in one read.
"""

import logging
import pickle
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import accumulate, pairwise
from queue import LifoQueue
from typing import Any

import numpy as np

from resight.domain.errors import InvalidInput
from resight.embedding.bundle import Stream, StreamName
from resight.embedding.cutting import Cutout, Cutter

logger = logging.getLogger(__name__)

# The server decodes larger pictures itself, where they take turns.
LARGE_PIXELS = 2_000_000

Order = tuple[bytes, Mapping[StreamName, Stream]]


class Decoders:
    """Safe to share between threads. Each process starts when it is first needed."""

    def __init__(self, count: int, max_pixels: int) -> None:
        self._count = count
        self._max_pixels = min(max_pixels, LARGE_PIXELS)
        self._idle: LifoQueue[_Decoder | None] = LifoQueue()
        for _ in range(count):
            self._idle.put(None)

    def cut(self, orders: Sequence[Order]) -> list[Cutout | None]:
        """None leaves a picture to the caller: it is bad or large, or its process died."""
        decoder = self._idle.get()
        try:
            decoder = decoder or _Decoder()
            _send(decoder.channel, (self._max_pixels, orders))
            cutouts: list[Cutout | None] = _receive(decoder.channel)
            return cutouts
        except OSError as error:
            logger.warning("A decoding process failed, and another will start: %s", error)
            if decoder:
                decoder.close()
            decoder = None
            return [None] * len(orders)
        finally:
            self._idle.put(decoder)

    def close(self) -> None:
        for decoder in [self._idle.get() for _ in range(self._count)]:
            if decoder:
                decoder.close()
            self._idle.put(None)


class _Decoder:
    def __init__(self) -> None:
        self.channel, theirs = socket.socketpair()
        with theirs:
            # In a session of its own, Ctrl-C does not stop it before the server has drained.
            command = [sys.executable, "-P", "-m", __name__]
            self._process = subprocess.Popen(command, stdin=theirs.fileno(), start_new_session=True)

    def close(self) -> None:
        self.channel.close()
        self._process.wait()


def _send(channel: socket.socket, message: object) -> None:
    """Send the count of parts, their sizes, the pickle, and the memory of its arrays."""
    arrays: list[pickle.PickleBuffer] = []
    parts = [memoryview(pickle.dumps(message, 5, buffer_callback=arrays.append)), *(a.raw() for a in arrays)]
    header = np.array([len(parts), *map(len, parts)], np.int64)
    channel.sendall(b"".join([header.data, *parts]))


def _receive(channel: socket.socket) -> Any:
    sizes = _read(channel, 8 * _read(channel, 8).cast("q")[0]).cast("q")
    data = _read(channel, sum(sizes))
    head, *arrays = (data[start:stop] for start, stop in pairwise(accumulate(sizes, initial=0)))
    return pickle.loads(head, buffers=arrays)


def _read(channel: socket.socket, size: int) -> memoryview:
    data = rest = np.empty(size, np.uint8).data
    while rest:
        if not (count := channel.recv_into(rest, 0, socket.MSG_WAITALL)):
            raise ConnectionError("the other end has gone")
        rest = rest[count:]
    return data


def _cut_or_none(cutter: Cutter, order: Order) -> Cutout | None:
    with suppress(InvalidInput):
        return cutter.cut(*order)
    return None


def _serve() -> None:
    with socket.socket(fileno=0) as channel, suppress(ConnectionError):
        while True:
            max_pixels, orders = _receive(channel)
            cutter = Cutter(max_pixels, small_only=True)
            _send(channel, [_cut_or_none(cutter, order) for order in orders])


if __name__ == "__main__":
    _serve()
