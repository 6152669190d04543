"""The time half of the joint metric, and how far one query should rely on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from resight.domain.columns import Crops
from resight.ranking.arrays import Floats, Rows, softmax
from resight.ranking.probes import Origin
from resight.ranking.travel_times import TravelTimes

_FOCUS = 1.6
_WITNESSES = 16
_FIRST_PAGE = 20
_LOOK_ALIKES = 5


@dataclass(frozen=True, slots=True)
class Timing:
    """What time says about each candidate of one query."""

    scores: Floats
    known: NDArray[np.bool_]
    """Whether the travel times describe the candidate's camera."""
    trust: float


def time_scores(
    travel: TravelTimes, origins: Sequence[Origin], crops: Crops, short_gap_seconds: float | None = None
) -> Floats:
    """A crop is plausible if it follows from any one of the probes, so their ratios are averaged.

    With `short_gap_seconds`, the scores fade to nothing for gaps well past it.
    """
    scores = [
        travel.scores(at.camera, at.seconds, crops.cameras, crops.seconds, at.uncertainty) for at in origins
    ]
    if short_gap_seconds:
        for score, at in zip(scores, origins, strict=True):
            score /= 1 + ((crops.seconds - at.seconds) / short_gap_seconds) ** 4
    return scores[0] if len(scores) == 1 else np.log(np.exp(scores).mean(axis=0))


@dataclass(frozen=True, slots=True)
class Doubt:
    """If the closest look-alikes in other cameras all stand at unlikely times, it is time that gives way."""

    even: float = 0.2
    """The look-alikes' time score at which time is half trusted."""
    sharpness: float = 1.5

    def trust(self, looks: Floats, times: Floats, elsewhere: NDArray[np.bool_]) -> float:
        """Return the chance that this person moves as others do and that the probe's clock is right.

        `looks` are log odds by appearance.
        """
        if not elsewhere.any():
            elsewhere = ~elsewhere
        weights = softmax(_FOCUS * looks[elsewhere])
        # Only the closest count against time, or a month of people in one uniform would outvote any journey.
        agreement = math.log(weights @ np.exp(times[elsewhere]) / np.sort(weights)[-_WITNESSES:].sum())
        return 1 / (1 + math.exp(self.sharpness * (self.even - agreement)))


def keep_look_alikes_in_sight(cosines: Floats, eligible: NDArray[np.bool_]) -> Rows:
    """Reorder a ranking so that the closest few of the eligible look-alikes are on its first page.

    Whatever time says, the thief who ran or hid is then seen. Those that have to move join the end of the page.
    """
    others = np.flatnonzero(eligible)
    wanted = np.zeros(len(cosines), np.bool_)
    wanted[others[np.argsort(-cosines[others], kind="stable")[:_LOOK_ALIKES]]] = True
    wanted[np.flatnonzero(~wanted)[: _FIRST_PAGE - wanted.sum()]] = True
    return np.argsort(~wanted, kind="stable")
