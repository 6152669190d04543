import numpy as np
import pytest
from tests.support.crops import START
from tests.support.site import footage, probe, store_footage, with_casts

RECORDED = with_casts(footage())


@pytest.fixture
def ids(empty):
    stored = store_footage(empty, RECORDED)
    empty.fit_topology()
    return np.array(stored)


def share_right(client, ids, timed, **options):
    """How often the first match outside the probe's own visit is the person."""
    crops, right = RECORDED.crops, []
    for row in range(0, len(crops), 24):
        seconds = crops.seconds[row] - START if timed else None
        reply = client.query(probe(crops.vectors[row], int(crops.cameras[row]), seconds), **options)
        rows = [int(np.flatnonzero(ids == match.crop_id)[0]) for match in reply.matches]
        own_visit = (RECORDED.people == RECORDED.people[row]) & (crops.cameras == crops.cameras[row])
        right.append(RECORDED.people[next(r for r in rows if not own_visit[r])] == RECORDED.people[row])
    return np.mean(right)


def test_searches_remove_the_casts_but_the_plain_cosine_does_not(empty, ids):
    assert share_right(empty, ids, timed=False, metric="visual", rerank=False) < 0.2
    assert share_right(empty, ids, timed=False) == 1
    assert share_right(empty, ids, timed=True, rerank=False) == 1


def test_an_erased_person_leaves_the_casts_at_once(empty, ids):
    def cast():
        return empty.server.resight.context.follower.catch_up().norms.casts.by_camera[2]

    before = cast()
    empty.erase(crop_ids=ids[RECORDED.people == 0].tolist())
    after = cast()

    assert not np.allclose(after.mean, before.mean, atol=1e-3)
    empty.erase(cameras=["1", "2", "3", "4"], until=START + 86_400)
    assert empty.server.resight.context.follower.catch_up().norms.casts.shared is None
