import numpy as np
import pytest
from tests.support.crops import START
from tests.support.site import crops_of, view

from resight.ranking.arrays import unit
from resight.ranking.casts import Casts
from resight.ranking.visits import label_visits


def frames(person, seconds, track=0, camera=1):
    return [(view(person, round(10 * at), 0.3), camera, START + at, track) for at in seconds]


CASES = {
    "a five-minute track of four crops": [frames(1, (0, 100, 200, 300), track=7)],
    "the same id and look after ten minutes": [frames(1, (0, 1), track=7), frames(1, (600, 601), track=7)],
    "five people in turn under one id": [frames(p, 3 * p + np.arange(3), track=7) for p in range(5)],
    "a track that breaks twice": [frames(1, (0, 1), 1) + frames(1, (3, 4), 2) + frames(1, (12, 13), 3)],
    "a new id after a long pause": [frames(1, (0, 1), track=1), frames(1, (60, 61), track=2)],
    "two in one uniform, side by side": [frames(1, (0, 2, 4), track=1), frames(1, (1, 3, 5), track=2)],
    "a look-alike arrives as a track breaks": [
        frames(1, (0, 1), track=1) + frames(1, (3, 4, 5), track=2),
        [(unit(view(1) + view(2)), 1, START + 4, 3)],
    ],
    "a passer-by hides a lingerer": [frames(1, (0, 1, 200, 201), track=7), frames(2, (100,), track=7)],
    "two people with no ids, together": [frames(1, (0, 20, 40, 60)), frames(2, (1, 21, 41, 61))],
    "no id and a long pause": [frames(1, (0, 1)), frames(1, (100, 101))],
    "one id in two cameras": [frames(1, (0, 1), track=7), frames(1, (2, 3), track=7, camera=2)],
}


@pytest.mark.parametrize("visits", CASES.values(), ids=CASES)
def test_crops_form_the_right_visits_in_any_order(visits):
    crops = crops_of(*(row for visit in visits for row in visit))
    expected = np.repeat(np.arange(len(visits)), [len(visit) for visit in visits])
    order = np.random.default_rng(0).permutation(len(crops))

    labels = label_visits(crops[order], Casts())

    assert np.array_equal(labels[:, None] == labels, expected[order][:, None] == expected[order])


@pytest.mark.parametrize(("pause", "visits"), [(1, 1), (28, 2)])
def test_a_longer_pause_between_two_tracks_needs_a_closer_look(pause, visits):
    first, second = np.eye(2, 48)
    fairly_alike = 0.8 * first + 0.6 * second
    crops = crops_of((first, 1, START, 1), (fairly_alike, 1, START + pause, 2))

    assert len(set(label_visits(crops, Casts()))) == visits
