"""Are a tracker's passes one visit each, when people linger, tracks break and an id is used again?"""

from dataclasses import replace

import numpy as np

from benchmarks.sites.measuring import Gallery
from benchmarks.sites.recordings import Shots
from benchmarks.sites.walks import START

FAULTS = ("none", "lingering", "broken", "reused id", "no ids", "all at once")
_LINGERING_SECONDS, _LINGERING_CROPS = 300, 4
_SECONDS_BETWEEN_PEOPLE = 3


def with_fault(frames: Shots, fault: str, random: np.random.Generator) -> Shots:
    """Send each camera's passes one close behind another, so that only looks and ids can tell them apart."""
    passes, clocks = [], dict.fromkeys(frames.cameras.tolist(), float(START))
    keys = np.unique(np.column_stack([frames.people, frames.cameras]), axis=0)
    for number, (person, camera) in enumerate(random.permutation(keys), 1):
        shots = frames[(frames.people == person) & (frames.cameras == camera)]
        own = random.choice(FAULTS[1:4]) if fault == "all at once" else fault
        tracks = np.full(len(shots), 10 * number)
        if own == "lingering":
            shots = shots[np.linspace(0, len(shots) - 1, _LINGERING_CROPS).round().astype(int)]
            shots, tracks = replace(shots, seconds=np.linspace(0, _LINGERING_SECONDS, len(shots))), tracks[:1]
        elif own == "broken":
            pieces = np.searchsorted(
                np.sort(random.integers(1, len(shots), 2)), np.arange(len(shots)), "right"
            )
            shots, tracks = (
                replace(shots, seconds=shots.seconds + random.uniform(0.5, 4) * pieces),
                tracks + pieces,
            )
        elif own in ("reused id", "no ids"):
            tracks = np.full(len(shots), int(own == "reused id"))
        seconds = (clocks[camera] + shots.seconds).round(3)
        passes.append(replace(shots, seconds=seconds, tracks=np.resize(tracks, len(shots))))
        clocks[camera] = seconds.max() + _SECONDS_BETWEEN_PEOPLE
    return sum(passes[1:], passes[0])


def measure_visits(gallery: Gallery) -> tuple[float, float]:
    """Return the percentage of passes that are exactly one visit, and that of visits that hold two people."""
    shots, waiting, visits = gallery.shots, dict.fromkeys(gallery.ids), []
    while waiting:
        crop_ids = gallery.client.visit(next(iter(waiting))).crop_ids
        visits.append(gallery.rows_of(crop_ids))
        for crop_id in crop_ids:
            waiting.pop(crop_id, None)
    return score_visits(shots, visits)


def score_visits(shots: Shots, visits: list[np.ndarray]) -> tuple[float, float]:
    passes = np.unique(np.column_stack([shots.people, shots.cameras]), axis=0, return_inverse=True)[1]
    mixed = [np.ptp(passes[rows]) > 0 for rows in visits]
    whole = {
        passes[rows[0]]
        for rows, two in zip(visits, mixed, strict=True)
        if not two and len(rows) == np.count_nonzero(passes == passes[rows[0]])
    }
    return 100 * len(whole) / (passes.max() + 1), 100 * float(np.mean(mixed))
