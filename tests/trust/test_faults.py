import itertools
import resource
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from tests.support.crops import add, crop, eventually, picture
from tests.support.process import ServerProcess
from tests.support.traces import noise

from resight.client import Probe
from resight.domain.errors import DiskFull, Unavailable


def test_a_full_database_says_so_keeps_searching_and_recovers(client):
    def limit_pages(count):
        client.server.resight.context.writer.run(
            lambda sql: sql.exec_driver_sql(f"PRAGMA max_page_count={count}").all()
        )

    [kept], large = add(client, [0]), [crop(n, image=noise(n, 99)) for n in range(1, 9)]
    limit_pages(1)

    with pytest.raises(DiskFull, match="disk is full"):
        client.add(large)
    assert [match.crop_id for match in client.query(Probe(image=picture(0))).matches] == [kept]

    limit_pages(2**30)
    assert {added.status for added in client.add(large)} == {"created"}


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="Needs Linux")
def test_files_that_cannot_grow_give_a_clear_error_and_then_recover(make_settings):
    with ServerProcess(make_settings()) as server:
        client, [kept] = server.client, add(server.client, [0])
        limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))

        for refused in (
            lambda: add(client, [1, 2]),
            lambda: client.query(Probe(image=picture(0))),
            lambda: client.delete(kept),
        ):
            with pytest.raises(Unavailable, match="disk I/O error"):
                refused()

        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
        assert [found.id for found in client.crops()] == [kept]
        assert {added.status for added in client.add([crop(1), crop(2)])} == {"created"}


class Load:
    """Ingest, search and erasure at once, counting how each attempt ends."""

    def __init__(self, client):
        self.client, self.ends, self.stored, self.erasing = client, Counter(), set(), set()
        self._numbers, self._stop, self._pool = itertools.count(), threading.Event(), ThreadPoolExecutor(5)
        steps = (self.ingest, self.ingest, self.search, self.search, self.erase)
        self._running = [self._pool.submit(self._repeat, step) for step in steps]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._pool.shutdown()
        for job in self._running:
            job.result()

    def ingest(self):
        self.stored.update(add(self.client, [next(self._numbers) for _ in range(4)]))

    def search(self):
        self.client.query(Probe(image=picture(1)))

    def erase(self):
        chosen = list(self.stored.copy() - self.erasing)[:1]
        self.erasing.update(chosen)
        self.client.erase(crop_ids=chosen or ["1"])

    def wait_for(self, end, times=5):
        before = self.ends.copy()
        eventually(
            lambda: all((self.ends - before)[step, end] >= times for step in ("ingest", "search", "erase"))
        )

    def _repeat(self, step):
        while not self._stop.is_set():
            try:
                step()
                self.ends[step.__name__, "done"] += 1
            except Unavailable as error:
                self.ends[
                    step.__name__, "database" if "database is unavailable" in str(error) else "other"
                ] += 1


def test_ingest_search_and_erasure_all_make_progress_together(client):
    with Load(client) as load:
        load.wait_for("done", times=25)

    assert {end for _, end in load.ends} == {"done"}
    assert {found.id for found in client.crops()} == load.stored - load.erasing


@pytest.mark.postgres
def test_postgresql_restarted_under_load_gives_503_and_then_recovers(client, postgres):
    with Load(client) as load:
        load.wait_for("done")
        postgres.stop()
        try:
            load.wait_for("database")
            for path in ("/health", "/me"):
                response = client.http.get(path, headers={"Authorization": "Bearer unknown"})
                assert (response.status_code, "127.0.0.1" in response.text) == (503, False)
        finally:
            postgres.start()
        load.wait_for("done")

    found = {match.crop_id for match in client.query(Probe(image=picture(1)), top_k=1000).matches}
    assert {end for _, end in load.ends} == {"done", "database"}
    assert load.stored - load.erasing <= found == {stored.id for stored in client.crops()}
    assert client.verify_audit().intact
