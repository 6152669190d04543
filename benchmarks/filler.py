"""A made-up site of any size, whose embeddings are clustered as the sample's are.

Each person is a blend of two of the sample's people, so a large gallery is crowded with look-alikes.
Each visit and each crop then adds a deviation that was seen in the sample.
"""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from benchmarks.sample import Sample
from resight.ranking.arrays import unit

CAMERAS = 50
VISITS_EACH, CROPS_EACH = 4, 5
CROPS_A_DAY = 1_000_000 / 30
END = datetime(2026, 1, 1, tzinfo=UTC).timestamp()
BLOCK = 50_000
AHEAD = 2
STEPS = np.array([-7, -1, 1, 7])
"""The cameras that can be walked to from each, on a ring with short cuts."""


@dataclass(frozen=True)
class Block:
    """Crops in order of time."""

    people: np.ndarray
    visits: np.ndarray
    cameras: np.ndarray
    seconds: np.ndarray
    embeddings: dict[str, np.ndarray]
    """Float16, by stream."""


class Site:
    def __init__(self, sample: Sample, size: int, streams: tuple[str, ...] = ("appearance",)) -> None:
        self.size = size
        self.start = END - 86_400 * size / CROPS_A_DAY
        self._parts = {name: _take_apart(sample, sample.embeddings[name]) for name in streams}

    def blocks(self) -> Iterator[Block]:
        """The next few are made on other threads while the caller uses one."""
        firsts = range(0, self.size, BLOCK)
        with ThreadPoolExecutor(AHEAD) as pool:
            coming = deque(pool.submit(self._block, first, 0) for first in firsts[:AHEAD])
            for first in firsts[AHEAD:]:
                coming.append(pool.submit(self._block, first, 0))
                yield coming.popleft().result()
            yield from (block.result() for block in coming)

    def unseen(self, count: int, seed: int) -> Block:
        """Further crops of the gallery's visits, which the gallery does not hold."""
        random = np.random.default_rng(seed)
        firsts = random.permutation(np.arange(0, self.size, BLOCK))[:4]
        blocks = [self._block(int(first), shots_seed=1 + seed) for first in firsts]
        picks = [(block, row) for block in blocks for row in random.integers(len(block.people), size=count)]
        picks = [picks[place] for place in random.permutation(len(picks))[:count]]
        names = ("people", "visits", "cameras", "seconds")
        return Block(
            *(np.array([getattr(block, name)[row] for block, row in picks]) for name in names),
            {name: np.stack([block.embeddings[name][row] for block, row in picks]) for name in self._parts},
        )

    def _block(self, first: int, shots_seed: int) -> Block:
        count = min(BLOCK, self.size - first)
        random = np.random.default_rng(first)
        shape = (-(-count // (VISITS_EACH * CROPS_EACH)), VISITS_EACH)
        routes = random.integers(len(STEPS), size=shape)
        cameras = (random.integers(CAMERAS, size=(shape[0], 1)) + STEPS[routes].cumsum(axis=1)) % CAMERAS
        walks = (30 + 10 * ((cameras + routes) % 9)) * random.lognormal(0, 0.25, shape)
        entries = self.start + (first + count * random.random((shape[0], 1))) * 86_400 / CROPS_A_DAY
        seconds = ((entries + walks.cumsum(axis=1))[..., None] + np.arange(CROPS_EACH)).ravel()[:count]
        order = seconds.argsort()
        visits = order // CROPS_EACH
        people = visits // VISITS_EACH
        shots = np.random.default_rng([first, shots_seed, 1])
        embeddings = {}
        for name, (centres, by_visit, by_crop) in self._parts.items():
            looks = np.random.default_rng([first, 2])
            mean = centres.mean(axis=0)
            one, other = centres[looks.integers(len(centres), size=(2, shape[0]))] - mean
            views = (mean + 0.8 * one + 0.6 * other).repeat(VISITS_EACH, axis=0)
            views += by_visit[looks.integers(len(by_visit), size=len(views))]
            vectors = views[visits] + by_crop[shots.integers(len(by_crop), size=count)]
            embeddings[name] = unit(vectors).astype("<f2")
        return Block(
            first + people, first + visits, cameras.ravel()[visits], seconds[order].round(3), embeddings
        )


def camera_name(camera: int) -> str:
    return f"camera-{camera:02}"


def _take_apart(sample: Sample, embeddings: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each person's mean, each visit's deviation from it, and each crop's from its visit's."""
    people, visits = (
        np.stack([embeddings[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
        for labels in (sample.people, sample.visits)
    )
    owners = sample.people[np.unique(sample.visits, return_index=True)[1]]
    by_visit = _widened(visits - people[owners], np.bincount(owners)[owners])
    return (
        people,
        by_visit,
        _widened(embeddings - visits[sample.visits], np.bincount(sample.visits)[sample.visits]),
    )


def _widened(deviations: np.ndarray, group_sizes: np.ndarray) -> np.ndarray:
    """Deviations from the mean of a few are smaller than those from the true mean, by a known factor."""
    sizes = group_sizes[group_sizes > 1, None]
    return (deviations[group_sizes > 1] * np.sqrt(sizes / (sizes - 1))).astype(np.float32)
