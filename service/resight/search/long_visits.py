"""A visit of too many crops to read: somebody who stays in view for minutes, or for days."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from resight.domain.columns import NO_TRACK, Crops, Ids, Window
from resight.index.protocol import Index
from resight.ranking.arrays import Floats, Rows, evenly
from resight.ranking.casts import Casts
from resight.ranking.visits import (
    LONGEST_PAUSE_SECONDS,
    is_same_track,
    label_visits,
    least_cosine,
    longest_pause,
)

_SLOTS = 24
"""Each look ahead divides the camera's crops into this many parts, and tries a few of each."""
_REACHES_SECONDS = tuple(900 * 16**power for power in range(5))
_MOST_CLOSER_LOOKS = 5
_MOST_WALKS = 16
_LOOKS = 64
"""A crop is compared with this many of the visit's, since a person who stays turns round and the light changes."""
_STRICTER = 0.25, 0.05
"""The best of many comparisons flatters, so the bar moves this share of the way to 1: less under a known track id."""
_CROPS_AT_ONCE = 8192


@dataclass(frozen=True, slots=True)
class LongVisit:
    index: Index
    casts: Casts
    known: Crops
    """Some of its crops in order of time, with the first and the last."""

    @classmethod
    def follow(cls, index: Index, casts: Casts, crops: Crops) -> Self:
        """Find the ends of the visit that `crops`, in order of time, are part of."""
        visit = cls(index, casts, crops[np.linspace(0, len(crops) - 1, _LOOKS).round().astype(np.intp)])
        return replace(visit, known=_in_order(Crops.concatenate([visit._walk(-1), visit._walk(1)])))

    def sample(self, count: int) -> Crops:
        """Return at most `count` crops, spread over its time, with the first and the last."""
        seconds = self.known.seconds
        rows = seconds.searchsorted(np.linspace(seconds[0], seconds[-1], count - 1))
        return self.known[np.unique(np.append(rows, len(seconds) - 1))]

    def holds(self, crops: Crops) -> NDArray[np.bool_]:
        first, last = self.known.seconds[[0, -1]] + [-LONGEST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS]
        held: NDArray[np.bool_] = (
            (crops.cameras == self.known.cameras[0]) & (crops.seconds >= first) & (crops.seconds <= last)
        )
        tracks = np.unique(self.known.tracks)
        if len(tracks) == 1:
            # Another track at the same time is another person, however alike.
            held &= crops.tracks == tracks[0]
        held[held] = self._is_alike(crops[held], self.known)
        return held

    def all_ids(self, certain: Ids) -> Ids:
        """Read every crop of the visit, and return their ids in order of time, with the `certain` ones."""
        ids = self.index.timeline(
            Window(int(self.known.cameras[0]), *self.known.seconds[[0, -1]].tolist())
        ).ids
        chunks = (self.index.get(ids[at : at + _CROPS_AT_ONCE]) for at in range(0, len(ids), _CROPS_AT_ONCE))
        return np.concatenate(
            [ids[:0], *(crops.ids[self._holds_alone(crops) | crops.among(certain)] for crops in chunks)]
        )

    def _holds_alone(self, crops: Crops) -> NDArray[np.bool_]:
        """As `holds`, for all of a camera's crops over some time, which can be judged as whole visits."""
        if not len(crops):
            return np.empty(0, np.bool_)
        labels = label_visits(crops, self.casts)
        held = np.bincount(labels, self.holds(crops))
        main = labels == held.argmax()
        in_turn = (crops.seconds < crops.seconds[main][0]) | (crops.seconds > crops.seconds[main][-1])
        own: NDArray[np.bool_] = (held > np.bincount(labels) / 2)[labels] & (main | in_turn)
        return own

    def _is_alike(self, crops: Crops, known: Crops) -> NDArray[np.bool_]:
        known = known[np.append(evenly(len(known), _LOOKS), -1)]
        here, there = (self.casts.remove(c.vectors, c.cameras, c.seconds) for c in (crops, known))
        tracked = np.isin(crops.tracks, known.tracks) & (crops.tracks != NO_TRACK)
        least = least_cosine(self.casts.removed(known.cameras[:1]), tracked)
        alike: NDArray[np.bool_] = (here @ there.T).max(axis=1) > least + np.take(_STRICTER, tracked) * (
            1 - least
        )
        return alike

    def _walk(self, direction: int) -> Crops:
        """A sample can miss the person among passers-by, so each end that is found is tried again."""
        found = self.known[::direction]
        for _ in range(_MOST_WALKS):
            end = found.seconds[-1]
            found = self._walk_on(found, direction)
            if found.seconds[-1] == end:
                break
        return found

    def _walk_on(self, found: Crops, direction: int) -> Crops:
        """Look ever further until the person is gone, and then ever closer at where they went."""
        for reach in _REACHES_SECONDS:
            edge = found.seconds[-1] + direction * reach
            found, gone_by = self._look(found, edge, direction)
            if abs(edge - found.seconds[-1]) > longest_pause(bool(found.tracks[-1] != NO_TRACK)):
                break
        for _ in range(_MOST_CLOSER_LOOKS):
            if gone_by is not None:
                found, gone_by = self._look(found, gone_by, direction)
        return found

    def _look(self, found: Crops, edge: float, direction: int) -> tuple[Crops, float | None]:
        """Add to the crops found so far. Return also a time by which the person had gone, unless that is exact."""
        end = found[-1:]
        window = Window(int(end.cameras[0]), *sorted((float(end.seconds[0]), edge)))
        ahead = _until_silence(self.index.timeline(window)[::direction])
        if not len(ahead) or ahead.ids[-1] == end.ids[0]:
            return found, None
        sighted, gone_by = self._sample(found, ahead)
        return Crops.concatenate([found, sighted]), gone_by if len(ahead) > _SLOTS else None

    def _sample(self, found: Crops, ahead: Crops) -> tuple[Crops, float | None]:
        """Return the person's crops among a sample of those ahead, and a time by which they had gone, if any."""
        end = found[-1:]
        bounds = np.unique(np.linspace(0, len(ahead), _SLOTS + 1).astype(np.intp))
        starts, stops = bounds[:-1], bounds[1:]
        own = np.append(0, np.flatnonzero(is_same_track(ahead.tracks, end.tracks)))
        rows = np.unique([starts, (starts + stops) // 2, stops - 1, own[own.searchsorted(stops) - 1]])
        tried = self.index.get(ahead.ids[rows])
        rows = rows[ahead[rows].among(tried.ids)]
        alike = self._is_alike(tried, found)
        sighted, slots = tried[alike], stops.searchsorted(rows[alike], "right")
        sighted = sighted[: _unbroken(end, sighted, slots, ahead.seconds[starts], ahead.seconds[stops - 1])]
        if len(sighted) and sighted.ids[-1] == ahead.ids[-1]:
            return sighted, None
        next_slot = slots[len(sighted) - 1] + 1 if len(sighted) else 0
        return sighted, float(ahead.seconds[stops[min(next_slot, len(stops) - 1)] - 1])


def _until_silence(timeline: Crops) -> Crops:
    """Cut a timeline where the camera saw nobody for longer than a visit can pause."""
    gaps = np.abs(np.diff(timeline.seconds))
    rows = np.flatnonzero(gaps > LONGEST_PAUSE_SECONDS)
    rows = rows[gaps[rows] > longest_pause(timeline.tracks[rows + 1] != NO_TRACK)]
    return timeline[: rows[0] + 1] if len(rows) else timeline


def _unbroken(end: Crops, sighted: Crops, slots: Rows, slot_starts: Floats, slot_ends: Floats) -> int:
    """Count the sightings before the first absence, as far as the slots show it, that is too long for a visit."""
    earlier_slots, earlier = np.append(-1, slots[:-1]), Crops.concatenate([end, sighted])[:-1]
    last_seen = np.append(slot_ends, end.seconds)[earlier_slots]
    absences = np.where(slots > earlier_slots, np.abs(slot_starts[slots] - last_seen), 0)
    broken = absences > longest_pause(is_same_track(earlier.tracks, sighted.tracks))
    return int(broken.argmax()) if broken.any() else len(sighted)


def _in_order(crops: Crops) -> Crops:
    crops = crops[np.unique(crops.ids, return_index=True)[1]]
    return crops[crops.seconds.argsort(kind="stable")]
