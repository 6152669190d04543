"""Disk space for a SQLite gallery: a reserve that lets erasure work on a full disk, and giving freed space back."""

import logging
import os
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from resight.domain.errors import DiskFull
from resight.domain.settings import MEBIBYTE
from resight.store import sqlite
from resight.store.database import Database

logger = logging.getLogger(__name__)

T = TypeVar("T")

LARGEST_RESERVE = 64 * MEBIBYTE
_SPARE_SHARE = 0.1
"""Of the file. This much free space stays in it, as new crops will soon take it."""
_LARGEST_STEP = 4 * MEBIBYTE
_CHECKPOINT_TRIES = 40
_FOR_CHECKPOINTS = MEBIBYTE // 16
"""Always kept back. A write-ahead log that fills the disk can need a few more pages to be emptied."""


class Room:
    """Does nothing on PostgreSQL, whose disk is that server's own. Safe to share between threads."""

    def __init__(self, database: Database, log: Database) -> None:
        self._database, self._log = database, log
        self._lock = threading.Lock()
        self._space = sqlite.Space(0, 0, True)

    def require(self) -> None:
        """Refuse new crops while there is still room to log searches, place holds and erase."""
        if file := self._database.file:
            free = shutil.disk_usage(file.parent).free
            usable = free + _size(_reserve_of(file)) + self._space.free_bytes
            if free < MEBIBYTE / 8 or usable < 2 * self._wanted(file):
                raise DiskFull("The database's disk is full. Erase crops or free some space, then retry.")

    def insist(self, write: Callable[[], T]) -> T:
        """Run a write that must work on a full disk, and that is safe to repeat."""
        last_try = False
        while True:
            try:
                return write()
            except DiskFull:
                if last_try:
                    raise
            last_try = not self.make_some()

    def make_some(self) -> bool:
        """Free a part of the reserve, and whatever the files can give up. Say whether the reserve had any to spare."""
        if not (file := self._database.file):
            return False
        with self._lock:
            released = release_some(file)
            for database in (self._database, self._log, self._database):
                with suppress(DiskFull):
                    # Each try waits a moment for readers to finish.
                    any(database.scrub() for _ in range(_CHECKPOINT_TRIES))
            with suppress(DiskFull):
                if self._measure().shrinks:
                    self._shrink(file)
            _grow_reserve(file, _FOR_CHECKPOINTS)
        return released

    def tend(self, stopping: threading.Event) -> None:
        """The background job: give free pages back to the disk, and top up the reserve."""
        if not (file := self._database.file):
            return
        before, space, free = self._space, self._measure(), shutil.disk_usage(file.parent).free
        if free < self._wanted(file):
            due = space.free_bytes > 0
        else:
            # While an erasure is under way, shrinking would move pages that it is about to free.
            due = before.free_bytes >= space.free_bytes > max(_SPARE_SHARE * space.used_bytes, MEBIBYTE)
        if due and space.shrinks:
            while self.insist(lambda: self._shrink(file)) and not stopping.is_set():
                pass
        elif due and free > 2.2 * space.used_bytes + MEBIBYTE:
            logger.info("Rewriting %s once, so that it can shrink. Writes wait meanwhile.", file)
            with self._database.between_writes() as connection:
                sqlite.rewrite(connection, file)
        # A reader may have kept the last checkpoint from cutting the file.
        size, space = _size(file), self._measure()
        if size > space.used_bytes + space.free_bytes:
            self._database.scrub()
        self._top_up(file)

    def _shrink(self, file: Path) -> bool:
        """Take one step, which the write-ahead log has room for. Say whether it helped and more is left."""
        step = min(shutil.disk_usage(file.parent).free // 8, _LARGEST_STEP)
        with self._database.between_writes() as connection:
            sqlite.shrink(connection, step)
            done = sqlite.checkpoint(connection)
        return bool(self._measure().free_bytes) and done

    def _measure(self) -> sqlite.Space:
        with self._database.read() as connection:
            self._space = sqlite.measure(connection)
        return self._space

    def _wanted(self, file: Path) -> int:
        return min(
            self._space.used_bytes + MEBIBYTE, LARGEST_RESERVE, shutil.disk_usage(file.parent).total // 8
        )

    def _top_up(self, file: Path) -> None:
        """Take at most half of what is free, so that the reserve never fills the disk."""
        with self._lock:
            had = _size(_reserve_of(file))
            wanted = min(self._wanted(file), (shutil.disk_usage(file.parent).free + had) // 2)
            if wanted > had + had / 16:
                _grow_reserve(file, wanted)


def _grow_reserve(file: Path, size: int) -> None:
    with suppress(OSError):
        (reserve := _reserve_of(file)).touch(mode=0o600)
        with reserve.open("ab") as filling:
            # Zeros would take no room on a file system that compresses.
            filling.write(os.urandom(max(size - filling.tell(), 0)))


def release_some(file: Path) -> bool:
    """Free a part of the reserve, as whatever filled the disk may take it. Say whether more may help."""
    if size := _size(reserve := _reserve_of(file)):
        os.truncate(reserve, max(size - max(size // 4, MEBIBYTE // 2), 0))
    return size > _FOR_CHECKPOINTS


def _reserve_of(file: Path) -> Path:
    return file.with_name(f"{file.name}.reserve")


def _size(file: Path) -> int:
    try:
        return file.stat().st_size
    except FileNotFoundError:
        return 0
