"""Two servers on one PostgreSQL, with the index in their memory or in Milvus."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from tests.support.crops import add, picture

from resight.client import Probe

pytestmark = pytest.mark.postgres

WRITERS, ROUNDS = 4, 15


def nearest(client, number):
    return [
        match.crop_id
        for match in client.query(Probe(image=picture(number)), top_k=3, metric="visual").matches
    ]


@pytest.mark.parametrize("index", ["memory", "milvus"])
def test_what_one_replica_acknowledges_shows_in_the_next_query_of_the_other(start, request, index):
    url = request.getfixturevalue("milvus_server").url if index == "milvus" else None
    replicas = [start(index_url=url), start(index_url=url)]

    def write_and_erase(writer):
        kept = {}
        for turn in range(ROUNDS):
            here, there = replicas[(writer + turn) % 2], replicas[(writer + turn + 1) % 2]
            number = 2 * (writer * ROUNDS + turn)
            kept[number], doomed = add(here, [number, number + 1], camera=f"camera-{number % 7}")
            assert nearest(there, number + 1)[0] == doomed
            here.delete(doomed)
            assert doomed not in nearest(there, number + 1)
        return kept

    with ThreadPoolExecutor(WRITERS) as pool:
        kept = {
            number: id_ for some in pool.map(write_and_erase, range(WRITERS)) for number, id_ in some.items()
        }

    assert len(kept) == WRITERS * ROUNDS
    for replica in replicas:
        assert {number: nearest(replica, number)[0] for number in kept} == kept
