"""Guessing who is who: visits within one camera, and links between visits in different cameras."""

from itertools import combinations

import numpy as np

from resight.ranking.arrays import Floats, Rows, components, evenly, unit
from resight_training.adapt.site import UNTRACKED, Site

VISIT_SECONDS = 30
BLOCK = 1024


def means(vectors: Floats, groups: Rows) -> Floats:
    """One mean for each group, where groups are numbered from 0 without gaps."""
    totals = np.zeros((groups.max() + 1, vectors.shape[1]), vectors.dtype)
    np.add.at(totals, groups, vectors)
    return totals / np.bincount(groups).astype(vectors.dtype)[:, None]


def without_camera_cast(vectors: Floats, cameras: Rows) -> Floats:
    return unit(vectors - means(vectors, cameras)[cameras])


def find_visits(site: Site, vectors: Floats) -> Rows:
    """Number each crop's visit: its track, or else a chain of look-alikes that are close in time."""
    vectors = without_camera_cast(vectors, site.cameras)
    _, first_rows, tracks = np.unique(site.tracks, return_index=True, return_inverse=True)
    untracked = site.tracks == UNTRACKED
    partners = np.where(untracked, np.arange(len(vectors)), first_rows[tracks])
    for camera in np.unique(site.cameras[untracked]):
        rows = np.flatnonzero(untracked & (site.cameras == camera))
        partners[rows] = rows[_look_alikes(vectors[rows], site.seconds[rows])]
    return components(len(vectors), np.arange(len(vectors)), partners)


def _look_alikes(vectors: Floats, seconds: Floats) -> Rows:
    """Each crop's best match at about the same time, if few other pairs are as alike; otherwise itself."""
    sample = vectors[evenly(len(vectors), BLOCK)]
    unusual = np.quantile(sample @ sample.T - 2 * np.eye(len(sample)), 0.995)
    partners = np.arange(len(vectors))
    for start in range(0, len(vectors), BLOCK):
        rows = np.arange(start, min(start + BLOCK, len(vectors)))
        similarities = np.where(
            abs(seconds[rows, None] - seconds) <= VISIT_SECONDS, vectors[rows] @ vectors.T, -1
        )
        similarities[np.arange(len(rows)), rows] = -1
        partners[rows] = np.where(similarities.max(1) > unusual, similarities.argmax(1), rows)
    return partners


def cameras_of(visits: Rows, cameras: Rows) -> Rows:
    return cameras[np.unique(visits, return_index=True)[1]]


def link_visits(vectors: Floats, visits: Rows, cameras: Rows, share: float) -> Rows:
    """Return [links, 2]: the clearest `share` of the visits that are each other's best match in two cameras."""
    centres, homes = unit(means(without_camera_cast(vectors, cameras), visits)), cameras_of(visits, cameras)
    seen = [rows for camera in np.unique(homes) if len(rows := np.flatnonzero(homes == camera)) > 1]
    links, clarities = [np.empty((0, 2), np.intp)], [np.empty(0)]
    for here, there in combinations(seen, 2):
        similarities = centres[here] @ centres[there].T
        # A visit that resembles everyone is weak evidence, so each is judged against its usual best matches.
        similarities -= (_usual_best(similarities)[:, None] + _usual_best(similarities.T)) / 2
        best = similarities.argmax(1)
        mutual = np.flatnonzero(similarities.argmax(0)[best] == np.arange(len(here)))
        links.append(np.stack([here[mutual], there[best[mutual]]], axis=1))
        clarities.append(similarities[mutual, best[mutual]])
    clearest = np.argsort(-np.concatenate(clarities))
    return np.concatenate(links)[clearest[: round(share * len(clearest))]]


def _usual_best(similarities: Floats) -> Floats:
    count = min(8, similarities.shape[1])
    usual: Floats = np.partition(similarities, -count, axis=1)[:, -count:].mean(1)
    return usual
