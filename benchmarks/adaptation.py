"""Split CUHK03 into the two manifests of the adaptation trial in docs/training.md."""

import argparse
import csv
from collections.abc import Iterable
from pathlib import Path

from resight.evaluation.layouts import load_dataset

# CUHK03 has no times, so every crop gets this one and time gives no help.
TIMESTAMP = "2014-01-01T00:00:00Z"


def write(path: Path, header: str, rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(","), *rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cuhk03", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    dataset = load_dataset(arguments.cuhk03.resolve())
    arguments.out.mkdir(parents=True, exist_ok=True)

    even = [crop for crop in dataset.query + dataset.gallery + dataset.spare if crop.person % 2 == 0]
    for name, tracked in (("even.csv", True), ("even-untracked.csv", False)):
        # A track is one person in one camera. Track ids say nothing across cameras.
        rows = [(crop.path, crop.camera, TIMESTAMP, crop.person if tracked else "") for crop in even]
        write(arguments.out / name, "image,camera_id,timestamp,track_id", rows)
    write(
        arguments.out / "odd.csv",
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
