"""Fitting the odds of a match.

Without labels, time is the witness. Among pairs of any one cosine, the share that are the same person shows in
how many have the gaps that people really take (record linkage after Fellegi and Sunter, 1969).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from resight.ranking.arrays import Floats, evenly, sigmoid, softmax
from resight.ranking.calibration import Calibration, Odds
from resight.ranking.scale import Scale
from resight.ranking.travel_times import to_scores, uncompressed

_MOST_PAIRS = 12_000
_MOST_PROBES = 2000
_STEP_FACTORS = 2.0 ** np.linspace(-1, 1.5, 11)
_DILUTION = 0.25
"""Under 1, because the very closest strangers are often companions, who do not multiply with the gallery."""


@dataclass(frozen=True, slots=True)
class Verdicts:
    """Pairs of crops that people reviewed."""

    cosines: Floats
    time_scores: Floats
    same: NDArray[np.bool_]


def fit_odds(cosines: Floats, ratios: Floats, scale: Scale, verdicts: Verdicts | None = None) -> Odds:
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
    return Odds(float(posterior.sum(axis=0) @ evens[:, 0]), float(posterior.sum(axis=1) @ steps))


def fit_calibration(
    cosines: Floats,
    ratios: Floats,
    scale: Scale,
    verdicts: Verdicts | None,
    *,
    compression: float,
    sampled: float,
) -> Calibration:
    """Calibrate on visits and their neighbours, as [visits, k] arrays; a ratio of zero marks a pair to skip.

    `sampled` is the share of the gallery that a visit was compared with. A look-alike from the whole gallery
    is less likely to be the person than one from that part.
    """
    used = ratios > 0
    odds = fit_odds(cosines[used], ratios[used], scale, verdicts)
    sample = evenly(len(cosines), _MOST_PROBES)
    looks = np.where(used, odds.of(cosines), -np.inf)[sample]
    joint = looks + uncompressed(to_scores(ratios[sample], compression), compression)
    matches = np.random.default_rng(0).random((len(sample), 1)) < sigmoid(joint)
    return Calibration(
        odds,
        _DILUTION * float(np.log(sampled)),
        # Strangers, too, come with several visits each, which removing pairs one by one does not show.
        _presence(joint, matches) + float(np.log1p(matches.sum(axis=1).mean())),
        _presence(looks, matches),
        compression,
    )


def calibrate_by_verdicts(verdicts: Verdicts, scale: Scale) -> Calibration:
    return Calibration(fit_odds(np.empty(0), np.empty(0), scale, verdicts))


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
