"""Choosing the rows of a reply. The shortlist grows until the page is full or the gallery has no more."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from resight.domain.columns import Crops
from resight.ranking.arrays import Rows
from resight.schemas.query import Query
from resight.search.shortlist import Shortlist, Shortlister

_GROWTH = 4
_CROPS_A_VISIT = 8
_VISITS_AT_ONCE = 24

VisitFinder = Callable[[Crops], list[Crops]]


@dataclass(frozen=True)
class Page:
    shortlist: Shortlist
    places: list[int]
    """Positions in the ranking."""
    visits: list[Crops] | None = None

    @cached_property
    def crops(self) -> Crops:
        return self.shortlist.crops[self.shortlist.ranking.rows[self.places]]


def fill_page(shortlister: Shortlister, query: Query, find_visits: VisitFinder) -> Page:
    wanted = query.top_k * (_CROPS_A_VISIT if query.group_by == "visit" else 1)
    latest_likely = query.order == "newest" and query.min_probability is not None
    while True:
        shortlist = shortlister.find(wanted)
        places = _likely_enough(shortlist, query.min_probability)
        # Once well over half of the shortlist is too unlikely, so is whatever lies beyond it.
        final = shortlist.complete or len(places) < len(shortlist.crops) / 2
        if final or not latest_likely:
            page = _page(
                shortlist, _newest_first(shortlist, places) if latest_likely else places, query, find_visits
            )
            if final or len(page.places) == query.top_k:
                return _in_time_order(page) if query.order == "newest" else page
        wanted = _GROWTH * max(wanted, len(shortlist.crops) // 2)


def _likely_enough(shortlist: Shortlist, least: float | None) -> Rows:
    probabilities = shortlist.ranking.probabilities
    if least is None or probabilities is None:
        return np.arange(len(shortlist.crops))
    return np.flatnonzero(probabilities >= least)


def _newest_first(shortlist: Shortlist, places: Rows) -> Rows:
    return places[np.argsort(-shortlist.crops.seconds[shortlist.ranking.rows[places]], kind="stable")]


def _page(shortlist: Shortlist, places: Rows, query: Query, find_visits: VisitFinder) -> Page:
    if query.group_by == "crop":
        return Page(shortlist, places[: query.top_k].tolist())
    found = list(islice(_visits(shortlist, places, find_visits), query.top_k))
    return Page(shortlist, [place for place, _ in found], [visit for _, visit in found])


def _visits(shortlist: Shortlist, places: Rows, find_visits: VisitFinder) -> Iterator[tuple[int, Crops]]:
    """Yield each visit once, in the order of `places`, with the place of its best crop."""
    ids = shortlist.crops.ids[shortlist.ranking.rows]
    waiting = dict(zip(ids[places].tolist(), places.tolist(), strict=True))
    while batch := list(islice(waiting.values(), _VISITS_AT_ONCE)):
        for place, visit in zip(
            batch, find_visits(shortlist.crops[shortlist.ranking.rows[batch]]), strict=True
        ):
            if ids[place] in waiting:
                yield min(waiting.pop(crop_id) for crop_id in visit.ids.tolist() if crop_id in waiting), visit


def _in_time_order(page: Page) -> Page:
    if page.visits is None:
        return Page(page.shortlist, _newest_first(page.shortlist, np.array(page.places, np.intp)).tolist())
    order = np.argsort([-visit.seconds[-1] for visit in page.visits], kind="stable")
    return Page(page.shortlist, [page.places[row] for row in order], [page.visits[row] for row in order])
