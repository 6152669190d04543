"""Fitting the weights that turn scores into probabilities, and the limits of `confident`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from benchmarks.sites.examples import Example
from benchmarks.sites.fitting import minimise, named
from resight.domain.flaws import Flaws, are_indistinct
from resight.ranking.probabilities import presence_features, probability_features, returning_features
from resight.ranking.weights import Features, Weights, weigh

_FEWEST_ABSENT = 10
_SHOWN = 20
_WRONG_FOR_PRESENT, _WRONG_FOR_ABSENT = 0.055, 0.04
"""Over all scenarios together. The aim of a tenth must hold on the hardest site too."""


def _logistic(features: Sequence[Features], right: np.ndarray, shares: np.ndarray) -> dict[str, float]:
    table = np.concatenate([np.column_stack([*each.values()]) for each in features])
    targets, weights = torch.tensor(right * 1.0).float(), torch.tensor(shares / shares.mean()).float()
    fitted, _ = minimise(table, lambda logits: binary_cross_entropy_with_logits(logits, targets, weights))
    return named([*features[0]], fitted)


def _rows(features: Features, rows: np.ndarray) -> Features:
    return {name: column[rows] for name, column in features.items()}


def calibrate(examples: Sequence[Example], weights: Weights) -> Weights:
    """The question is whether the person went anywhere else. In each scenario, yes and no weigh the same."""
    counts = Counter((example.scenario, example.matches > 0) for example in examples)
    examples = [
        e
        for e in examples
        if e.site.calibrated
        and "late" not in e.scenario
        and e.elsewhere.any()
        and counts[e.scenario, False] >= _FEWEST_ABSENT
    ]
    present = np.array([e.matches > 0 for e in examples])
    shares = np.array([1 / counts[e.scenario, e.matches > 0] for e in examples])
    scored = [e.scored(weights) for e in examples]
    best = [
        np.flatnonzero(e.elsewhere)[[s.evidence[e.elsewhere].argmax()]]
        for e, s in zip(examples, scored, strict=True)
    ]
    shown = [np.argsort(-each.scores)[:_SHOWN] for each in scored]

    features = [presence_features(s, e.site.scale) for e, s in zip(examples, scored, strict=True)]
    presence = _logistic([_rows(f, rows) for f, rows in zip(features, best, strict=True)], present, shares)
    log_odds = [weigh(presence, each) for each in features]

    pairs = [
        _rows(probability_features(*each[:2]), each[2]) for each in zip(scored, log_odds, shown, strict=True)
    ]
    same = np.concatenate([e.same[rows] for e, rows in zip(examples, shown, strict=True)])
    probability = _logistic(pairs, same, shares.repeat([len(rows) for rows in shown]))

    later = [np.flatnonzero(s.features["same_camera"] * (s.relations.times <= 0) * s.timed) for s in scored]
    returns = [
        returning_features(s, s.relations.pooled_cosines[rows], e.site.scale)
        for e, s, rows in zip(examples, scored, later, strict=True)
        if "returns" in e.scenario
    ]
    came_back = np.concatenate(
        [e.same[rows] for e, rows in zip(examples, later, strict=True) if "returns" in e.scenario]
    )
    returning = _logistic(returns, came_back, np.ones(len(came_back)))

    highest = np.array([odds[e.elsewhere].max() for e, odds in zip(examples, log_odds, strict=True)])
    flaws = np.array([e.ranker.probes.flaws for e in examples])
    answerable = np.array([each.timed for each in scored]) & ~are_indistinct(flaws)
    grey = flaws & Flaws.COLOURLESS != 0

    def limit(kind: np.ndarray, share_below: float) -> float:
        rows = kind & answerable
        return round(
            np.quantile(highest[rows], share_below, weights=shares[rows], method="inverted_cdf").item(), 2
        )

    return replace(
        weights,
        presence=presence,
        returning=returning,
        probability=probability,
        present_above=limit(~present, 1 - _WRONG_FOR_ABSENT),
        absent_below=limit(present & ~grey, _WRONG_FOR_PRESENT),
        absent_below_if_grey=limit(present & grey, _WRONG_FOR_PRESENT),
    )
