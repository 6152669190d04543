"""From scores to probabilities, for one network at one site.

Without labels, time is the witness. Among pairs of any one cosine, the share that are the same person shows in
how many have the gaps that people really take (record linkage after Fellegi and Sunter, 1969).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from resight.ranking.arrays import Floats, evenly, sigmoid, softmax
from resight.ranking.joint import Timing
from resight.ranking.scale import Scale
from resight.ranking.travel_times import to_scores, uncompressed

_MOST_PAIRS = 12_000
_MOST_PROBES = 2000
_STEP_FACTORS = 2.0 ** np.linspace(-1, 1.5, 11)
_DILUTION = 0.25
"""Under 1, because the very closest strangers are often companions, who do not multiply with the gallery."""
_COMPETITION = 0.3
_CLOSE_BEHIND = 4.0
_UNUSUAL_JOURNEY = 2.0
"""The log odds against a person who is there only at unlikely times."""


@dataclass(frozen=True, slots=True)
class Verdicts:
    """Pairs of crops that people reviewed."""

    cosines: Floats
    time_scores: Floats
    same: NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class Odds:
    """The log odds that two crops show one person, before their times are looked at."""

    even: float
    """The cosine at which the odds are even."""
    step: float

    def of(self, cosines: Floats) -> Floats:
        return (cosines - self.even) / self.step

    @classmethod
    def fit(cls, cosines: Floats, ratios: Floats, scale: Scale, verdicts: Verdicts | None = None) -> Self:
        """Return the posterior mean over a grid. `ratios` must come from curves that never saw these pairs."""
        sample = evenly(len(cosines), _MOST_PAIRS)
        cosines, ratios = cosines[sample].astype(np.float32), ratios[sample].astype(np.float32)
        evens = np.linspace(scale.between(0.3), 1, 64, dtype=np.float32)[:, None]
        steps = scale.step * _STEP_FACTORS
        likelihoods = np.empty((len(steps), len(evens)))
        for row, step in enumerate(steps.tolist()):
            matches = sigmoid((cosines - evens) / step)
            likelihoods[row] = np.log(matches * ratios + (1 - matches) + 1e-6).sum(axis=1, dtype=np.float64)
            if verdicts is not None:
                logits = (verdicts.cosines - evens) / step + verdicts.time_scores
                likelihoods[row] -= np.logaddexp(0, np.where(verdicts.same, -logits, logits)).sum(axis=1)
        posterior = softmax((likelihoods - 8 * np.log2(_STEP_FACTORS)[:, None] ** 2).ravel()).reshape(
            likelihoods.shape
        )
        return cls(float(posterior.sum(axis=0) @ evens[:, 0]), float(posterior.sum(axis=1) @ steps))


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

    @classmethod
    def fit(
        cls,
        cosines: Floats,
        ratios: Floats,
        scale: Scale,
        verdicts: Verdicts | None,
        *,
        compression: float,
        sampled: float,
    ) -> Self:
        """Calibrate on visits and their neighbours, as [visits, k] arrays; a ratio of zero marks a pair to skip.

        `sampled` is the share of the gallery that a visit was compared with. A look-alike from the whole gallery
        is less likely to be the person than one from that part.
        """
        used = ratios > 0
        odds = Odds.fit(cosines[used], ratios[used], scale, verdicts)
        sample = evenly(len(cosines), _MOST_PROBES)
        looks = np.where(used, odds.of(cosines), -np.inf)[sample]
        joint = looks + uncompressed(to_scores(ratios[sample], compression), compression)
        matches = np.random.default_rng(0).random((len(sample), 1)) < sigmoid(joint)
        return cls(
            odds,
            _DILUTION * float(np.log(sampled)),
            # Strangers, too, come with several visits each, which removing pairs one by one does not show.
            _presence(joint, matches) + float(np.log1p(matches.sum(axis=1).mean())),
            _presence(looks, matches),
            compression,
        )

    @classmethod
    def of_verdicts(cls, verdicts: Verdicts, scale: Scale) -> Self:
        return cls(Odds.fit(np.empty(0), np.empty(0), scale, verdicts))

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


def _presence(logits: Floats, matches: NDArray[np.bool_]) -> float:
    """Score each probe as it is and again without its matches, and find the best score that divides the two."""
    present = logits.max(axis=1)[matches.any(axis=1)]
    absent = np.where(matches, -np.inf, logits).max(axis=1)
    absent = absent[np.isfinite(absent)]
    if not len(present) or not len(absent):
        return 0.0
    thresholds = np.linspace(-4, 8, 121)[:, None]
    losses = np.logaddexp(0, thresholds - present).mean(axis=1) + np.logaddexp(0, absent - thresholds).mean(
        axis=1
    )
    return float(thresholds[losses.argmin(), 0])
