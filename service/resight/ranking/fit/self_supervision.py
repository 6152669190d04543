"""Learning travel times from an unlabelled gallery: likely matches give times, and times give better matches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from resight.ranking.arrays import Floats, Rows
from resight.ranking.fit.evidence import Evidence
from resight.ranking.fit.neighbours import Neighbours
from resight.ranking.fit.ratios import Ratios
from resight.ranking.scale import Scale
from resight.ranking.travel_times import to_scores

_ROUNDS = 2
_MATCH_SHARE = 0.8
"""The share of a typical match's cosine at which two visits are as likely to be one person as not."""
_LEAST_GAIN = 4.0
_LEAST_GAIN_A_TRANSIT = 0.1
"""The log likelihood that transits must gain from curves that never saw them, or time is only noise here."""
_STRIPES = 16


@dataclass(frozen=True, slots=True)
class SelfTaught:
    """What a gallery teaches by itself."""

    transits: float = 0
    evidence: Sequence[Evidence] = ()
    """Empty unless the times of the transits proved informative."""
    match_cosine: float = 0
    """The mean cosine of the transits."""


def learn(stretches: Sequence[Neighbours], scale: Scale) -> SelfTaught:
    """Start from the likeliest matches by appearance, and let their times correct the choice."""
    # A stretch with very few visits has shorter rows, and nothing to add to the others.
    width = max((stretch.cosines.shape[1] for stretch in stretches), default=0)
    stretches = [stretch for stretch in stretches if stretch.cosines.shape[1] == width]
    if not width:
        return SelfTaught()
    log_odds = [2 * (stretch.cosines - scale.between(_MATCH_SHARE)) / scale.step for stretch in stretches]
    evidence = [_weighted(stretch, odds) for stretch, odds in zip(stretches, log_odds, strict=True)]
    halves = [_halves(stretch) for stretch in stretches]
    for round_ in range(_ROUNDS):
        ratios = _held_out_ratios(evidence, halves)
        # Later rounds choose pairs by their times, so only the first is a fair test of them.
        if round_ == 0 and not _times_tell(weights := _transit_weights(evidence), np.concatenate(ratios)):
            return SelfTaught(float(weights.sum()))
        evidence = [
            _weighted(stretch, odds + to_scores(ratio, 1).reshape(odds.shape))
            for stretch, odds, ratio in zip(stretches, log_odds, ratios, strict=True)
        ]
    weights, cosines = _transit_weights(evidence), np.concatenate([stretch.cosines for stretch in stretches])
    evidence += [stretch.stays() for stretch in stretches]
    return SelfTaught(float(weights.sum()), evidence, float(np.average(cosines.ravel(), weights=weights)))


def _transit_weights(evidence: Sequence[Evidence]) -> Floats:
    return np.concatenate([part.weights * ~part.within_camera for part in evidence])


def _times_tell(weights: Floats, ratios: Floats) -> bool:
    """Half of the pairs may be strangers, so a pair at an unlikely time costs little."""
    return bool(weights @ np.log((1 + ratios) / 2) > max(_LEAST_GAIN, _LEAST_GAIN_A_TRANSIT * weights.sum()))


def _weighted(stretch: Neighbours, log_odds: Floats) -> Evidence:
    weights = stretch.weights(log_odds)
    return replace(stretch.pairs, weights=weights, transits=weights)


def _halves(stretch: Neighbours) -> Rows:
    """Split the pairs by alternate stripes of time, so that one walk seldom lands in both halves."""
    count = len(stretch.others)
    earlier = np.minimum(np.arange(count)[:, None], stretch.others)
    halves: Rows = earlier.ravel() * _STRIPES // count % 2
    return halves


def _held_out_ratios(evidence: Sequence[Evidence], halves: Sequence[Rows]) -> list[Floats]:
    """Score each half of the pairs with curves fitted to the other."""
    first, second = (
        Ratios.estimate(
            [
                replace(part, weights=part.weights * (half == side))
                for part, half in zip(evidence, halves, strict=True)
            ]
        )
        for side in (0, 1)
    )
    return [
        np.where(half == 0, second.of(part), first.of(part))
        for part, half in zip(evidence, halves, strict=True)
    ]
