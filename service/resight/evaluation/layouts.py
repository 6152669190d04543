"""Labelled data sets, recognised from how their folders are laid out."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Literal

from resight.domain.errors import InvalidInput
from resight.sources.manifest import read_manifest

Layout = Literal["market1501", "cuhk03", "prcc", "ltcc", "vc-clothes", "manifest"]

# Market-1501 gives frame numbers but no date, so its recording is placed at an arbitrary one.
MARKET_START_SECONDS = datetime(2015, 1, 1, tzinfo=UTC).timestamp()
_MARKET_FRAMES_PER_SECOND = 25
_MARKET_SEQUENCE_FRAMES = {
    "1": (72681, 74546, 74881, 74661, 74891),
    "2": (163691, 164677),
    "3": (161708, 161769),
    "4": (72107, 72373, 74810, 74541, 74910),
    "5": (161095, 161724),
    "6": (87551, 131268, 95817),
}
_SUFFIXES = {".jpg", ".jpeg", ".png"}


@dataclass(frozen=True, slots=True)
class Sample:
    """One labelled crop. `seconds` is Unix time; `outfit` only means something within one person."""

    path: Path
    person: int
    camera: str
    seconds: float | None = None
    outfit: str | None = None
    track: str | None = None


Samples = tuple[Sample, ...]


@dataclass(frozen=True, slots=True)
class Dataset:
    layout: Layout
    train: Samples
    query: Samples
    gallery: Samples
    spare: Samples = ()
    """Crops that belong to no split: PRCC's validation crops, and CUHK03's slots 01 to 04."""


def load_dataset(path: Path, zone: tzinfo | None = None) -> Dataset:
    """Read a benchmark's folder, the folder around it, or a labelled CSV manifest."""
    if path.is_file():
        return _manifest(path, zone)
    if not path.is_dir():
        raise InvalidInput(f"There is no file or folder at {path}.")
    found = [
        (folder, read)
        for folder in (path, *sorted(path.glob("*/")))
        for marks, read in _LAYOUTS.items()
        if all((folder / mark).is_dir() for mark in marks)
    ]
    if not found:
        raise InvalidInput(
            f"{path} is not laid out as Market-1501, CUHK03, PRCC, LTCC or VC-Clothes. "
            "For your own crops, give the path of a CSV manifest."
        )
    folder, read = found[0]
    if folder != path and len(found) > 1:
        raise InvalidInput(f"{path} holds several data sets. Give one of them, such as {folder}.")
    return read(folder)


def _named(folder: Path, pattern: str) -> Iterator[tuple[Path, tuple[str, ...]]]:
    """Yield each image under a folder with the fields of its relative path. A stray name is an error."""
    for path in sorted(folder.rglob("[!.]*"), key=str):
        if path.suffix.lower() in _SUFFIXES:
            match = re.match(pattern, "/".join(path.parts[len(folder.parts) :]))
            if match is None:
                raise InvalidInput(f"{path} is not named as this data set's images are ({pattern}).")
            yield path, match.groups()


def _market(root: Path) -> Dataset:
    def split(name: str) -> Samples:
        # Person -1 marks detections that count as neither right nor wrong. Person 0 marks distractors.
        return tuple(
            Sample(path, int(person), camera, _market_seconds(camera, int(sequence), int(frame)))
            for path, (person, camera, sequence, frame) in _named(root / name, r"(-?\d+)_c([1-6])s(\d)_(\d+)")
            if person != "-1"
        )

    return Dataset("market1501", split("bounding_box_train"), split("query"), split("bounding_box_test"))


def _market_seconds(camera: str, sequence: int, frame: int) -> float:
    earlier = sum(_MARKET_SEQUENCE_FRAMES[camera][: sequence - 1])
    return MARKET_START_SECONDS + (earlier + frame) / _MARKET_FRAMES_PER_SECOND


def _cuhk03(root: Path) -> Dataset:
    """The partial copy, which is not the published split. Ids restart in `val`, so it is left out."""
    crops = [
        (int(slot), Sample(path, int(person), "1" if int(slot) < 5 else "2"))
        for path, (person, slot) in _named(root / "train", r"(\d+)_(\d\d)\.")
    ]

    def slots(first: int, last: int) -> Samples:
        return tuple(sample for slot, sample in crops if first <= slot <= last)

    return Dataset("cuhk03", (), slots(0, 0), slots(5, 9), slots(1, 4))


def _prcc(root: Path) -> Dataset:
    def sample(path: Path, person: str, camera: str) -> Sample:
        return Sample(path, int(person), camera, outfit="second" if camera == "C" else "first")

    def split(name: str) -> Samples:
        return tuple(sample(path, *fields) for path, fields in _named(root / name, r"(\d+)/([ABC])_"))

    test = [
        sample(path, person, camera) for path, (camera, person) in _named(root / "test", r"([ABC])/(\d+)/")
    ]
    query, gallery = (tuple(crop for crop in test if crop.camera in cameras) for cameras in ("BC", "A"))
    return Dataset("prcc", split("train"), query, gallery, split("val"))


def _ltcc(root: Path) -> Dataset:
    def split(name: str) -> Samples:
        return tuple(
            Sample(path, int(person), camera, outfit=outfit)
            for path, (person, outfit, camera) in _named(root / name, r"(\d+)_(\d+)_c(\d+)_")
        )

    return Dataset("ltcc", split("train"), split("query"), split("test"))


def _vc_clothes(root: Path) -> Dataset:
    def split(name: str) -> Samples:
        return tuple(
            Sample(path, int(person), str(int(camera)), outfit=outfit)
            for path, (person, camera, outfit) in _named(root / name, r"(\d+)[-_](\d+)[-_](\d+)[-_]")
        )

    return Dataset("vc-clothes", split("train"), split("query"), split("gallery"))


def _manifest(path: Path, zone: tzinfo | None) -> Dataset:
    """Rows with no `split` are for training. People are numbered in order of first appearance."""
    splits: dict[str, list[Sample]] = {"train": [], "query": [], "gallery": []}
    people: dict[str | None, int] = {}
    for row in read_manifest(path, zone, ("image", "camera_id", "person_id")).complete():
        split = (row.split or "train").lower()
        if split not in splits:
            raise InvalidInput(f"{path}, row {row.number}: split is {row.split!r}. Use {', '.join(splits)}.")
        person = people.setdefault(row.person_id, len(people) + 1)
        seconds = row.timestamp.timestamp() if row.timestamp else None
        splits[split].append(Sample(row.image, person, row.camera_id, seconds, row.outfit, row.track_id))
    return Dataset("manifest", *map(tuple, splits.values()))


_LAYOUTS: dict[tuple[str, ...], Callable[[Path], Dataset]] = {
    ("bounding_box_test", "query"): _market,
    ("rgb/test/A", "rgb/test/C"): lambda root: _prcc(root / "rgb"),
    ("test/A", "test/C"): _prcc,
    ("query", "test"): _ltcc,
    ("query", "gallery"): _vc_clothes,
    ("detected/train",): lambda root: _cuhk03(root / "detected"),
    ("../detected/train", "train", "val"): _cuhk03,
}
