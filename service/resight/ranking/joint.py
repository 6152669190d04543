"""The time half of the joint metric, and how far one query should rely on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from resight.domain.columns import Crops
from resight.ranking.arrays import Floats, largest, softmax
from resight.ranking.probes import Origin
from resight.ranking.travel_times import TravelTimes

_FOCUS = 2
"""Above 1, so that one clear look-alike at the wrong time outweighs a punctual crowd of poor ones."""
_HALF_TRUST_SCORE = -2.6
"""The look-alikes' time score at which time is half trusted. The lowest is -3. Raising it helps the thief."""
_TRUST_SLOPE = 3
_WITNESSES = 16
_FIRST_PAGE = 20
_LOOK_ALIKES = 5


@dataclass(frozen=True, slots=True)
class Journeys:
    """The time scores of one query. With no travel times or no origins, all are zero."""

    travel: TravelTimes | None = None
    origins: Sequence[Origin] = ()
    short_gap_seconds: float | None = None
    """If given, the scores fade to nothing for gaps well past it."""

    def to(self, crops: Crops) -> Floats:
        """A crop is plausible if it follows from any one of the probes, so their ratios are averaged."""
        if not (self.travel and self.origins and len(crops)):
            return np.zeros(len(crops), np.float32)
        scores = [
            self.travel.scores(at.camera, at.seconds, crops.cameras, crops.seconds, at.uncertainty)
            for at in self.origins
        ]
        if self.short_gap_seconds:
            for score, at in zip(scores, self.origins, strict=True):
                score /= 1 + ((crops.seconds - at.seconds) / self.short_gap_seconds) ** 4
        return np.asarray(scores[0] if len(scores) == 1 else np.log(np.exp(scores).mean(axis=0)), np.float32)

    def between(self, firsts: Crops, seconds: Crops) -> Floats:
        if not (self.travel and self.origins):
            return np.zeros((len(firsts), len(seconds)), np.float32)
        return self.travel.between(firsts, seconds)


def time_trust(log_odds: Floats, times: Floats, elsewhere: NDArray[np.bool_]) -> float:
    """Return the chance that this person moves as others do and that the probe's clock is right.

    If the closest look-alikes in other cameras, by `log_odds`, all stand at unlikely times, time gives way.
    """
    if not times.any():
        return 0
    if not elsewhere.any():
        elsewhere = ~elsewhere
    weights = softmax(_FOCUS * log_odds[elsewhere])
    # Only the closest count against time, or a month of people in one uniform would outvote any journey.
    agreement = math.log(weights @ np.exp(times[elsewhere]) / np.sort(weights)[-_WITNESSES:].sum())
    return 1 / (1 + math.exp(_TRUST_SLOPE * (_HALF_TRUST_SCORE - agreement)))


def lift_look_alikes(scores: Floats, cosines: Floats, eligible: NDArray[np.bool_]) -> Floats:
    """Raise the scores of the closest few eligible look-alikes just enough to put them on the first page.

    Whatever time says, the thief who ran or hid is then seen.
    """
    if len(scores) <= _FIRST_PAGE or not eligible.any():
        return scores
    closest = np.flatnonzero(eligible)[largest(cosines[eligible], _LOOK_ALIKES)]
    first_left_out = np.sort(np.delete(scores, closest))[len(closest) - _FIRST_PAGE - 1]
    lifted = scores.copy()
    lifted[closest] = np.maximum(scores[closest], np.nextafter(first_left_out, np.inf))
    return lifted
