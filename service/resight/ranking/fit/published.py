"""The histograms of the `st_reid` metric, from labelled sightings."""

import numpy as np

from resight.domain.columns import CameraKeys, Ids, Seconds
from resight.ranking.arrays import expand, route_keys
from resight.ranking.published import KERNEL, REACH, ROUTE_STRIDE, PublishedTopology, gap_bins


def fit_published(people: Ids, cameras: CameraKeys, seconds: Seconds) -> PublishedTopology:
    """Learn from labelled sightings, with one mean time for each person and camera, as published."""
    stays, stay = np.unique(np.column_stack([people, cameras]), axis=0, return_inverse=True)
    means = np.bincount(stay, seconds) / np.bincount(stay)
    order = np.lexsort((means, stays[:, 0]))
    person, camera, means = stays[order, 0], stays[order, 1], means[order]
    earlier, later = expand(np.arange(len(person)) + 1, np.searchsorted(person, person, "right"))

    routes, route = np.unique(route_keys(camera[earlier], camera[later]), return_inverse=True)
    bins = gap_bins(means[later] - means[earlier])
    # The histogram starts at a gap of zero, which cuts off the kernels of short gaps.
    totals = np.bincount(route, np.cumsum(KERNEL)[np.minimum(bins, REACH) + REACH])
    cells, counts = np.unique(route * ROUTE_STRIDE + bins, return_counts=True)
    return PublishedTopology(routes, cells, counts / totals[cells // ROUTE_STRIDE])
