"""From evidence to travel times."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from resight.ranking.arrays import Floats, find
from resight.ranking.fit.evidence import Evidence, Source, is_within_camera
from resight.ranking.fit.ratios import Ratios, count
from resight.ranking.gaps import CENTRES, ZERO
from resight.ranking.travel_times import TravelTimes, to_scores

_HIGHEST_WITHIN_CAMERA = 2.0
"""Lower, because companions share a camera and a moment too."""
_TYPICAL_SCORE = 3.5
_WELL_KNOWN_TRANSITS = 10


def fit_travel_times(evidence: Sequence[Evidence], moved: Mapping[int, float]) -> TravelTimes:
    ratios = Ratios.estimate(evidence)
    routes = ratios.routes
    journeys = np.concatenate([part.weights * ~part.within_camera for part in evidence])
    logs = np.log(np.concatenate([ratios.of(part) for part in evidence]))
    compression = max(float(logs @ journeys / max(journeys.sum(), 1)) / _TYPICAL_SCORE, 1)

    within = np.append(is_within_camera(routes), False)
    curves = to_scores(ratios.curves, compression).astype(np.float16)
    curves[within] = np.minimum(to_scores(ratios.curves[within], compression), _HIGHEST_WITHIN_CAMERA)

    ends = np.concatenate([part.routes for part in evidence])
    cameras, camera = np.unique([ends >> 32, ends & 0xFFFFFFFF], return_inverse=True)
    well_known = np.bincount(camera.ravel(), np.tile(journeys, 2)) >= _WELL_KNOWN_TRANSITS
    valid_from = np.array([moved.get(key, -np.inf) for key in cameras.tolist()], np.float64)
    samples, typical = _summarise(evidence, routes, curves)
    return TravelTimes(
        routes, curves, samples, typical, cameras.astype(np.int32), well_known, valid_from, compression
    )


def _summarise(
    evidence: Sequence[Evidence], routes: NDArray[np.int64], curves: NDArray[Any]
) -> tuple[Floats, Floats]:
    samples = np.zeros((len(routes) + 1, 2, len(Source)), np.float32)
    for part in evidence:
        backwards = (part.bins.mean(axis=1) < ZERO).astype(np.intp)
        np.add.at(samples[:, :, part.source], (find(routes, part.routes), backwards), part.transits)
    # Weighting by the ratio keeps people who came back hours later out of the typical time.
    likely = (
        count(evidence, routes, [part.transits for part in evidence]) * np.exp(curves.astype(np.float32))
    )[:-1]
    sums = np.stack([likely[:, ZERO:], likely[:, ZERO::-1]], axis=1).cumsum(axis=2)
    return samples[:-1], CENTRES[ZERO + (sums < sums[..., -1:] / 2).sum(axis=2)]
