"""Write the manifests of the adaptation trials in docs/new-site.md. Those to adapt on hold no labels or tracks."""

import argparse
import csv
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from benchmarks.sites import recordings
from benchmarks.sites.recordings import Recording
from benchmarks.sites.scenarios import VARIANTS
from resight.evaluation.layouts import load_dataset


def write(path: Path, header: str, rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(","), *rows])


def write_unlabelled(path: Path, recording: Recording) -> None:
    shots = recording.probes + recording.gallery
    write(
        path,
        "image,camera_id,timestamp",
        zip(shots.paths, shots.cameras, shots.seconds.round(3), strict=True),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder that the suite of sites reads")
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    data, out = arguments.data.resolve(), arguments.out
    out.mkdir(parents=True, exist_ok=True)

    write_unlabelled(out / "market.csv", recordings.market_training(data))
    write_unlabelled(
        out / "even.csv", VARIANTS["walks"](recordings.cuhk03(data, 0), np.random.default_rng(0))
    )
    dataset = load_dataset(data / "CUHK03")
    write(
        out / "odd.csv",
        "image,camera_id,person_id,split",
        [
            (crop.path, crop.camera, crop.person, split)
            for split, crops in (("query", dataset.query), ("gallery", dataset.gallery))
            for crop in crops
            if crop.person % 2
        ],
    )


if __name__ == "__main__":
    main()
