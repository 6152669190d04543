"""The galleries and probes that the suite reports on, and those that the weights are fitted to.

No person is in both. WARD and PKU-Reid are only ever reported on.
"""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.sites import recordings
from benchmarks.sites.recordings import NOBODY, Recording
from benchmarks.sites.walks import with_idle_times, with_stayers, with_walks

Variant = Callable[[Recording, np.random.Generator], Recording]
SECONDS_APART = 15
"""How often somebody enters a site with made-up times."""


@dataclass(frozen=True)
class Scenario:
    site: str
    network: str
    variants: tuple[str, ...]
    recording: Recording

    @property
    def name(self) -> str:
        return ", ".join([self.site, self.network, *self.variants])


def _night(recording: Recording, random: np.random.Generator) -> Recording:
    """The last third of the footage is grey, and so is a quarter of the other probes."""
    probes, gallery = recording.probes, recording.gallery
    dusk = np.quantile(gallery.seconds, 2 / 3)
    grey = (probes.seconds > dusk) | (random.random(len(probes)) < 1 / 4)
    return Recording(probes.altered("night", grey), gallery.altered("night", gallery.seconds > dusk))


def _junk(recording: Recording, random: np.random.Generator) -> Recording:
    """A fifth of the gallery is limbs, bags and ground."""
    gallery = recording.gallery
    junk = gallery[::4].altered("junk")
    seconds = random.uniform(gallery.seconds.min(), gallery.seconds.max(), len(junk)).round(3)
    return replace(recording, gallery=gallery + replace(junk, people=junk.people * NOBODY, seconds=seconds))


def _parts(recording: Recording, random: np.random.Generator) -> Recording:
    """One crop in six comes with a second box, on a part of the same person, which is of no use as an answer."""
    parts = recording.gallery[::6].altered("part")
    return replace(recording, gallery=recording.gallery + replace(parts, people=parts.people * NOBODY))


def _poor(recording: Recording, random: np.random.Generator) -> Recording:
    """A tenth of the passes are tiny blurs, as are a quarter of the probes. Another quarter are off a monitor."""
    probes, gallery, kind = recording.probes, recording.gallery, np.arange(len(recording.probes)) % 4
    return Recording(
        probes.altered("tiny", kind == 0).altered("monitor", kind == 1),
        gallery.altered("tiny", (gallery.people // 2 + 3 * gallery.cameras) % 10 == 0),
    )


def _few(count: int) -> Variant:
    def variant(recording: Recording, random: np.random.Generator) -> Recording:
        people = random.permutation(np.setdiff1d(recording.gallery.people, NOBODY))[:count]
        return Recording(
            *(shots[np.isin(shots.people, people)] for shots in (recording.probes, recording.gallery))
        )

    return variant


def _single(recording: Recording, random: np.random.Generator) -> Recording:
    """The pipeline sends one crop of each pass, and the probe's is not among them."""
    shots = recording.gallery[recordings.first_of_each_pass(recording.gallery)]
    asks = (shots.cameras == shots.cameras.min()) & (random.random(len(shots)) < 1 / 3)
    return Recording(shots[asks], shots[~asks])


def _shuffled(recording: Recording, random: np.random.Generator) -> Recording:
    """Not even the crops of one pass are close in time."""
    gallery = recording.gallery
    return replace(recording, gallery=replace(gallery, seconds=random.permutation(gallery.seconds)))


def _unseen_camera(recording: Recording, random: np.random.Generator) -> Recording:
    """The probes come from a camera that the gallery has nothing of."""
    probes, gallery = recording.probes, recording.gallery
    return Recording(probes[probes.cameras == 1], gallery[gallery.cameras != 1])


def _unseen_pass(recording: Recording, random: np.random.Generator) -> Recording:
    """The gallery has the probes' camera, but nothing of the passes that they come from."""
    probes, gallery = recording.probes, recording.gallery
    asked = random.permutation(np.unique(probes.people))[::2]
    probes = probes[(probes.cameras == 1) & np.isin(probes.people, asked)]
    return Recording(probes, gallery[(gallery.cameras != 1) | ~np.isin(gallery.people, asked)])


def _returns(recording: Recording, random: np.random.Generator) -> Recording:
    """A third of the people come back within hours, in the later half of the crops of each of their passes."""
    gallery = recording.gallery
    passes = np.unique(np.column_stack([gallery.people, gallery.cameras]), axis=0, return_inverse=True)[1]
    later = gallery.seconds > (np.bincount(passes, gallery.seconds) / np.bincount(passes))[passes]
    delays = random.uniform(600, 7200, gallery.people.max() + 1) * (
        random.random(gallery.people.max() + 1) < 1 / 3
    )
    return replace(
        recording,
        gallery=replace(gallery, seconds=(gallery.seconds + later * delays[gallery.people]).round(3)),
    )


def _late(recording: Recording, random: np.random.Generator) -> Recording:
    """The probes' clock is ten minutes off, so that every true match is at an unlikely time."""
    return replace(recording, probes=replace(recording.probes, seconds=recording.probes.seconds + 600))


VARIANTS: dict[str, Variant] = {
    "walks": lambda recording, random: with_stayers(with_walks(recording, random, SECONDS_APART), random),
    "busy walks": lambda recording, random: with_stayers(with_walks(recording, random, 3), random),
    "quiet walks": lambda recording, random: with_stayers(with_walks(recording, random, 90), random),
    "idle times": lambda recording, random: with_idle_times(recording, random, SECONDS_APART),
    "stayers": with_stayers,
    "loose": lambda recording, _: Recording(
        recording.probes.altered("loose"), recording.gallery.altered("loose")
    ),
    "night": _night,
    "junk": _junk,
    "parts": _parts,
    "poor": _poor,
    "first day": _few(40),
    "100 people": _few(100),
    "single crops": _single,
    "shuffled": _shuffled,
    "unseen camera": _unseen_camera,
    "unseen pass": _unseen_pass,
    "returns": _returns,
    "late": _late,
    "month": lambda recording, _: recording,  # Its strangers have no pictures, so the gallery adds them.
}


def _make(site: str, recording: Recording, networks: str, *plans: str, seed: int = 0) -> Iterator[Scenario]:
    for network in networks.split():
        for plan in plans:
            variants, varied = tuple(filter(None, plan.split(", "))), recording
            random = np.random.default_rng([zlib.crc32(f"{site} {plan}".encode()), seed])
            for name in variants:
                varied = VARIANTS[name](varied, random)
            yield Scenario(site, network, variants, varied)


def reported(data: Path, seed: int = 0) -> Iterator[Scenario]:
    yield from _make(
        "Market-1501", recordings.market(data), "default blind", "", "stayers", "late", seed=seed
    )
    yield from _make("Market-1501", recordings.market(data), "default", "stayers, month", seed=seed)
    untimed = {
        "CUHK03": recordings.cuhk03(data, 1),
        "WARD": recordings.ward(data),
        "PKU-Reid": recordings.pku(data),
    }
    plans = (
        *("idle times", "idle times, shuffled", "idle times, unseen camera", "idle times, unseen pass"),
        *("walks", "walks, night", "walks, junk", "walks, poor", "walks, returns", "first day, walks"),
    )
    for site, recording in untimed.items():
        yield from _make(site, recording, "default", *plans, seed=seed)


def for_tuning(data: Path) -> Iterator[Scenario]:
    """The default network was trained on Market-1501's training split, which stands for a site that it knows."""
    market, cuhk03 = recordings.market_training(data), recordings.cuhk03(data, 0)
    plans = ("", "stayers, returns", "100 people, stayers, returns", "late")
    yield from _make("Market-1501", market, "default", *(f"loose, {plan}" for plan in plans))
    yield from _make("Market-1501", market, "blind", *plans)
    yield from _make("Market-1501", market, "blind", "stayers, night", "stayers, junk", "single crops")
    yield from _make("Market-1501", market, "blind", "parts", "stayers, parts")
    plans = (
        "idle times",
        "walks",
        "busy walks",
        "walks, late",
        "walks, returns",
        "quiet walks, night",
        "walks, night",
        "walks, junk",
        "walks, poor",
    )
    yield from _make(
        "CUHK03", cuhk03, "default blind", *plans, "walks, single crops", "walks, stayers, stayers"
    )
    plans = (
        "idle times, single crops",
        "idle times, shuffled",
        "idle times, unseen camera",
        "idle times, unseen pass",
    )
    yield from _make("CUHK03", cuhk03, "default blind", *plans)
    plans = (
        "100 people, idle times",
        "100 people, idle times, unseen camera",
        "100 people, idle times, unseen pass",
        "100 people, walks, returns",
        "100 people, quiet walks, night",
        "first day, walks",
    )
    short_walks = recordings.one_pass_each(market)
    for seed in range(3):
        yield from _make("CUHK03", cuhk03, "default", *plans, seed=seed)
        yield from _make("Market-1501", short_walks, "blind", *plans, seed=seed)
        strong = ("loose, 100 people, walks, returns", "loose, 100 people, walks, night")
        yield from _make("Market-1501", short_walks, "default", *strong, seed=seed)
