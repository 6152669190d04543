"""Visits: one pass of one person before one camera. Searches, fits and training all use this definition."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from resight.domain.columns import NO_TRACK, Crops, Ids
from resight.ranking.arrays import Floats, Rows, components, expand, sums_by, unit
from resight.ranking.casts import Casts

LONGEST_PAUSE_SECONDS = 30.0
"""A person who is unseen for longer has left, and begins another visit on coming back."""
LONGEST_TRACKED_PAUSE_SECONDS = 300.0
"""The same for crops with one track id, since pipelines send few crops of somebody who stands still."""

_SAME_TRACK_LIKENESS = 0.55
_LIKENESS = 0.6
"""The share of the way from a stranger's cosine to 1. Raising either splits more visits and mixes fewer."""
_STRICTER_AFTER_A_PAUSE = 0.5
"""Tracks mostly break for a moment, and more strangers pass in a longer pause. After the longest, two tracklets must
be this much further on the way to 1."""
_STRANGER_WITH_CAST = 0.35
"""The typical cosine of two people in a camera whose cast is not removed."""
_LOOK_BACK = 128
_PAIRS_AT_ONCE = 8192


def least_cosine(removed: Floats, same_track: NDArray[np.bool_] | bool = False) -> Floats:
    """How alike two views in one camera must be to be one person, given the share of its cast that is removed."""
    stranger = _STRANGER_WITH_CAST * (1 - removed)
    least: Floats = stranger + np.where(same_track, _SAME_TRACK_LIKENESS, _LIKENESS) * (1 - stranger)
    return least


def longest_pause(same_track: NDArray[np.bool_] | bool) -> Floats:
    return np.where(same_track, LONGEST_TRACKED_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS)


def is_same_track(first: Ids, second: Ids) -> NDArray[np.bool_]:
    same: NDArray[np.bool_] = (first == second) & (first != NO_TRACK)
    return same


def label_visits(crops: Crops, casts: Casts) -> Rows:
    """Number each crop's visit, whatever order the crops are in. The cost is linear in their count.

    Crops are first chained into tracklets, which a change of person under one track id breaks. Tracklets are then
    joined by their mean looks, which mends tracks that broke, but never two that were in view together.
    """
    if not len(crops):
        return np.empty(0, np.intp)
    order = np.lexsort((crops.ids, crops.seconds, crops.tracks, crops.cameras))
    crops = crops[order]
    crops = replace(crops, vectors=casts.remove(crops.vectors, crops.cameras, crops.seconds))
    removed = casts.removed(crops.cameras)
    tracklets = _chain(crops, removed)
    labels = np.empty(len(crops), np.intp)
    labels[order] = _join(crops, removed, tracklets)[tracklets]
    return labels


def _chain(crops: Crops, removed: Floats) -> Rows:
    """Link each crop to the one before it in its track, or with no track to the most alike of those just before."""
    tracked = crops.tracks != NO_TRACK
    pauses, least = longest_pause(tracked), least_cosine(removed, tracked)
    runs = np.append(0, np.cumsum((np.diff(crops.cameras) != 0) | (np.diff(crops.tracks) != 0)))
    places = np.arange(len(crops))
    earliest = np.searchsorted(runs + 1j * crops.seconds, runs + 1j * (crops.seconds - pauses))
    steps = np.append(-1, np.vecdot(crops.vectors[1:], crops.vectors[:-1]))
    links = places - (tracked & (earliest < places) & (steps > least))
    untracked = np.flatnonzero(~tracked)
    for start in range(0, len(untracked), _LOOK_BACK):
        rows, columns = (
            untracked[start : start + _LOOK_BACK],
            untracked[max(start - _LOOK_BACK, 0) : start + _LOOK_BACK],
        )
        within = (columns >= earliest[rows, None]) & (columns < rows[:, None])
        cosines = np.where(within, crops.vectors[rows] @ crops.vectors[columns].T, -1)
        links[rows] = np.where(cosines.max(axis=1) > least[rows], columns[cosines.argmax(axis=1)], rows)
    return components(len(crops), places, links)


def _join(crops: Crops, removed: Floats, tracklets: Rows) -> Rows:
    """Link each tracklet to the most alike of those that it could continue."""
    firsts = np.unique(tracklets, return_index=True)[1]
    cameras, tracks, starts = crops.cameras[firsts], crops.tracks[firsts], crops.seconds[firsts]
    ends = starts.copy()
    np.maximum.at(ends, tracklets, crops.seconds)

    order = np.lexsort((starts, cameras))
    keys = (cameras + 1j * starts)[order]
    at_end, stops = (
        np.searchsorted(keys, (cameras + 1j * (ends + pause))[order], "right")
        for pause in (0, LONGEST_PAUSE_SECONDS)
    )
    nearby = (
        np.maximum(np.arange(len(order)) + 1, at_end - _LOOK_BACK),
        np.minimum(stops, at_end + _LOOK_BACK),
    )
    earlier, later = (order[column] for column in expand(*nearby))
    apart = (starts[later] >= ends[earlier]) & (ends[later] > ends[earlier])
    possible = apart | (tracks[earlier] == tracks[later])
    earlier, later = earlier[possible], later[possible]
    # A track id vouches for a tracklet only if nobody else had it in between, one bad crop aside.
    sizes = np.bincount(tracklets)
    solid = np.flatnonzero(sizes > 1)
    before, after = (
        np.concatenate([np.arange(len(firsts))[cut], solid[cut]]) for cut in (np.s_[:-1], np.s_[1:])
    )
    vouched = (cameras[before] == cameras[after]) & is_same_track(tracks[before], tracks[after])
    vouched &= starts[after] - ends[before] <= LONGEST_TRACKED_PAUSE_SECONDS
    same_track = np.append(np.zeros(len(earlier), np.bool_), vouched[vouched])
    earlier, later = np.append(earlier, before[vouched]), np.append(later, after[vouched])

    looks = unit(sums_by(tracklets, crops.vectors))
    least = least_cosine(removed[firsts[later]], same_track)
    pauses = np.where(same_track, 0, np.maximum(starts[later] - ends[earlier], 0)) / LONGEST_PAUSE_SECONDS
    margins = _cosines(looks, earlier, later) - least - _STRICTER_AFTER_A_PAUSE * pauses * (1 - least)
    ascending = np.argsort(margins, kind="stable")[np.count_nonzero(margins <= 0) :]
    each = np.arange(len(firsts))
    links, heirs = each.copy(), each.copy()
    links[later[ascending]], heirs[earlier[ascending]] = earlier[ascending], later[ascending]
    # Of two tracks in view together, only the likelier can continue a third.
    rivals = heirs[links]
    outdone = (tracks[rivals] != tracks) & (starts < ends[rivals]) & (starts[rivals] < ends)
    return components(len(each), each, np.where(outdone, each, links))


def _cosines(vectors: Floats, firsts: Rows, seconds: Rows) -> NDArray[Any]:
    parts = (slice(start, start + _PAIRS_AT_ONCE) for start in range(0, len(firsts) + 1, _PAIRS_AT_ONCE))
    return np.concatenate([np.vecdot(vectors[firsts[part]], vectors[seconds[part]]) for part in parts])
