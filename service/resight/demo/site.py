"""A made-up site: six cameras, the walks between them, and a morning of drawn people."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import count, pairwise
from random import Random

from resight.demo.figures import Head, Outfit, draw, jpeg

CAMERAS = ("entrance", "lobby", "cafe", "corridor", "dock", "car-park")
WALK_SECONDS = {
    ("car-park", "entrance"): 70,
    ("entrance", "lobby"): 25,
    ("lobby", "cafe"): 45,
    ("lobby", "corridor"): 35,
    ("corridor", "dock"): 90,
}

_ROUTES = (
    ("car-park", "entrance", "lobby", "cafe"),
    ("entrance", "lobby", "corridor", "dock"),
    ("cafe", "lobby", "entrance", "car-park"),
    ("dock", "corridor", "lobby", "entrance"),
)
_VISITORS = 48
_COURIERS = 6
_CROPS_PER_VISIT = 2
_BUSY_SECONDS = 2 * 3600

_COURIER_HEAD = Head((204, 150, 106), (26, 22, 22), "cap", (200, 40, 36), glasses=False, beard=False, build=1)
_UNIFORM = Outfit((244, 196, 32), (200, 40, 36), "badge", True, (40, 44, 70), "trousers", (30, 30, 30), None)
_CHANGER_HEAD = Head((250, 216, 188), (184, 72, 30), "long", (0, 0, 0), glasses=True, beard=False, build=0.95)
_MORNING = Outfit(
    (40, 96, 190), (240, 240, 240), "stripes", True, (50, 50, 56), "trousers", (240, 240, 240), None
)
_AFTERNOON = Outfit(
    (60, 150, 90), (60, 150, 90), "plain", False, (190, 170, 130), "skirt", (90, 50, 30), None
)


@dataclass(frozen=True, slots=True)
class Sighting:
    person: str
    camera_id: str
    timestamp: datetime
    track_id: str
    image: bytes


@dataclass(frozen=True, slots=True)
class Site:
    gallery: list[Sighting]
    couriers: list[Sighting]
    """Probes: each of the couriers, who all look the same, coming in at the entrance."""
    changed: Sighting
    """A probe: a person of the morning, back in the afternoon in other clothes."""


def draw_site(start: datetime) -> Site:
    """Draw the same people every time, with times from `start` to at most eight hours later."""
    random, tracks = Random(0), count(1)

    def walk(
        person: str, head: Head, outfit: Outfit, route: tuple[str, ...], at: float
    ) -> Iterator[Sighting]:
        for camera, seconds in _arrivals(route, at, random):
            track = next(tracks)
            for shot in range(_CROPS_PER_VISIT):
                image = draw(head, outfit, camera=CAMERAS.index(camera), shot=track * 10 + shot, height=256)
                time = start + timedelta(seconds=round(seconds) + 2 * shot)
                yield Sighting(person, camera, time, str(track), jpeg(image))

    gallery: list[Sighting] = []
    for number in range(_VISITORS):
        head = Head.seeded(number)
        if head.hair == _CHANGER_HEAD.hair:  # Drawn faces are too alike, so hair must tell this one apart.
            head = replace(head, hair=_COURIER_HEAD.hair)
        at = random.uniform(0, _BUSY_SECONDS)
        gallery += walk(f"visitor {number + 1}", head, Outfit.seeded(number), _ROUTES[number % 4], at)

    couriers = []
    for number in range(_COURIERS):
        at = (number + 0.5) * _BUSY_SECONDS / _COURIERS
        probe, *rest = walk(f"courier {number + 1}", _COURIER_HEAD, _UNIFORM, _ROUTES[1], at)
        couriers.append(probe)
        gallery += rest

    gallery += walk("returning visitor", _CHANGER_HEAD, _MORNING, _ROUTES[0], 1500)
    changed, *_ = walk("returning visitor", _CHANGER_HEAD, _AFTERNOON, ("corridor",), 7 * 3600)
    return Site(sorted(gallery, key=lambda sighting: sighting.timestamp), couriers, changed)


def _arrivals(route: tuple[str, ...], seconds: float, random: Random) -> Iterator[tuple[str, float]]:
    pace = random.uniform(0.85, 1.15)
    yield route[0], seconds
    for here, there in pairwise(route):
        usual = WALK_SECONDS.get((here, there)) or WALK_SECONDS[there, here]
        seconds += usual * pace * random.uniform(0.92, 1.08)
        yield there, seconds
