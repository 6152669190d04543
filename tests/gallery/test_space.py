"""SQLite's space goes back to the disk, and erasure works when there is none."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from tests.support.crops import crop, eventually
from tests.support.traces import folder_bytes, holds_any_of, noise


def rewrite(file, *pragmas):
    with closing(sqlite3.connect(file)) as database:
        database.executescript(
            "".join(f"PRAGMA {pragma};" for pragma in ("journal_mode=DELETE", *pragmas)) + "VACUUM"
        )


@pytest.mark.parametrize("made_by", ["this release", "0.1.0"])
def test_the_file_shrinks_after_a_large_erasure(serving, tmp_path, made_by):
    file = tmp_path / "data" / "gallery.db"
    with serving(database_url=None) as client:
        client.add([crop(n, "dock" if n % 20 else "lobby", image=noise(n, 60)) for n in range(400)])
    if made_by == "0.1.0":
        rewrite(file, "auto_vacuum=NONE")
    full = file.stat().st_size

    with serving(database_url=None) as client:
        client.erase(cameras=["dock"])

        eventually(lambda: file.stat().st_size < full / 5)
        kept = list(client.crops())
        assert [client.image(found.id) for found in kept] == [noise(n, 60) for n in range(0, 400, 20)]
        client.delete(kept[1].id)
        assert not holds_any_of(folder_bytes(file.parent), noise(20, 60))


def test_a_file_with_other_pages_than_the_padding_assumes_is_rewritten(serving, tmp_path):
    file = tmp_path / "data" / "gallery.db"
    with serving(database_url=None) as client:
        [added] = client.add([crop(1, image=noise(1))])
    rewrite(file, "page_size=16384")

    with serving(database_url=None) as client:
        assert client.image(added.id) == noise(1)

    with closing(sqlite3.connect(file)) as database:
        assert database.execute("PRAGMA page_size").fetchone() == (4096,)


def test_on_a_disk_that_is_really_full(tmp_path):
    """Runs `on_a_small_disk.py` where it can mount a file system of its own."""
    mounted = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        'mount -t tmpfs -o size=24m small "$SMALL_DISK" && exec "$@"',
        "sh",
    ]
    environment = {**os.environ, "SMALL_DISK": str(tmp_path)}
    if sys.platform != "linux" or subprocess.run([*mounted, "true"], env=environment).returncode:
        pytest.skip("Needs Linux's user namespaces")
    tests = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--tb=short",
        Path(__file__).with_name("on_a_small_disk.py"),
    ]

    done = subprocess.run([*mounted, *tests], env=environment, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout
