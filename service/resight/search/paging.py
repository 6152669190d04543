"""Choosing the rows of a reply. The shortlist grows until the page is full or the gallery has no more."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from resight.domain.columns import Crops, Filter
from resight.ranking.arrays import Rows
from resight.ranking.visits import LONGEST_PAUSE_SECONDS, LONGEST_TRACKED_PAUSE_SECONDS
from resight.schemas.query import Query
from resight.search.shortlist import Shortlist, Shortlister
from resight.search.visits import Visit, VisitFinder

_GROWTH = 4
_CROPS_A_VISIT = 4
_VISITS_AT_ONCE = 24
_MOST_SEEDS = 256


@dataclass(frozen=True, slots=True)
class Row:
    place: int
    """In the ranking, of the crop that is shown."""
    visit: Visit | None = None
    members: Rows | None = None
    """The places of the visit's crops, the best first. They speak for it even where the filter hides them."""


@dataclass(frozen=True)
class Page:
    shortlist: Shortlist
    rows: list[Row]

    @cached_property
    def places(self) -> Rows:
        return np.array([row.place for row in self.rows], np.intp)

    @cached_property
    def crops(self) -> Crops:
        return self.shortlist.ranked[self.places]


def fill_page(shortlister: Shortlister, query: Query, visits: VisitFinder) -> Page:
    wanted = query.top_k * (_CROPS_A_VISIT if query.group_by == "visit" else 1)
    latest_likely = query.order == "newest" and query.min_probability is not None
    while True:
        shortlist = shortlister.find(wanted)
        places = _likely_enough(shortlist, shortlister.where, query)
        # Once well over half of the shortlist is too unlikely, so is whatever lies beyond it.
        final = shortlist.complete or len(places) < shortlist.allowed.sum() / 2
        if final or not latest_likely:
            if latest_likely:
                places = places[np.argsort(-shortlist.ranked.seconds[places], kind="stable")]
            found = (
                _visits(shortlist, places, visits) if query.group_by == "visit" else map(Row, places.tolist())
            )
            rows = list(islice(found, query.top_k))
            if final or len(rows) == query.top_k:
                return Page(shortlist, _in_order(shortlist, rows, query))
        wanted = _GROWTH * max(wanted, int(shortlist.allowed.sum()) // 2)


def _likely_enough(shortlist: Shortlist, where: Filter, query: Query) -> Rows:
    """A visit that a time range cuts is judged by its best crop, so crops just outside the range count too."""
    wanted = shortlist.allowed
    if query.group_by == "visit" and (where.since is not None or where.until is not None):
        since = None if where.since is None else where.since - LONGEST_TRACKED_PAUSE_SECONDS
        until = None if where.until is None else where.until + LONGEST_TRACKED_PAUSE_SECONDS
        wanted = replace(where, since=since, until=until).allows(shortlist.ranked)
    if query.min_probability is not None and (chances := shortlist.ranking.chances):
        wanted = wanted & (chances.probabilities >= query.min_probability)
    return np.flatnonzero(wanted)


def _visits(shortlist: Shortlist, places: Rows, finder: VisitFinder) -> Iterator[Row]:
    """Yield each visit once, in the order of `places`."""
    ranked = shortlist.ranked
    waiting = dict.fromkeys(places.tolist())
    visits: dict[int, Visit] = {}
    listed: set[int] = set()  # A long visit is one object, whichever of its crops led to it.
    while waiting:
        unknown = (place for place in waiting if place not in visits)
        seeds = _probably_distinct(ranked, np.fromiter(islice(unknown, _MOST_SEEDS), np.intp))
        visits |= zip(seeds.tolist(), finder.find(ranked[seeds]), strict=True)
        while visit := visits.get(place := next(iter(waiting), -1)):
            members = np.flatnonzero(visit.holds(ranked) | (ranked.ids == ranked.ids[place]))
            for member in members.tolist():
                waiting.pop(member, None)
            if len(shown := members[shortlist.allowed[members]]) and id(visit) not in listed:
                listed.add(id(visit))
                yield Row(int(shown[0]), visit, members)


def _probably_distinct(ranked: Crops, places: Rows) -> Rows:
    """Return the first few of the places, passing over those that an earlier one's visit probably holds."""
    moments = ranked.seconds[places] // LONGEST_PAUSE_SECONDS
    keys = zip(ranked.cameras[places].tolist(), ranked.tracks[places].tolist(), moments.tolist(), strict=True)
    firsts: dict[tuple[int, int, float], int] = {}
    for key, place in zip(keys, places.tolist(), strict=True):
        firsts.setdefault(key, place)
    return np.fromiter(islice(firsts.values(), _VISITS_AT_ONCE), np.intp)


def _in_order(shortlist: Shortlist, rows: list[Row], query: Query) -> list[Row]:
    if query.order == "newest":
        seconds = shortlist.ranked.seconds
        return sorted(
            rows, key=lambda row: -(row.visit.crops.seconds[-1] if row.visit else seconds[row.place])
        )
    return sorted(rows, key=lambda row: row.place if row.members is None else row.members[0])
