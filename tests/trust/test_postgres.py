"""Replicas that freeze, servers that turn read-only, and a connection pooler."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import make_url
from tests.support.crops import add, crop, eventually, picture
from tests.support.postgres import free_port
from tests.support.process import ServerProcess
from tests.support.traces import noise

from resight.client import Probe
from resight.domain.errors import Unavailable
from resight.gallery.backup import back_up
from resight.store import database as databases
from resight.store import postgres as locks

pytestmark = pytest.mark.postgres

WRITING = "SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND granted AND objid::bigint = %s"


@pytest.fixture
def sql(database_url):
    with psycopg.connect(database_url, autocommit=True) as connection:
        yield connection


def health(client):
    return client.http.get("/health").status_code


def test_a_replica_frozen_in_a_write_is_cut_off_and_health_says_so_meanwhile(make_settings, client, sql):
    def is_writing():
        return sql.execute(WRITING, [locks._number("gallery")]).fetchall()

    def keep_adding():
        for first in range(100, 10**6, 20):
            with suppress(Unavailable):
                other.client.add([crop(n, "dock", image=noise(n, 150)) for n in range(first, first + 20)])
            if stop.is_set():
                return

    def freeze_in_a_write():
        eventually(is_writing)
        os.kill(other.process.pid, signal.SIGSTOP)
        time.sleep(0.3)
        return is_writing() or os.kill(other.process.pid, signal.SIGCONT)

    stop = threading.Event()
    with ServerProcess(make_settings()) as other, ThreadPoolExecutor(2) as pool:
        pool.submit(keep_adding)
        try:
            eventually(freeze_in_a_write)
            stop.set()
            waiting = pool.submit(add, client, [1])
            eventually(lambda: health(client) == 503)
            assert not waiting.done()

            [added] = waiting.result(timeout=30)

            eventually(lambda: health(client) == 200)
        finally:
            stop.set()
            os.kill(other.process.pid, signal.SIGCONT)
        eventually(lambda: health(other.client) == 200)
        assert other.client.image(added) == picture(1)
        assert client.page().total % 20 == 1


def test_a_holder_that_stops_halfway_through_a_statement_is_cut_off(client, database_url, monkeypatch):
    monkeypatch.setattr(locks, "FROZEN_SECONDS", 3)
    with closing(psycopg.connect(database_url)) as frozen:
        frozen.execute("SELECT pg_advisory_xact_lock(%s)", [locks._number("gallery")])
        os.write(frozen.fileno(), b"Q\0\0\1\0SELECT")

        assert add(client, [1])


def test_a_long_job_keeps_its_lock_and_a_frozen_one_loses_it(client, database_url, monkeypatch):
    monkeypatch.setattr(locks, "STALLED_SECONDS", 0.2)
    monkeypatch.setattr(locks, "FROZEN_SECONDS", 2)
    database = client.server.resight.context.database

    def can_take():
        with database.try_lock("job") as held:
            return held

    with database.try_lock("job"):
        time.sleep(2.5)
        assert not any(can_take() for _ in range(3))
    with closing(psycopg.connect(database_url)) as frozen:
        frozen.execute("SELECT pg_advisory_xact_lock(%s)", [locks._number("job")])
        assert not can_take()
        eventually(can_take)


def test_a_read_only_server_is_an_outage_that_passes(client, sql):
    def set_read_only(value):
        sql.execute(f"ALTER DATABASE {sql.info.dbname} SET default_transaction_read_only = {value}")

    set_read_only("on")
    others = "SELECT pid FROM pg_stat_activity WHERE datname = %s AND pid <> pg_backend_pid()"
    sql.execute(f"SELECT pg_terminate_backend(pid, 5000) FROM ({others}) AS others", [sql.info.dbname])

    assert health(client) == 503
    with pytest.raises(Unavailable, match="read-only"):
        add(client, [1])
    set_read_only("off")
    eventually(lambda: health(client) == 200)
    assert add(client, [1])


def test_four_busy_replicas_fit_the_default_limit_on_connections(start, sql):
    client, counts = start(), []
    add(client, range(20))
    ours = "SELECT count(*) FROM pg_stat_activity WHERE datname = %s AND pid <> pg_backend_pid()"

    with ThreadPoolExecutor(40) as pool:
        calls = [lambda: client.query(Probe(image=picture(1))), client.verify_audit, client.page]
        work = [pool.submit(call) for call in calls * 60]
        while not all(job.done() for job in work):
            counts.append(sql.execute(ours, [sql.info.dbname]).fetchone()[0])

    assert all(job.result() for job in work)
    most = sum(databases.READERS.values()) + databases.JOB_LOCKS + 2
    assert 8 < max(counts) <= most
    assert 4 * most <= int(sql.execute("SHOW max_connections").fetchone()[0]) - 3


@pytest.fixture
def pooled_url(database_url):
    url, port = make_url(database_url), free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        (settings := Path(folder, "pgbouncer.ini")).write_text(
            f"[databases]\n* = host=127.0.0.1 port={url.port} user={url.username}\n"
            f"[pgbouncer]\nlisten_addr=127.0.0.1\nlisten_port={port}\nunix_socket_dir=\nauth_type=any\n"
            "pool_mode=transaction\nserver_round_robin=1\n"
        )
        settings.chmod(0o644)
        with subprocess.Popen(
            ["pgbouncer", "-q", settings], user="nobody" if os.geteuid() == 0 else None
        ) as pooler:
            try:
                pooled = url.set(port=port).render_as_string()
                eventually(lambda: not subprocess.run(["pg_isready", "-q", "-d", pooled]).returncode)
                yield pooled
            finally:
                pooler.kill()


def test_pgbouncers_transaction_mode_works(pooled_url, serving, make_settings, tmp_path):
    def work(client, number):
        [added] = add(client, [number])
        assert (
            client.query(Probe(image=picture(number)), metric="visual", rerank=False).matches[0].crop_id
            == added
        )
        return client.delete(added).erased if number % 2 else 0

    with (
        serving(database_url=pooled_url) as one,
        serving(database_url=pooled_url) as other,
        ThreadPoolExecutor(4) as pool,
    ):
        assert sum(pool.map(work, [one, other, other] * 14, range(42))) == 21
        assert back_up(make_settings(database_url=pooled_url), tmp_path / "copy.db") == 21
        assert health(one) == 200
