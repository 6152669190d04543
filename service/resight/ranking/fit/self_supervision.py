"""Learning travel times and the meaning of a cosine from an unlabelled gallery, each from the other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from resight.ranking.arrays import Floats, Rows, sigmoid
from resight.ranking.fit.calibration import fit_odds
from resight.ranking.fit.evidence import Evidence
from resight.ranking.fit.neighbours import Neighbours
from resight.ranking.fit.ratios import Ratios
from resight.ranking.scale import Scale

_MOST_ROUNDS = 6
_SETTLED_STEPS = 0.2
_FEWEST_TRANSITS = 8
_LEAST_GAIN = 0.3
"""The mean log ratio that transits must get from curves that never saw them, or time is only noise here."""
_STRIPES = 16
_FLOOR = 0.05


@dataclass(frozen=True, slots=True)
class Lesson:
    evidence: list[Evidence]
    cosines: Floats
    ratios: Floats
    """With `cosines`, [visits, k]. Each is from curves that never saw its pair, and zero within one camera."""
    transits: float


def learn(stretches: Sequence[Neighbours], scale: Scale) -> Lesson | None:
    """Start from the likeliest matches by appearance. Return None unless their times prove informative."""
    # A stretch with very few visits has shorter rows, and nothing to add to the others.
    width = max((stretch.cosines.shape[1] for stretch in stretches), default=0)
    stretches = [stretch for stretch in stretches if stretch.cosines.shape[1] == width]
    if not width:
        return None
    crossing = np.concatenate([~stretch.pairs.within_camera for stretch in stretches])
    cosines = np.concatenate([stretch.cosines for stretch in stretches])
    evidence = [_weighted(stretch, _first_beliefs(stretch, scale)) for stretch in stretches]
    halves = [_halves(stretch) for stretch in stretches]
    even = np.inf
    for _ in range(_MOST_ROUNDS):
        weights = np.concatenate([part.weights for part in evidence])[crossing]
        if weights.sum() < _FEWEST_TRANSITS:
            return None
        held_out = _held_out_ratios(evidence, halves)
        ratios = np.concatenate(held_out) * crossing
        if np.average(np.log(ratios[crossing] + _FLOOR), weights=weights) < _LEAST_GAIN:
            return None
        odds = fit_odds(cosines.ravel()[crossing], ratios[crossing], scale)
        evidence = [
            _weighted(
                stretch,
                sigmoid(odds.of(stretch.cosines) + np.log(ratio + _FLOOR).reshape(stretch.cosines.shape)),
            )
            for stretch, ratio in zip(stretches, held_out, strict=True)
        ]
        if abs(odds.even - even) < _SETTLED_STEPS * scale.step:
            break
        even = odds.even
    evidence += [stretch.stays() for stretch in stretches]
    return Lesson(evidence, cosines, ratios.reshape(cosines.shape), float(weights.sum()))


def _first_beliefs(stretch: Neighbours, scale: Scale) -> Floats:
    elsewhere = ~stretch.pairs.within_camera.reshape(stretch.cosines.shape)
    best = np.where(elsewhere, stretch.cosines, -1).max(axis=1)
    return sigmoid(2 * (stretch.cosines - max(np.median(best), scale.between(0.8))) / scale.step)


def _weighted(stretch: Neighbours, beliefs: Floats) -> Evidence:
    weights = stretch.weights(beliefs)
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
