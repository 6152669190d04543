"""Re-ranking one query's best candidates by how they relate to each other. Its cost is fixed by their count.

The probe and the candidates are the nodes of a graph, linked where each counts the other among its closest.
A node's circle is where two steps along the links lead, and a candidate rises as its circle overlaps the probe's.
Every input is in log odds, so one set of weights serves any network and site. They were fitted by gradient descent
on rank-1 and mAP, over the even person ids of Market-1501, with and without misleading times.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from resight.ranking.arrays import Floats, sigmoid
from resight.ranking.joint import Doubt

CANDIDATES = 127


@dataclass(frozen=True, slots=True)
class Linking:
    """How affinities become links."""

    same_camera: float
    """Taken off within one camera, where light and background make strangers look alike."""
    relative: float
    """How far a node's bar follows its closest neighbour. Below 1, a node with nobody close stays alone."""
    margin: float
    sharpness: float

    def weights(self, affinities: Floats, same_camera: NDArray[np.bool_]) -> Floats:
        """Return symmetric weights from 0 to 1, with 1 from each node to itself."""
        affinities = affinities - same_camera * np.float32(self.same_camera)
        np.fill_diagonal(affinities, -np.inf)
        bars = self.relative * affinities.max(axis=1, keepdims=True) - self.margin
        wishes = sigmoid(np.maximum(self.sharpness * (affinities - bars), -20))
        links: Floats = np.sqrt(wishes * wishes.T)
        np.fill_diagonal(links, 1)
        return links


_FIRST = Linking(same_camera=1.6, relative=0.78, margin=1.8, sharpness=1.7)
_SECOND = Linking(same_camera=1.0, relative=0.7, margin=1.1, sharpness=2.8)
_TIME_IN_LINKS = 0.55
_SHARED_NEIGHBOURS = 4.0
_DOUBT_BEFORE = Doubt(even=0.0, sharpness=3.0)
_DOUBT_AFTER = Doubt(even=-1.3, sharpness=3.0)


def rerank(looks: Floats, times: Floats, same_camera: NDArray[np.bool_]) -> Floats:
    """Return a new score for each of n candidates. The inputs are [n + 1, n + 1], with the probe first.

    `looks` is zero at the cosine of a typical best match, and `times` holds time scores.
    """
    elsewhere = ~same_camera[0, 1:]
    trust = _DOUBT_BEFORE.trust(looks[0, 1:], times[0, 1:], elsewhere)
    circles, degrees = _circles(looks, times, same_camera, trust)
    scores = _by_company(looks, circles, degrees)
    if times.any():
        scores += _DOUBT_AFTER.trust(scores[1:], times[0, 1:], elsewhere) * _by_journey(times, circles)
    return scores[1:]


def _circles(
    looks: Floats, times: Floats, same_camera: NDArray[np.bool_], trust: float
) -> tuple[Floats, Floats]:
    """Return each node's circle, as a row that sums to one, and its count of links."""
    times = _TIME_IN_LINKS * times
    times[0] *= trust
    times[1:, 0] *= trust
    first = _FIRST.weights(looks + times, same_camera)
    degrees = first.sum(axis=1)
    first /= degrees[:, None]
    roots = np.sqrt(first)
    second = _SECOND.weights(looks + _SHARED_NEIGHBOURS * (roots @ roots.T - 1) + trust * times, same_camera)
    return second / second.sum(axis=1, keepdims=True) @ first, degrees


def _by_company(looks: Floats, circles: Floats, degrees: Floats) -> Floats:
    """A candidate with one close twin is a clean crop; one with many links is a crowd's common denominator."""
    overlap = np.minimum(circles[0], circles).sum(axis=1)
    to_circle = circles[0] @ looks
    closest = looks.max(axis=1, where=~np.eye(len(looks), dtype=bool), initial=-np.inf)
    likeness = 0.15 * looks[0] + 0.17 * to_circle + 0.19 * circles @ to_circle
    scores: Floats = likeness + 6 * overlap + 0.25 * np.log(overlap + 0.01) + 0.4 * closest - np.log(degrees)
    return scores


def _by_journey(times: Floats, circles: Floats) -> Floats:
    """Reward a plausible journey from any one sighting in the probe's circle, which follows a person hop by hop.

    Being near all of them at once is taken off again, since that is what a companion does.
    """
    reachable = np.exp(times) @ circles[0]
    scores: Floats = 0.5 * times[0] + 0.75 * np.log(reachable) + 0.55 * np.log(circles @ reachable)
    scores -= 1.15 * (times @ circles[0])
    return scores
