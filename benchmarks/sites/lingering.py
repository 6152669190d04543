"""What does somebody who stays in view cost a search for them, and does it still find their other visits?"""

import statistics
import tracemalloc
from dataclasses import dataclass

import numpy as np

from benchmarks.report import milliseconds_each
from benchmarks.sites.embeddings import Embeddings
from benchmarks.sites.measuring import Gallery, is_present
from benchmarks.sites.recordings import Shots
from resight.client import NewCrop, Probe
from resight.ranking.arrays import unit

CROPS = 100_000
_CROPS_A_SECOND = 10
_FLICKER = 0.15
_BATCH = 1000
_REPEATS = 40


@dataclass(frozen=True)
class Cost:
    milliseconds: float
    megabytes: float
    reply_bytes: int
    passes_found: int


def _cost(gallery: Gallery, probe: Probe, person: int, group_by: str) -> Cost:
    def ask(_=None):
        return gallery.client.query(probe, group_by=group_by)

    milliseconds = statistics.median(milliseconds_each(ask, range(_REPEATS)))
    tracemalloc.start()
    reply = ask()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    rows = gallery.matched(reply)
    found = gallery.shots[rows[rows >= 0]]
    passes = len({*found.cameras[found.people == person]})
    return Cost(milliseconds, peak / 1e6, len(reply.model_dump_json()), passes)


def measure_lingering(
    gallery: Gallery, probes: Shots, embeddings: Embeddings, track: str | None
) -> dict[str, list[Cost]]:
    """Return the costs before and after the first probe's person stands for hours, for each `group_by`."""
    asking = probes[is_present(probes, gallery.shots)][:1]
    person, camera = asking.people[0], asking.cameras[0]
    probe = Probe(
        embedding=embeddings.of(asking)[0].tolist(), camera_id=str(camera), timestamp=asking.seconds[0]
    )
    costs = {group_by: [_cost(gallery, probe, person, group_by)] for group_by in ("crop", "visit")}

    frames = embeddings.of(
        gallery.shots[(gallery.shots.people == person) & (gallery.shots.cameras == camera)]
    )
    random, start = np.random.default_rng(0), gallery.shots.seconds.max() + 600
    for first in range(0, CROPS, _BATCH):
        noise = _FLICKER * unit(random.standard_normal((_BATCH, frames.shape[1])))
        vectors = (frames[random.integers(len(frames), size=_BATCH)] + noise).round(4).tolist()
        crops = [
            NewCrop(
                embedding=vector,
                camera_id=str(camera),
                timestamp=start + number / _CROPS_A_SECOND,
                track_id=track,
            )
            for number, vector in enumerate(vectors, first)
        ]
        gallery.client.add(crops, model=embeddings.bundle.id)
    gallery.client.fit_topology()
    return {
        group_by: [*before, _cost(gallery, probe, person, group_by)] for group_by, before in costs.items()
    }
