"""The time half of the joint metric, and how far one query should rely on it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from resight.domain.columns import Crops
from resight.ranking.arrays import Floats, softmax
from resight.ranking.probes import Origin
from resight.ranking.travel_times import TravelTimes

_SHARPNESS = 1.5
_EVEN_AGREEMENT = 1.3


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


def trust_in_time(looks: Floats, times: Floats, elsewhere: NDArray[np.bool_]) -> float:
    """Return the chance that this person moves as others do and that the probe's clock is right.

    `looks` are log odds by appearance. If the closest look-alikes in other cameras all stand at unlikely times,
    it is time that gives way.
    """
    if not elsewhere.any():
        elsewhere = ~elsewhere
    agreement: float = float(softmax(_SHARPNESS * looks[elsewhere]) @ np.exp(times[elsewhere])) ** _SHARPNESS
    return agreement / (agreement + _EVEN_AGREEMENT)
