"""The fitted travel times: a time score for any two cameras and any gap."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from resight.domain.columns import CameraKeys, Crops, Seconds, Window
from resight.ranking.arrays import Floats, Rows, find, largest
from resight.ranking.gaps import BINS, EDGES, to_bins

_UNUSUAL_SHARE = 0.05
"""The share of people whom no curve describes, such as the thief who runs. No gap is ever ruled out."""
_HIGHEST_SCORE = 4.5
PLAUSIBLE_SCORE = 1.0
_MOST_WINDOWS = 48


def to_scores(ratios: Floats, compression: float) -> Floats:
    logs = np.log(_UNUSUAL_SHARE + (1 - _UNUSUAL_SHARE) * ratios)
    scores: Floats = np.minimum(np.minimum(logs, logs / compression), _HIGHEST_SCORE)
    return scores


def uncompressed(scores: Floats, compression: float) -> Floats:
    logs: Floats = np.maximum(scores, scores * compression)
    return logs


@dataclass(frozen=True)
class TravelTimes:
    """A time score is the log of a likelihood ratio: zero says nothing, and is what an unknown camera gets."""

    routes: NDArray[np.int64]
    curves: NDArray[np.float16]
    """[routes + 1, BINS] time scores, laid out as in Ratios."""
    samples: Floats
    """[routes, 2, sources] transits, in the route's direction and against it."""
    typical_seconds: Floats
    """[routes, 2]"""
    cameras: CameraKeys
    """Sorted."""
    well_known: NDArray[np.bool_]
    """For each camera, whether so many transits were seen that an unseen route must be rare."""
    valid_from: Seconds
    """For each camera, when it was last moved. Earlier crops are scored as from an unknown camera."""
    compression: float
    """What log ratios above zero were divided by, to keep typical transits under the highest score."""
    _plausible: dict[int, tuple[Rows, Floats, Floats]] = field(default_factory=dict, init=False, repr=False)

    def slots(self, cameras: CameraKeys, seconds: Seconds) -> Rows:
        """Return each sighting's position in `cameras`, or -1 where the curves do not describe it."""
        slots = find(self.cameras, cameras)
        return np.where(seconds >= self.valid_from[slots], slots, -1)

    def between(self, firsts: Crops, seconds: Crops) -> NDArray[np.float32]:
        """Return the time score from each of the first crops to each of the second."""
        curves, rows = self._table
        origins, destinations = (self.slots(crops.cameras, crops.seconds) for crops in (firsts, seconds))
        bins = to_bins(seconds.seconds - firsts.seconds[:, None])
        return curves.take(rows[origins[:, None], destinations] * BINS + bins)

    def scores(
        self, camera: int, seconds: float, cameras: CameraKeys, other_seconds: Seconds, uncertainty: float = 0
    ) -> Floats:
        """Score sightings against one whose true time lies anywhere within `uncertainty` of `seconds`."""
        curves, rows = self._table
        row = rows[self.slot(camera, seconds)][self.slots(cameras, other_seconds)]
        gaps = other_seconds - seconds
        if uncertainty < 1:
            return np.asarray(curves.take(row * BINS + to_bins(gaps)))
        used, row = np.unique(row, return_inverse=True)
        ratios = np.exp(uncompressed(curves[used].astype(np.float64), self.compression))
        areas = np.cumsum(ratios * np.diff(EDGES), axis=1)
        ends = gaps + np.array([[-uncertainty], [uncertainty]])
        bins = to_bins(ends)
        low, high = areas[row, bins] + ratios[row, bins] * (ends - EDGES[bins + 1])
        logs = np.log(np.maximum((high - low) / (2 * uncertainty), _UNUSUAL_SHARE))
        return np.asarray(np.minimum(logs, logs / self.compression))

    def windows(self, camera: int, seconds: float, uncertainty: float = 0) -> list[Window]:
        """Return where and when a person seen here is most likely to be seen too."""
        slot = self.slot(camera, seconds)
        if slot not in self._plausible:
            self._plausible[slot] = self._plausible_gaps(slot)
        slots, starts, stops = self._plausible[slot]
        since, until = starts + (seconds - uncertainty), stops + (seconds + uncertainty)
        return list(map(Window, self.cameras[slots].tolist(), since.tolist(), until.tolist()))

    def slot(self, camera: int, seconds: float) -> int:
        return int(self.slots(np.array([camera], np.int32), np.array([seconds]))[0])

    def _plausible_gaps(self, slot: int) -> tuple[Rows, Floats, Floats]:
        curves, rows = self._table
        scores = curves[rows[slot, :-1]]
        slots, changes = np.nonzero(np.diff(scores > PLAUSIBLE_SCORE, axis=1, prepend=False, append=False))
        slots, starts, stops = slots[::2], changes[::2], changes[1::2]
        sums = np.pad(np.exp(scores).cumsum(axis=1), [(0, 0), (1, 0)])
        best = largest(sums[slots, stops] - sums[slots, starts], _MOST_WINDOWS)
        return slots[best], EDGES[starts[best]], EDGES[stops[best]]

    @cached_property
    def _table(self) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
        """Every curve in both directions, then zeros; and the row for each pair of slots, -1 included."""
        curves = np.concatenate([self.curves, self.curves[:, ::-1], np.zeros((1, BINS))], dtype=np.float32)
        known = np.append(self.well_known, False)
        unseen = known[:, None] & known & ~np.eye(len(known), dtype=bool)
        rows = np.where(unseen, len(self.routes), len(curves) - 1).astype(np.int32)
        first, second = find(self.cameras, self.routes >> 32), find(self.cameras, self.routes & 0xFFFFFFFF)
        rows[first, second] = np.arange(len(self.routes))
        rows[second, first] = np.arange(len(self.routes)) + len(self.curves)
        return curves, rows
