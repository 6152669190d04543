"""The index contract in plain NumPy, and crops to try it on."""

import numpy as np

from resight.domain.columns import Crops

START = 1_798_000_000.0


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def crowd(count, dimension=64, *, first_id=1, seed=0):
    """Crops of 300 people on 8 cameras, a second apart, with one in twenty arriving late."""
    people = np.random.default_rng(dimension).standard_normal((300, dimension))
    random = np.random.default_rng(seed)
    vectors = unit(
        people[random.integers(300, size=count)] + 0.7 * random.standard_normal((count, dimension))
    )
    ids = np.arange(first_id, first_id + count)
    late = (random.random(count) < 0.05) * random.integers(5000, size=count)
    cameras = random.integers(1, 9, count, dtype=np.int32)
    return Crops(
        ids, vectors.astype(np.float16), cameras, START + ids - late, ids * 7, (ids % 4).astype(np.int8)
    )


def allowed(crops, where):
    keep = ~np.isin(crops.cameras, list(where.exclude_cameras))
    if where.cameras is not None:
        keep &= np.isin(crops.cameras, list(where.cameras))
    if where.since is not None:
        keep &= crops.seconds >= where.since
    if where.until is not None:
        keep &= crops.seconds <= where.until
    if where.windows is not None:
        within = np.zeros(len(crops), bool)
        for w in where.windows:
            within |= (crops.cameras == w.camera) & (crops.seconds >= w.since) & (crops.seconds <= w.until)
        keep &= within
    for s in where.skipped:
        inside = (crops.cameras == s.camera) & (crops.seconds >= s.since) & (crops.seconds <= s.until)
        keep &= ~inside | ((crops.tracks != s.track) & (s.track != 0))
    return crops[keep]


def nearest_ids(crops, queries, limit, where):
    crops = allowed(crops, where)
    scores = queries @ crops.vectors.astype(np.float32).T
    return set(crops.ids[np.argsort(-scores, axis=1)[:, :limit]].ravel().tolist())
