"""Following a crop to the rest of its visit, at a cost that does not depend on how long the visit was."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from resight.domain.columns import NO_TRACK, Crops, Filter, Stay, Vectors, Window
from resight.index.protocol import Index
from resight.ranking.arrays import unit
from resight.ranking.casts import Casts
from resight.ranking.visits import (
    LONGEST_PAUSE_SECONDS,
    LONGEST_TRACKED_PAUSE_SECONDS,
    label_visits,
    least_cosine,
)
from resight.search.long_visits import LongVisit

MOST_LISTED = 200
"""A visit with more crops than this is long. Its ends are found by sampling, and a sample stands for it."""

_MOST_LABELLED = 2 * MOST_LISTED
_GROWTH = 4


@dataclass(frozen=True, slots=True)
class Visit:
    crops: Crops
    """In order of time, from the first to the last. Of a long visit, a sample."""
    long: LongVisit | None = None

    @property
    def stay(self) -> Stay:
        crops = self.crops
        track = int(crops.tracks[0]) if (crops.tracks == crops.tracks[0]).all() else NO_TRACK
        return Stay(int(crops.cameras[0]), float(crops.seconds[0]), float(crops.seconds[-1]), track)

    def holds(self, crops: Crops) -> NDArray[np.bool_]:
        listed: NDArray[np.bool_] = (crops.ids[:, None] == self.crops.ids).any(axis=1)
        return listed if self.long is None else listed | self.long.holds(crops)


class VisitFinder:
    """For one request, in which it follows each long visit once."""

    def __init__(self, index: Index, casts: Casts) -> None:
        self._index, self._casts = index, casts
        self._long: list[Visit] = []

    def find(self, seeds: Crops) -> list[Visit]:
        """Return the visit of each seed."""
        visits = [Visit(seeds[row : row + 1]) for row in range(len(seeds))]
        for known in self._long:
            for row in np.flatnonzero(known.holds(seeds)).tolist():
                visits[row] = known
        unfinished, reach = [row for row, visit in enumerate(visits) if not visit.long], LONGEST_PAUSE_SECONDS
        while unfinished:
            ids = [self._around(visits[row].crops, reach) for row in unfinished]
            # A seed stays in its visit even if it is erased meanwhile.
            nearby = seeds[np.array(unfinished)].plus(self._index.get(np.unique(np.concatenate(ids))))
            labels = label_visits(nearby, self._casts)
            order = np.lexsort((nearby.ids, nearby.seconds))
            rows, unfinished = unfinished, []
            for place, row in enumerate(rows):
                before, crops = visits[row].crops, nearby[order[labels[order] == labels[place]]]
                if len(crops) > MOST_LISTED:
                    visits[row] = self._follow_long(crops)
                    continue
                visits[row] = Visit(crops)
                if len(crops) > len(before) and _may_go_on(before, crops, reach):
                    unfinished.append(row)
            reach *= _GROWTH
        return visits

    def resemble(self, firsts: Crops, seconds: Crops) -> NDArray[np.bool_]:
        """For each pair of crops, whether they could be of one visit, however far apart in time."""
        same_camera = firsts.cameras[:, None] == seconds.cameras
        here, there = (self._casts.remove(c.vectors, c.cameras, c.seconds) for c in (firsts, seconds))
        least = least_cosine(self._casts.removed(firsts.cameras))[:, None]
        alike: NDArray[np.bool_] = same_camera & (here @ there.T > least)
        return alike

    def passers_by(self, visit: Visit, queries: Vectors, limit: int, where: Filter) -> Crops:
        """Return other people's crops from during a visit, by a search that is turned away from the visit's look."""
        look = unit(visit.crops.vectors.mean(axis=0))
        away = np.asarray(unit(queries - (queries @ look + 1 / 2)[:, None] * look), np.float32)
        found = self._index.search(away, limit=limit, where=replace(where, windows=(visit.stay,)))
        return found[~visit.holds(found)]

    def _around(self, known: Crops, reach: float) -> NDArray[np.int64]:
        """Return the ids of the crops that could be in the visit, if it goes on for `reach` seconds each way."""
        camera, since, until = int(known.cameras[0]), known.seconds[0] - reach, known.seconds[-1] + reach
        near = Window(camera, since - LONGEST_PAUSE_SECONDS, until + LONGEST_PAUSE_SECONDS)
        if not (tracks := {*known.tracks.tolist()} - {NO_TRACK}):
            timeline = self._index.timeline(near)
            tracked = timeline.ids[:0]
        else:
            far = Window(camera, since - LONGEST_TRACKED_PAUSE_SECONDS, until + LONGEST_TRACKED_PAUSE_SECONDS)
            timeline = self._index.timeline(far)
            own = np.flatnonzero(np.equal.outer(list(tracks), timeline.tracks).any(axis=0))
            middle = int(np.searchsorted(timeline.seconds[own], known.seconds[len(known) // 2]))
            tracked = timeline.ids[own[max(middle - MOST_LISTED, 0) : middle + MOST_LISTED + 1]]
            timeline = timeline[slice(*timeline.seconds.searchsorted([near.since, near.until + 1e-6]))]
        ids = timeline.ids
        if len(ids) > _MOST_LABELLED:
            look = np.asarray(known.vectors.mean(axis=0, keepdims=True), np.float32)
            alike = self._index.search(look, limit=MOST_LISTED + 1, where=Filter(windows=(near,))).ids
            middle = int(timeline.seconds.searchsorted(known.seconds[len(known) // 2]))
            ids = np.append(alike, ids[max(middle - MOST_LISTED, 0) : middle + MOST_LISTED + 1])
        return np.concatenate([known.ids, tracked, ids])

    def _follow_long(self, crops: Crops) -> Visit:
        for known in self._long:
            if known.holds(crops).mean() > 1 / 2:
                return known
        long = LongVisit.follow(self._index, self._casts, crops)
        self._long.append(visit := Visit(long.sample(MOST_LISTED), long))
        return visit


def _may_go_on(before: Crops, now: Crops, reach: float) -> bool:
    grew = max(before.seconds[0] - now.seconds[0], now.seconds[-1] - before.seconds[-1])
    return bool(grew > reach) or not {*before.tracks.tolist()} >= {*now.tracks.tolist()}
