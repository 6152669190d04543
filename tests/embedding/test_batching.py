import threading
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from resight.domain.errors import Unavailable
from resight.embedding.batching import Batcher

HELD, BROKEN = 254, 255


class Echo:
    """Embeds a crop as its one pixel value. A batch with HELD waits to be released; one with BROKEN fails."""

    stream = SimpleNamespace(dimension=1)
    workers = 1
    batch_size = 4
    smallest_share = 1

    def __init__(self):
        self.batches = []
        self.holding, self.release = threading.Event(), threading.Event()

    def embed(self, pixels, *, background):
        values = pixels[:, 0, 0, :1]
        self.batches.append(values.ravel().tolist())
        if HELD in values:
            self.holding.set()
            self.release.wait(30)
        if BROKEN in values:
            raise RuntimeError("out of memory")
        return values.astype(np.float32)


def crops(*values):
    return np.array(values, np.uint8).reshape(-1, 1, 1, 1).repeat(3, axis=3)


def embedded(future):
    return future.result(30).ravel().tolist()


@pytest.fixture
def network():
    return Echo()


@pytest.fixture
def busy(network):
    with closing(Batcher(network)) as batcher:
        batcher.submit(crops(HELD), urgent=False)
        assert network.holding.wait(30)
        yield batcher
        network.release.set()


def test_waiting_requests_share_batches_and_each_gets_its_own_vectors(network, busy):
    requests = [[1], [2, 3], [], [4, 5, 6, 7, 8, 9]]
    futures = [busy.submit(crops(*values), urgent=False) for values in requests]
    network.release.set()

    assert [embedded(future) for future in futures] == requests
    assert network.batches[1:] == [[1, 2, 3, 4], [5, 6, 7, 8], [9]]


def test_a_query_overtakes_ingest(busy):
    ingest = busy.submit(crops(1), urgent=False)

    assert embedded(busy.submit(crops(2), urgent=True)) == [2]
    assert not ingest.done()


def test_a_failed_batch_fails_its_requests_and_no_later_ones(network):
    with closing(Batcher(network)) as batcher:
        with pytest.raises(RuntimeError, match="out of memory"):
            batcher.submit(crops(1, BROKEN, 3, 4, 5, 6), urgent=False).result(30)
        assert embedded(batcher.submit(crops(7), urgent=False)) == [7]


def test_closing_finishes_what_was_submitted_and_refuses_more(network):
    batcher = Batcher(network)
    future = batcher.submit(crops(*range(50)), urgent=False)
    batcher.close()

    assert future.result(0).ravel().tolist() == list(range(50))
    with pytest.raises(Unavailable):
        batcher.submit(crops(1), urgent=True)
