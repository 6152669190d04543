"""Does every fitted number earn its place? Each is set to zero in turn, on the service's own shortlists."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace

import numpy as np

from benchmarks.sites.examples import Example
from resight.ranking.probabilities import Chances
from resight.ranking.weights import Graph, Weights

_FIGURES = ("rank-1", "rank-5", "mAP", "true", "false", "the right crops' probability")


def _zeroed(weights: Weights) -> Iterator[tuple[str, Weights]]:
    for constant in fields(Graph):
        yield f"graph.{constant.name}", replace(weights, graph=replace(weights.graph, **{constant.name: 0}))
    for group in ("score", "probability", "presence", "returning"):
        values = getattr(weights, group)
        for name in values:
            yield f"{group}.{name}", replace(weights, **{group: values | {name: 1e-9}})
    for name in ("present_above", "absent_below", "absent_below_if_grey"):
        yield name, replace(weights, **{name: 0})


def _figures(example: Example, weights: Weights) -> list[float]:
    scored = example.scored(weights)
    chances = Chances.of(
        scored, example.crops.flaws, example.site.scale, example.ranker.probes.flaws, weights
    )
    order = np.argsort(-scored.scores)
    places = np.flatnonzero(example.same[order][(example.elsewhere | ~example.same)[order]]) + 1
    first = places.min(initial=len(order))
    precision = (np.arange(1, len(places) + 1) / places).sum() / max(example.matches, 1)
    ranks = [first == 1, first <= 5, precision] if example.matches else [np.nan] * 3
    if not example.site.calibrated or not example.same.any():
        return [*ranks, np.nan, np.nan, np.nan]
    confident = chances[example.elsewhere].confident(weights, example.ranker.probes.flaws)
    return [*ranks, confident is True, confident is False, chances.probabilities[example.same].mean()]


def ablate(examples: Sequence[Example], weights: Weights) -> None:
    """Print the figure that moves the most, in points."""

    def means(tried: Weights) -> np.ndarray:
        return 100 * np.nanmean([_figures(example, tried) for example in examples], axis=0)

    usual = means(weights)
    for name, tried in _zeroed(weights):
        moves = means(tried) - usual
        most = np.abs(moves).argmax()
        print(f"{name:<34}{_FIGURES[most]:>30} {moves[most]:+6.1f}", flush=True)
