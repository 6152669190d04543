"""Re-ranking one query's best candidates by how they relate to each other. Its cost is fixed by their count."""

import numpy as np
from numpy.typing import NDArray

from resight.ranking.arrays import Floats, sigmoid
from resight.ranking.joint import trust_in_time

CANDIDATES = 127


def rerank(looks: Floats, times: Floats, same_camera: NDArray[np.bool_], trust: float) -> Floats:
    """Return a new score for each candidate. The inputs are [n + 1, n + 1], with the probe first."""
    affinities = looks + (0.27 + 0.24 * trust) * times - same_camera * np.float32(1.15)
    np.fill_diagonal(affinities, -np.inf)
    links = sigmoid(2.2 * (affinities - 0.56 * affinities.max(axis=1, keepdims=True) + 0.8))
    links = np.sqrt(links * links.T)
    np.fill_diagonal(links, 0.7)
    degrees = links.sum(axis=1)
    links /= degrees[:, None]
    circles = links @ links
    overlap = np.minimum(circles[0], circles).sum(axis=1)
    scores = (
        0.1 * looks[0]
        + 0.55 * circles[0] @ looks
        + 5 * overlap
        + 0.8 * np.log(overlap + 0.01)
        - 0.3 * np.log(degrees)
    )
    trust = trust_in_time(scores[1:], times[0, 1:], ~same_camera[0, 1:])
    scores += trust * (0.25 * times[0] + 0.5 * np.log(np.exp(times) @ circles[0]))
    return np.asarray(scores[1:])
