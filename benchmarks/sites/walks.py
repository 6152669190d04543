"""Made-up times for data sets that have none. Each person's crops in one camera are one pass."""

from dataclasses import replace

import numpy as np

from benchmarks.sites.recordings import NOBODY, Recording, Shots

START = 1_780_000_000
WALK_SECONDS = 45
_WALK_SPREAD = 0.25
_DAWDLERS = 0.15
_LONGEST_DAWDLE_SECONDS = 600
_STAYERS = 1 / 3


def _timed(recording: Recording, entries: np.ndarray) -> Recording:
    """`entries[person, camera]` is when each pass begins."""

    def move(shots: Shots) -> Shots:
        return replace(shots, seconds=(START + entries[shots.people, shots.cameras] + shots.seconds).round(3))

    return replace(recording, probes=move(recording.probes), gallery=move(recording.gallery))


def _shape(recording: Recording) -> tuple[int, int]:
    everything = recording.probes + recording.gallery
    return everything.people.max() + 1, everything.cameras.max() + 1


def _span(recording: Recording, seconds_apart: float) -> float:
    return seconds_apart * len(np.unique(recording.gallery.people))


def with_walks(recording: Recording, random: np.random.Generator, seconds_apart: float) -> Recording:
    """People pass the cameras in order, either way, and some dawdle."""
    people, _ = shape = _shape(recording)
    walks = WALK_SECONDS * random.lognormal(0, _WALK_SPREAD, shape)
    walks += (random.random(shape) < _DAWDLERS) * random.uniform(0, _LONGEST_DAWDLE_SECONDS, shape)
    arrivals = random.uniform(0, _span(recording, seconds_apart), (people, 1))
    return _timed(recording, arrivals + random.choice([-1, 1], (people, 1)) * walks.cumsum(axis=1))


def with_stayers(recording: Recording, random: np.random.Generator) -> Recording:
    """A third of the people are seen by one camera only."""
    people, _ = _shape(recording)
    stays, homes = random.random(people) < _STAYERS, np.zeros(people, int)
    stays[NOBODY] = False
    shuffled = recording.probes[random.permutation(len(recording.probes))]
    homes[shuffled.people] = shuffled.cameras

    def seen(shots: Shots) -> Shots:
        return shots[~stays[shots.people] | (shots.cameras == homes[shots.people])]

    return Recording(seen(recording.probes), seen(recording.gallery))


def with_idle_times(recording: Recording, random: np.random.Generator, seconds_apart: float) -> Recording:
    """Every pass is at a random time, which says nothing about the person's other passes."""
    return _timed(recording, random.uniform(0, _span(recording, seconds_apart), _shape(recording)))
