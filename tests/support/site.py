"""A made-up site as embeddings: people who walk along a row of cameras, a minute apart."""

from dataclasses import dataclass, replace

import numpy as np
from tests.support.crops import START

from resight.client import NewCrop, Probe
from resight.domain.columns import Crops
from resight.ranking.arrays import unit

DIMENSION = 48
MODEL = f"external-{DIMENSION}"
WALK_SECONDS = 60


def look(person):
    return unit(np.random.default_rng([1, person]).normal(size=DIMENSION))


def view(person, shot=0, noise=0.45):
    """One crop of a person. Two of them have a cosine of about 1 / (1 + noise ** 2)."""
    return unit(look(person) + noise * unit(np.random.default_rng([2, person, shot]).normal(size=DIMENSION)))


@dataclass(frozen=True)
class Footage:
    crops: Crops
    people: np.ndarray


def footage(people=120, cameras=4, hours=4, shots=2, stops=3, seed=0):
    """Cameras are numbered from 1, and everybody walks upwards past `stops` of them."""
    random, rows = np.random.default_rng(seed), []
    for person in range(people):
        first, seconds = random.integers(1, cameras - stops + 2), START + random.uniform(0, hours * 3600)
        for camera in range(first, first + stops):
            rows += [(person, camera, round(seconds + shot, 3)) for shot in range(shots)]
            seconds += WALK_SECONDS * random.uniform(0.85, 1.15)
    who, where, when = map(np.array, zip(*rows, strict=True))
    vectors = np.array([view(person, shot) for shot, person in enumerate(who)], np.float32)
    ids = np.arange(1, len(rows) + 1)
    return Footage(
        Crops(ids, vectors, where.astype(np.int32), when, np.zeros_like(ids), np.zeros(len(ids), np.int8)),
        who,
    )


def with_casts(recorded):
    """Each camera adds a direction of its own, which outweighs a person's look."""
    casts = np.float32([look(5000 + camera) for camera in recorded.crops.cameras])
    return replace(
        recorded, crops=replace(recorded.crops, vectors=unit(recorded.crops.vectors + 1.3 * casts))
    )


def crops_of(*rows):
    """Rows of vector, camera, seconds and, if there is one, track."""
    vectors, cameras, seconds, tracks = zip(*((*row, 0)[:4] for row in rows), strict=True)
    columns = (
        np.array(cameras, np.int32),
        np.array(seconds, float),
        np.array(tracks),
        np.zeros(len(rows), np.int8),
    )
    return Crops(10_000 + np.arange(len(rows)), np.array(vectors, np.float32), *columns)


def sighting(vector, camera, seconds, **fields):
    """`seconds` counts from the start of the footage."""
    return NewCrop(embedding=vector.tolist(), camera_id=camera, timestamp=START + seconds, **fields)


def probe(vector, camera=None, seconds=None, **fields):
    timestamp = None if seconds is None else START + seconds
    return Probe(embedding=vector.tolist(), camera_id=camera, timestamp=timestamp, **fields)


def store(client, *crops):
    batches = (crops[start : start + 1000] for start in range(0, len(crops), 1000))
    return [added.id for batch in batches for added in client.add(batch, model=MODEL)]


def store_footage(client, recorded=None):
    crops = (recorded or footage()).crops
    rows = zip(crops.vectors, crops.cameras.tolist(), (crops.seconds - START).tolist(), strict=True)
    return store(client, *(sighting(*row) for row in rows))


def labels(origin, destination, seconds, people=30):
    return [
        {"person_id": person, "camera_id": camera, "timestamp": START + 500 * person + gap}
        for person in range(people)
        for camera, gap in ((origin, 0), (destination, seconds + person % 5 - 2))
    ]


def ids_of(reply):
    return [match.crop_id for match in reply.matches]
