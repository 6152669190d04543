"""The commands, each timed from outside, Python's own start included."""

import csv
import tempfile
import time
from pathlib import Path

from benchmarks.baselines import BareNetwork
from benchmarks.filler import CAMERAS, END, camera_name
from benchmarks.report import seconds_of, show
from benchmarks.sample import Sample
from benchmarks.server import Server

IMPORTED = 3000


def measure_commands(server: Server, sample: Sample, osnet: BareNetwork) -> None:
    with tempfile.TemporaryDirectory() as name:
        manifest = _write_manifest(Path(name), sample)
        rate = IMPORTED / seconds_of(lambda: server.run("import", manifest))
        show(f"resight import, {IMPORTED:,} crops", rate, "crops/s", f"{rate / osnet.rate(2):.2f} x OSNet")
        show(
            "resight import, the same again",
            IMPORTED / seconds_of(lambda: server.run("import", manifest)),
            "crops/s",
        )
        query = ("query", Path(name) / "0.jpg", "--camera", camera_name(0), "--time", END)
        show("resight query", seconds_of(lambda: server.run(*query)), "s")
        show("resight keys list", seconds_of(lambda: server.run("keys", "list")), "s")


def measure_backup(server: Server) -> None:
    """Stops the server, as a restore must."""
    with tempfile.TemporaryDirectory(dir=server.folder.parent) as name:
        file = Path(name) / "backup.db"
        show("resight backup, while serving", seconds_of(lambda: server.run("backup", file)), "s")
        server.close()
        show("resight restore", seconds_of(lambda: server.run("restore", file, "--replace")), "s")


def measure_reindex(server: Server, sample: Sample, model: str, osnet: BareNetwork) -> None:
    """On a gallery of its own, because the filler has no images to embed again."""
    with tempfile.TemporaryDirectory() as name:
        server.run("import", _write_manifest(Path(name), sample))
    rate = IMPORTED / seconds_of(lambda: server.run("reindex", "--model", model))
    show(f"resight reindex, {IMPORTED:,} crops", rate, "crops/s", f"{rate / osnet.rate(2):.2f} x OSNet")


def _write_manifest(folder: Path, sample: Sample) -> Path:
    for number, picture in enumerate(sample.pictures):
        (folder / f"{number}.jpg").write_bytes(picture)
    start = time.time() - 7200
    rows = [(f"{n % len(sample.pictures)}.jpg", camera_name(n % CAMERAS), start + n) for n in range(IMPORTED)]
    with (folder / "crops.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("image", "camera_id", "timestamp"), *rows])
    return folder / "crops.csv"
