"""The public data sets as labelled crops, divided into people to tune on and people to report."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Self

import numpy as np

from benchmarks.sites.pictures import PLAIN
from resight.evaluation.layouts import Samples, load_dataset

NOBODY = 0
"""The person of a crop that is nobody's match."""


@dataclass(frozen=True)
class Shots:
    """Labelled crops as columns."""

    paths: np.ndarray
    alterations: np.ndarray
    people: np.ndarray
    cameras: np.ndarray
    seconds: np.ndarray
    """Unix time. In a data set with no times, the moment within the person's pass."""
    tracks: np.ndarray
    """Zero where the pipeline would send none."""

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, rows) -> Self:
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))

    def __add__(self, other: Self) -> Self:
        names = [column.name for column in fields(self)]
        return type(self)(*(np.concatenate([getattr(self, name), getattr(other, name)]) for name in names))

    def altered(self, alteration: str, where: np.ndarray | bool = True) -> Self:
        return replace(self, alterations=np.where(where, alteration, self.alterations))

    @classmethod
    def of(cls, rows: list[tuple[Path, int, int, float]]) -> Self:
        paths, people, cameras, seconds = map(np.array, zip(*rows, strict=True))
        return cls(paths, np.full(len(rows), PLAIN), people, cameras, seconds * 1.0, np.zeros_like(people))


@dataclass(frozen=True)
class Recording:
    probes: Shots
    gallery: Shots


def _labelled(samples: Samples) -> Shots:
    return Shots.of([(s.path, s.person, int(s.camera), s.seconds) for s in samples])


def first_of_each_pass(shots: Shots) -> np.ndarray:
    first = np.zeros(len(shots), bool)
    first[np.unique(np.column_stack([shots.people, shots.cameras]), axis=0, return_index=True)[1]] = True
    return first


def market(data: Path) -> Recording:
    dataset = load_dataset(data / "Market-1501")
    return Recording(_labelled(dataset.query), _labelled(dataset.gallery))


def market_training(data: Path) -> Recording:
    shots = _labelled(load_dataset(data / "Market-1501").train)
    first = first_of_each_pass(shots)
    return Recording(shots[first], shots[~first])


def one_pass_each(recording: Recording) -> Recording:
    """Keep three cameras, and in each only what follows a person's probe closely, ready for made-up times."""
    probes = recording.probes[recording.probes.cameras <= 3]
    starts = np.full((recording.probes.people.max() + 1, recording.gallery.cameras.max() + 1), np.inf)
    starts[probes.people, probes.cameras] = probes.seconds

    def cut(shots: Shots) -> Shots:
        shots = replace(shots, seconds=shots.seconds - starts[shots.people, shots.cameras])
        return shots[np.abs(shots.seconds) < 20]

    return Recording(cut(probes), cut(recording.gallery))


def cuhk03(data: Path, parity: int) -> Recording:
    """The first crop of each pass asks, and the other four are in the gallery."""
    rows = [
        (path, int(path.stem[:4]) + 1, 1 + int(path.stem[-1]) // 5, int(path.stem[-1]) % 5)
        for path in sorted((data / "CUHK03/detected/train").glob("*.jpg"))
        if int(path.stem[:4]) % 2 == parity
    ]
    shots = Shots.of(rows)
    asks = shots.seconds == 0
    return Recording(shots[asks], shots[~asks])


def ward_tracks(data: Path) -> Shots:
    """Every frame, at five a second."""
    paths = sorted((data / "WARD").glob("*.png"))
    return Shots.of([(p, int(p.stem[:4]), int(p.stem[4:8]), (int(p.stem[8:]) - 1) / 5) for p in paths])


def ward(data: Path) -> Recording:
    """Every fourth frame is in the gallery, and every eighth, from between those, asks."""
    shots = ward_tracks(data)
    frames = np.rint(5 * shots.seconds)
    return Recording(shots[frames % 8 == 2], shots[frames % 4 == 0])


def pku(data: Path) -> Recording:
    """Two of the eight views of each pass ask."""
    folders = [*(data / "PKU-Reid/train").glob("*/"), *(data / "PKU-Reid/val/all_imgs").glob("*/")]
    paths = sorted(path for folder in folders for path in folder.glob("*.png"))
    shots = Shots.of([(p, int(p.parent.name), int(p.stem[:2]), int(p.stem[3:])) for p in paths])
    asks = shots.seconds % 4 == 2
    return Recording(shots[asks], shots[~asks])
