"""Guessing who is who: links between visits in different cameras, joined into people."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from resight.domain.columns import CameraKeys, Crops
from resight.ranking.arrays import Rows, find, route_keys, sums_by, unit
from resight.ranking.scale import Scale
from resight.ranking.travel_times import TravelTimes
from resight.schemas.learning import Review

NOBODY = -1

_EVEN_SHARE = 0.8
"""The share of a typical match's cosine at which two visits are as likely to be one person as not."""
_STEEPER_WITHOUT_TIME = 2
_LEAST_BELIEF = 0.4
"""Raising it leaves fewer links, of which more are right."""
_MOST_VISITS = 16
"""Of one person. It keeps a few wrong links from chaining a crowd in uniform together."""
_ROWS_AT_ONCE = 256


@dataclass(frozen=True, slots=True)
class Guess:
    people: Rows
    """Each crop's, or NOBODY."""
    alike: NDArray[np.bool_]
    """As `look_alikes` gives."""

    @property
    def count(self) -> int:
        return len(self.alike)


def visit_means(crops: Crops, visits: Rows) -> Crops:
    """One row for each visit, with its mean look and its middle time."""
    firsts = crops[np.unique(visits, return_index=True)[1]]
    seconds = np.bincount(visits, crops.seconds) / np.bincount(visits)
    return replace(firsts, vectors=unit(sums_by(visits, crops.vectors)), seconds=seconds)


def link_visits(visits: Crops, scale: Scale, travel: TravelTimes | None) -> Rows:
    """Return [links, 2], the clearest first.

    A visit's look-alikes in one camera compete with each other and with nobody, and both visits must choose each
    other. So junk, uniforms that time cannot tell apart, and people who never cross cameras are left unlinked.
    """
    order = visits.cameras.argsort(kind="stable")
    visits, parts = visits[order], []
    _, starts, camera = np.unique(visits.cameras, return_index=True, return_inverse=True)
    for start in range(0, len(visits), _ROWS_AT_ONCE):
        some = visits[start : start + _ROWS_AT_ONCE]
        log_odds = (some.vectors @ visits.vectors.T - scale.between(_EVEN_SHARE)) / scale.step
        log_odds = log_odds + travel.between(some, visits) if travel else _STEEPER_WITHOUT_TIME * log_odds
        odds = np.exp(log_odds.clip(-30, 60)) * (some.cameras[:, None] != visits.cameras)
        chances = odds / (1 + np.add.reduceat(odds, starts, axis=1))[:, camera]
        rows, columns = likely = np.nonzero(chances > _LEAST_BELIEF**2)
        parts.append((rows + start, columns, chances[likely], log_odds[likely]))
    here, there, chances, log_odds = map(np.concatenate, zip(*parts, strict=True))
    back = find(route_keys(here, there), route_keys(there, here))
    linked = np.flatnonzero((here < there) & (back >= 0) & (chances * chances[back] > _LEAST_BELIEF**2))
    linked = linked[np.argsort(-log_odds[linked], kind="stable")]
    links: Rows = order[np.column_stack([here[linked], there[linked]])]
    return links


def join_links(cameras: CameraKeys, links: Rows, reviews: Sequence[Review] = ()) -> Rows:
    """Given each visit's camera, number its person, or give NOBODY if no other camera is known to have seen them.

    Sightings that one case confirms are joined first, and never joined with one that it rejects.
    """
    members = {visit: {visit} for visit in range(len(cameras))}
    group = np.arange(len(cameras))
    confirmed: dict[int, list[int]] = defaultdict(list)
    for review in reviews:
        if review.confirmed:
            confirmed[review.person].append(review.visit)
    apart = [
        (confirmed[each.person][0], each.visit)
        for each in reviews
        if not each.confirmed and confirmed[each.person]
    ]
    strangers = np.array(apart, np.intp).reshape(-1, 2)

    def join(first: int, second: int, most: float) -> None:
        kept, gone = sorted(group[[first, second]].tolist())
        rejected = (np.sort(group[strangers]) == (kept, gone)).all(axis=1).any()
        if kept != gone and len(members[kept]) + len(members[gone]) <= most and not rejected:
            group[list(members[gone])] = kept
            members[kept] |= members.pop(gone)

    for visits in confirmed.values():
        for visit in visits[1:]:
            join(visits[0], visit, np.inf)
    for first, second in links.tolist():
        join(first, second, _MOST_VISITS)
    crossing = sorted(name for name, visits in members.items() if np.ptp(cameras[list(visits)]))
    return find(np.array(crossing, np.intp), group)


def look_alikes(visits: Crops, people: Rows, scale: Scale) -> NDArray[np.bool_]:
    """Return [people, people]: who may well be one person, as staff are on each of their walks."""
    linked = people != NOBODY
    if not linked.any():
        return np.empty((0, 0), np.bool_)
    looks = unit(sums_by(people[linked], visits.vectors[linked]))
    return looks @ looks.T > scale.nearest
