"""A busy month: the same crowd of other people on each of 29 more days."""

from collections.abc import Iterator

import numpy as np

from benchmarks.sites.recordings import NOBODY, Shots

_DAY_SECONDS = 86_400


def other_days(shots: Shots, vectors: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each day's embeddings and times. New people are the gallery's, reflected along half of its axes.

    That keeps how one person's crops vary and how strangers differ. The leading axes are left alone, as many as
    makes new people resemble the real ones as closely, at the 99.99th percentile, as real strangers do.
    """
    axes = np.linalg.eigh(vectors.T @ vectors)[1][:, ::-1]
    coordinates, random = vectors @ axes, np.random.default_rng(0)
    probes = np.flatnonzero(shots.people != NOBODY)[::40]
    real = np.quantile((vectors[probes] @ vectors.T)[shots.people[probes, None] != shots.people], 0.9999)

    def reflected(kept: int) -> np.ndarray:
        signs = np.where(np.arange(len(axes)) < kept, 1, random.choice([-1, 1], len(axes))).astype(np.float32)
        return coordinates * signs @ axes.T

    kept = next(
        count
        for count in range(0, len(axes) + 4, 4)
        if np.quantile(vectors[probes] @ reflected(count).T, 0.9999) >= real
    )
    for day in (*range(-15, 0), *range(1, 15)):
        yield reflected(kept), shots.seconds + day * _DAY_SECONDS
