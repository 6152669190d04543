"""From scores to probabilities, for one network at one site."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from resight.ranking.arrays import Floats, sigmoid
from resight.ranking.joint import Timing
from resight.ranking.travel_times import uncompressed

_COMPETITION = 0.3
_CLOSE_BEHIND = 4.0
_UNUSUAL_JOURNEY = 2.0
"""The log odds against a person who is there only at unlikely times."""


@dataclass(frozen=True, slots=True)
class Odds:
    """The log odds that two crops show one person, before their times are looked at."""

    even: float
    """The cosine at which the odds are even."""
    step: float

    def of(self, cosines: Floats) -> Floats:
        return (cosines - self.even) / self.step


@dataclass(frozen=True, slots=True)
class Calibration:
    odds: Odds
    """To which a time score is added."""
    untimed: float = 0.0
    """What is added instead, where time cannot be used."""
    presence: float = 0.0
    """The best candidate's log odds at which the person is as likely to be in the gallery as not."""
    untimed_presence: float = 0.0
    compression: float = 1.0
    """That of the time scores, which is undone here."""

    def probabilities(self, cosines: Floats, timing: Timing, elsewhere: NDArray[np.bool_]) -> Floats:
        """Return the chance that each candidate is the person.

        Somebody who was there usually leaves a strong match, so a weak best match lowers all the others; and
        one that trails a strong match is likelier to be a look-alike. The probe's own camera is judged apart,
        because finding the probe's own visit says nothing about the other cameras.
        """
        trust = timing.trust * timing.known
        times = uncompressed(timing.scores, self.compression)
        logits = self.odds.of(cosines) + trust * times + (1 - trust) * self.untimed
        untimed_presence = self.untimed_presence + _UNUSUAL_JOURNEY * timing.known
        margins = logits - trust * self.presence - (1 - trust) * untimed_presence
        best = np.where(
            elsewhere, margins.max(where=elsewhere, initial=-np.inf), margins.max(initial=-np.inf)
        )
        return sigmoid(logits - _COMPETITION * np.maximum(best - margins - _CLOSE_BEHIND, 0)) * sigmoid(best)
