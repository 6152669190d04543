"""Guessing who is who: visits within one camera, and links between visits in different cameras."""

from itertools import combinations

import numpy as np

from resight.domain.columns import Crops
from resight.ranking.arrays import Floats, Rows, sums_by, unit
from resight.ranking.fit.casts import fit_casts
from resight.ranking.visits import label_visits
from resight_training.adapt.site import Site


def means(vectors: Floats, groups: Rows) -> Floats:
    """One mean for each group, where groups are numbered from 0 without gaps."""
    return sums_by(groups, vectors) / np.bincount(groups).astype(vectors.dtype)[:, None]


def without_camera_cast(vectors: Floats, cameras: Rows) -> Floats:
    return unit(vectors - means(vectors, cameras)[cameras])


def find_visits(site: Site, vectors: Floats) -> Rows:
    """Number each crop's visit, as the service does."""
    ids = np.arange(len(vectors))
    crops = Crops(
        ids, vectors, site.cameras.astype(np.int32), site.seconds, site.tracks, np.zeros(len(ids), np.int8)
    )
    return label_visits(crops, fit_casts(crops))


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
