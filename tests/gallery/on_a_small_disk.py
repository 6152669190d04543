"""Run by `test_space.py`, with SMALL_DISK naming a file system of a few megabytes."""

import itertools
import os
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from tests.support.clock import a_minute_passes
from tests.support.crops import crop, eventually
from tests.support.traces import noise

from resight.client import Probe
from resight.domain.errors import DiskFull
from resight.gallery.backup import back_up


@pytest.fixture
def disk():
    yield (folder := Path(os.environ["SMALL_DISK"]))
    shutil.rmtree(folder, ignore_errors=True)


def add_large(client, first):
    return client.add([crop(n, image=noise(n, 100)) for n in range(first, first + 10)])


def fill(disk):
    with suppress(OSError), (disk / "other").open("ab", buffering=0) as other:
        while True:
            other.write(bytes(4096))


def health(client):
    return client.http.get("/health").status_code


def test_ingest_stops_while_there_is_room_to_search_hold_and_erase(disk, start):
    client, ids = start(data_dir=disk / "data"), []

    with pytest.raises(DiskFull):
        for first in itertools.count(0, 10):
            ids += [added.id for added in add_large(client, first)]

    assert health(client) == 507
    assert client.query(Probe(image=noise(1, 100))).matches
    client.hold(crop_ids=ids[:1])
    assert client.erase(cameras=["lobby"]).held == 1
    eventually(lambda: health(client) == 200 and shutil.disk_usage(disk).free > 18 * 2**20)
    assert add_large(client, 3000)


@pytest.mark.parametrize("restarted", [False, True])
@pytest.mark.parametrize("way", ["erasure", "retention"])
def test_crops_go_from_a_disk_that_something_else_filled(disk, clock, serving, way, restarted):
    def make_room(client):
        if way == "erasure":
            assert client.erase(cameras=["lobby"]).erased == 300
        else:
            clock.wait(days=2)
            a_minute_passes(client)
        eventually(lambda: health(client) == 200 and shutil.disk_usage(disk).free > 5 * 2**20)
        assert client.page().total == 0
        assert add_large(client, 300)

    with serving(data_dir=disk / "data", retention_days=1) as client:
        for first in range(0, 300, 10):
            add_large(client, first)
        eventually(lambda: sum(file.stat().st_size for file in disk.rglob("*.reserve")) > 2.8 * 2**20)
        client.server.resight.context.database.scrub()
        fill(disk)
        assert health(client) == 507
        if not restarted:
            return make_room(client)
    fill(disk)
    with serving(data_dir=disk / "data", retention_days=1) as client:
        make_room(client)


def test_holds_and_backups_work_while_something_keeps_the_disk_full(disk, start, make_settings, tmp_path):
    client = start(data_dir=disk / "data")
    ids = [added.id for first in range(0, 100, 10) for added in add_large(client, first)]
    eventually(lambda: sum(file.stat().st_size for file in disk.rglob("*.reserve")) > 2.8 * 2**20)

    for crop_id in ids[:3]:
        client.server.resight.context.database.scrub()
        fill(disk)
        client.hold(crop_ids=[crop_id])

    fill(disk)
    assert back_up(make_settings(data_dir=disk / "data"), tmp_path / "backup.db") == 100


def test_a_gallery_that_never_had_a_reserve_is_erased_with_little_room(disk, serving):
    with serving(data_dir=disk / "data") as client:
        client.add([crop(n) for n in range(1000)])
    (disk / "data" / "gallery.db.reserve").unlink(missing_ok=True)
    fill(disk)
    os.truncate(disk / "other", (disk / "other").stat().st_size - 700_000)

    with serving(data_dir=disk / "data") as client:
        assert client.erase(cameras=["lobby"]).erased == 1000
