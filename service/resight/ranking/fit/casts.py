"""Choosing the visits from which the cameras' casts are measured."""

import numpy as np

from resight.domain.columns import CameraKeys, Crops
from resight.ranking.arrays import Rows, evenly
from resight.ranking.casts import SAMPLED_VISITS, Casts
from resight.ranking.fit.visits import Visits
from resight.ranking.visits import label_visits

_MOST_VISITS = 8192
"""For all cameras together, which bounds the time that a server takes to put a fit in use."""


def sample_visits(cameras: CameraKeys) -> Rows:
    """Given the camera of each visit, choose some of every camera's, spread evenly."""
    order = cameras.argsort(kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(cameras[order])) + 1)
    # What cameras with few visits leave of their share goes to the others.
    shares = np.arange(1, SAMPLED_VISITS + 1)
    totals = np.minimum([[len(rows)] for rows in groups], shares).sum(axis=0)
    each = int(shares[totals <= _MOST_VISITS].max(initial=1))
    return np.concatenate([rows[evenly(len(rows), each)] for rows in groups])


def fit_casts(crops: Crops) -> Casts:
    """Casts are measured on visits, which are found with casts removed, so a first estimate uses single crops."""
    crops = crops if (np.diff(crops.ids) > 0).all() else crops[crops.ids.argsort()]
    rough = Casts.measure(crops, crops.ids[sample_visits(crops.cameras), None], {})
    visits = Visits.of(label_visits(crops, rough), crops.cameras, crops.seconds)
    return Casts.measure(crops, crops.ids[visits.rows[sample_visits(visits.cameras)]], {})
