import itertools
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from tests.support.crops import crop, eventually, picture
from tests.support.process import ServerProcess

from resight.client import Probe
from resight.domain.errors import Unavailable

ROUNDS = 50
BATCH = 5


class Ledger:
    """What clients asked for, and what the server acknowledged. A crop's number is its external id."""

    def __init__(self):
        self.batches, self.added, self.erasing, self.erased = [], {}, set(), set()
        self._starts = itertools.count(0, BATCH)

    def add_until_killed(self, client):
        with suppress(Unavailable):
            for start in self._starts:
                self.batches.append(batch := range(start, start + BATCH))
                replies = client.add([crop(n, external_id=n) for n in batch])
                self.added |= {n: added.id for n, added in zip(batch, replies, strict=True)}

    def erase_until_killed(self, client):
        with suppress(Unavailable):
            while True:
                if numbers := list(self.added.copy().keys() - self.erasing)[:2]:
                    self.erasing.update(numbers)
                    client.erase(crop_ids=[self.added[n] for n in numbers])
                    self.erased.update(numbers)
                else:
                    client.health()

    def check(self, client, verified):
        stored = {int(found.external_id): found.id for found in client.crops()}
        kept = {n: crop_id for n, crop_id in self.added.items() if n not in self.erasing}
        assert kept.items() <= stored.items()
        assert not self.erased & stored.keys()
        for batch in self.batches:
            assert len({n in stored for n in batch if n not in self.erasing}) <= 1, "A request is half stored"
        for n in stored.keys() - verified:
            [match] = client.query(Probe(image=picture(n)), top_k=1, metric="visual", rerank=False).matches
            assert (match.crop_id, client.image(stored[n])) == (stored[n], picture(n))
            verified.add(n)


def test_nothing_acknowledged_is_lost_or_revived_by_kill_9(make_settings):
    ledger, verified, delays = Ledger(), set(), random.Random(0)
    for _ in range(ROUNDS):
        with ServerProcess(make_settings()) as server, ThreadPoolExecutor(3) as pool:
            ledger.check(server.client, verified)
            before = len(ledger.added)
            work = [ledger.add_until_killed, ledger.add_until_killed, ledger.erase_until_killed]
            running = [pool.submit(job, server.client) for job in work]
            try:
                eventually(lambda before=before: len(ledger.added) > before)
                time.sleep(delays.uniform(0, 0.03))
            finally:
                server.kill()
            for job in running:
                job.result()

    with ServerProcess(make_settings()) as server:
        ledger.check(server.client, verified)
        assert {
            added.status for added in server.client.add([crop(n) for n in list(ledger.erased)[:1000]])
        } == {"erased"}
        assert server.client.verify_audit().intact
