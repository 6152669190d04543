"""Labelled crops and their embeddings: the pictures that are sent, and what the filler is modelled on."""

from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path

import numpy as np

from resight.demo.figures import figure, jpeg
from resight.embedding.bundle import Bundle
from resight.embedding.images import decode
from resight.embedding.network import Network
from resight.embedding.regions import region_pixels
from resight.evaluation.layouts import load_dataset

PEOPLE, CAMERAS_EACH, SHOTS_EACH = 750, 2, 3
PICTURES = 1500


@dataclass(frozen=True)
class Sample:
    pictures: list[bytes]
    people: np.ndarray
    visits: np.ndarray
    """Numbers one person's crops in one camera."""
    embeddings: dict[str, np.ndarray]
    """By stream."""


def load_sample(bundle: Bundle, dataset: Path | None, folder: Path) -> Sample:
    """Take crops from a data set's gallery split, or draw them. The result is kept in `folder`."""
    file = folder / f"sample-{bundle.id}-{'real' if dataset else 'drawn'}.npz"
    if not file.exists():
        people, cameras, pictures = zip(*(_read(dataset) if dataset else _draw()), strict=True)
        sent = pictures[:: -(-len(pictures) // PICTURES)]
        np.savez(
            file,
            people=np.unique(people, return_inverse=True)[1],
            visits=np.unique([f"{p} {c}" for p, c in zip(people, cameras, strict=True)], return_inverse=True)[
                1
            ],
            pictures=np.frombuffer(b"".join(sent), np.uint8),
            ends=np.cumsum([len(picture) for picture in sent]),
            **{name: _embed(bundle, name, pictures) for name in bundle.graphs},
        )
    with np.load(file) as saved:
        return Sample(
            [part.tobytes() for part in np.split(saved["pictures"], saved["ends"][:-1])],
            saved["people"],
            saved["visits"],
            {name: saved[name].astype(np.float32) for name in bundle.graphs},
        )


def _draw() -> list[tuple[int, str, bytes]]:
    places = np.ndindex(PEOPLE, CAMERAS_EACH, SHOTS_EACH)
    return [(p, str(c), jpeg(figure(p, camera=(p + c) % 6, shot=shot))) for p, c, shot in places]


def _read(dataset: Path) -> list[tuple[int, str, bytes]]:
    labelled = sorted(
        (s for s in load_dataset(dataset).gallery if s.person > 0), key=lambda s: (s.person, s.camera)
    )
    return [
        (crop.person, crop.camera, crop.path.read_bytes())
        for _, person in islice(groupby(labelled, lambda s: s.person), PEOPLE)
        for _, visit in islice(groupby(person, lambda s: s.camera), CAMERAS_EACH)
        for crop in islice(visit, SHOTS_EACH)
    ]


def _embed(bundle: Bundle, name: str, pictures: tuple[bytes, ...]) -> np.ndarray:
    stream = bundle.manifest.streams[name]
    network = Network(stream, bundle.graphs[name])
    pixels = (region_pixels(decode(data), stream.region, stream.height, stream.width) for data in pictures)
    return np.concatenate([network.embed(one[None]) for one in pixels]).astype(np.float16)
