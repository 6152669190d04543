"""Finding all the crops of a visit, of which a shortlist holds only those most like the probe."""

import numpy as np

from resight.domain.columns import Crops, Filter, Window
from resight.index.protocol import Index
from resight.ranking.scale import Scale
from resight.ranking.visits import LONGEST_PAUSE_SECONDS, label_visits

_FIRST_REACH_SECONDS = 3 * LONGEST_PAUSE_SECONDS
_FIRST_LIMIT = 128
_ROUNDS = 4
"""Each looks four times as far, so a visit is followed for 96 minutes each way and up to 8,192 crops."""


def whole_visits(index: Index, scale: Scale, seeds: Crops) -> list[Crops]:
    """Return the visit of each seed, in time order."""
    visits = [seeds[row : row + 1] for row in range(len(seeds))]
    unfinished = list(range(len(seeds)))
    for growth in (4**round_ for round_ in range(_ROUNDS)):
        if not unfinished:
            break
        rows, unfinished = unfinished, []
        reach, limit, some = _FIRST_REACH_SECONDS * growth, _FIRST_LIMIT * growth, seeds[np.array(rows)]
        places = zip(some.cameras.tolist(), some.seconds.tolist(), strict=True)
        windows = tuple(Window(camera, seconds - reach, seconds + reach) for camera, seconds in places)
        # The seeds look alike, so one search serves them all, if it has room for all their visits.
        nearby = index.search(
            np.asarray(some.vectors[:1], np.float32), limit=limit * len(rows), where=Filter(windows=windows)
        )
        crowded = len(nearby) >= limit * len(rows)
        nearby = Crops.concatenate([some, nearby[~np.isin(nearby.ids, some.ids, kind="sort")]])
        labels = label_visits(nearby, scale)
        for place, row in enumerate(rows):
            members = np.flatnonzero(labels == labels[place])
            visits[row] = visit = nearby[members[np.lexsort((nearby.ids[members], nearby.seconds[members]))]]
            if crowded or np.abs(visit.seconds - some.seconds[place]).max() > reach - LONGEST_PAUSE_SECONDS:
                unfinished.append(row)
    return visits
