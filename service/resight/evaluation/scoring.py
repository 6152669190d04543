"""CMC and mean average precision (plain, not trapezoidal), in percent."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from resight.domain.errors import InvalidInput
from resight.evaluation.protocols import Trial

CMC_RANKS = 50


@dataclass(frozen=True, slots=True)
class Scores:
    cmc: tuple[float, ...]
    """`cmc[k - 1]` is the share of queries with a right answer among their first k."""
    mean_ap: float
    queries: int
    """How many were scored: a query with no right answer in the gallery is left out."""

    @property
    def rank1(self) -> float:
        return self.cmc[0]

    def __str__(self) -> str:
        return f"{self.rank1:.2f} / {self.mean_ap:.2f}"


def score_rankings(trial: Trial, rankings: Iterable[ArrayLike]) -> Scores:
    """Score one list of gallery positions for each query, best first.

    A list may stop early: right answers that it leaves out count as never found.
    """
    first_ranks, precisions = [], []
    for probe, ranking in zip(trial.query, rankings, strict=True):
        right, ignored = trial.judge(probe)
        if not right.any():
            continue
        rows = np.asarray(ranking, dtype=np.intp)
        ranks = np.flatnonzero(right[rows[~ignored[rows]]]) + 1
        first_ranks.append(ranks[0] if len(ranks) else np.inf)
        precisions.append((np.arange(1, len(ranks) + 1) / ranks).sum() / right.sum())
    if not precisions:
        raise InvalidInput(f"Under the {trial.protocol} protocol, no query has a match in another camera.")
    cmc = (np.array(first_ranks)[:, None] <= np.arange(1, CMC_RANKS + 1)).mean(axis=0)
    return Scores(tuple((100 * cmc).tolist()), 100 * float(np.mean(precisions)), len(precisions))


def score_similarities(trial: Trial, similarities: NDArray[np.floating[Any]]) -> Scores:
    """Score a [query, gallery] matrix in which higher means more alike."""
    if similarities.shape != (len(trial.query), len(trial.gallery)):
        raise ValueError(f"A matrix of shape {similarities.shape} does not fit the trial.")
    return score_rankings(trial, (np.argsort(-row) for row in similarities))
