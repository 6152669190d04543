"""Fitting the ranking's weights to labelled examples. The features come from the service's own code."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace

import numpy as np
import torch
from torch.nn.functional import softplus

from benchmarks.sites.examples import Example
from resight.ranking.weights import WEIGHTS, Graph

_OWN_CAMERA_WEIGHT = 0.05
"""Benchmarks ignore the person's crops in the probe's camera, but an investigator wants them ranked too."""
_FIRST_MATCH_WEIGHTS = 4, 3
"""Without times and with them. Without, the best guess is often wrong, and ranks 5 and 20 need guarding."""
_FIRST_GRAPH = Graph(
    pooling_cosine=0.6,
    pooling_seconds=10,
    repeat_cosine=0.9,
    link_margin=2,
    same_camera_penalty=3,
    probe_weight=0.3,
)
_GRAPH_FACTORS = (0.7, 1.3)
_LEAST_IMPROVEMENT = 0.01


def minimise(
    features: np.ndarray, loss_of: Callable[[torch.Tensor], torch.Tensor]
) -> tuple[np.ndarray, float]:
    """Return the weights of the last axis under which the weighted sums have the least loss, and that loss."""
    values = torch.from_numpy(np.asarray(features, np.float32))
    sizes = values.flatten(0, -2).square().mean(0).sqrt() + 0.1
    weights = torch.zeros(len(sizes), requires_grad=True)
    optimiser = torch.optim.LBFGS(
        [weights], max_iter=200, tolerance_change=1e-7, line_search_fn="strong_wolfe"
    )

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        value = loss_of(values @ (weights / sizes))
        value.backward()
        return value

    optimiser.step(loss)
    return (weights / sizes).detach().numpy(), loss().item()


def named(names: Sequence[str], weights: np.ndarray) -> dict[str, float]:
    return {name: round(float(weight), 3) for name, weight in zip(names, weights, strict=True)}


def _padded(rows: Sequence[np.ndarray]) -> np.ndarray:
    padded = np.zeros((len(rows), max(map(len, rows)), *rows[0].shape[1:]), np.float32)
    for place, row in enumerate(rows):
        padded[place, : len(row)] = row
    return padded


def fit_score(examples: Sequence[Example], graph: Graph) -> tuple[dict[str, float], float]:
    """The loss grows with the rank of each right answer, as mAP falls, and with that of the first, as CMC does."""
    examples = [example for example in examples if example.matches]
    described = [example.scored(replace(WEIGHTS, graph=graph)).features for example in examples]
    right, own = (
        _padded([e.same & (e.elsewhere == elsewhere) for e in examples]) for elsewhere in (True, False)
    )
    shares = torch.from_numpy(
        right / right.sum(axis=1, keepdims=True).clip(1)
        + _OWN_CAMERA_WEIGHT * own / own.sum(axis=1, keepdims=True).clip(1)
    )
    only_wrong = torch.from_numpy((_padded([~e.same for e in examples]) - 1) * 1e4)
    only_right, timed = (
        torch.from_numpy((right - 1) * 1e4),
        [bool(e.ranker.journeys.origins) for e in examples],
    )
    firsts = torch.from_numpy(right.any(axis=1) * np.take(_FIRST_MATCH_WEIGHTS, timed))

    def loss_of(scores: torch.Tensor) -> torch.Tensor:
        rivals = torch.logsumexp(scores + only_wrong, dim=1, keepdim=True)
        first = (scores + only_right).amax(dim=1, keepdim=True)
        ahead_of_first = torch.sigmoid(scores + only_wrong - first).sum(dim=1)
        every = (softplus(rivals - scores).log1p() * shares).sum()
        return (every + (firsts * ahead_of_first.log1p()).sum()) / len(scores)

    weights, loss = minimise(_padded([np.column_stack([*each.values()]) for each in described]), loss_of)
    return named([*described[0]], weights), loss


def fit_graph(examples: Sequence[Example]) -> Graph:
    """Move each constant in turn for as long as that clearly helps, with the score's weights fitted afresh."""
    graph, best = _FIRST_GRAPH, fit_score(examples, _FIRST_GRAPH)[1]
    for constant in fields(Graph):
        for factor in _GRAPH_FACTORS:
            while True:
                tried = replace(graph, **{constant.name: round(factor * getattr(graph, constant.name), 3)})
                if (loss := fit_score(examples, tried)[1]) > best - _LEAST_IMPROVEMENT:
                    break
                graph, best = tried, loss
        print(f"{constant.name} = {getattr(graph, constant.name)}: loss {best:.4f}", flush=True)
    return graph
