import threading
from concurrent.futures import ThreadPoolExecutor

import httpcore


def test_requests_in_flight_together_never_share_a_pool_and_later_ones_reuse_them(client, monkeypatch):
    """A shared pool now and then closes a connection that another thread has just begun to use."""
    together, pools, send = threading.Barrier(8), [], httpcore.ConnectionPool.handle_request

    def send_together(pool, request):
        pools.append(pool)
        together.wait(30)
        return send(pool, request)

    monkeypatch.setattr(httpcore.ConnectionPool, "handle_request", send_together)
    with ThreadPoolExecutor(8) as threads:
        for _ in range(2):
            assert set(threads.map(lambda _: client.me().name, range(8))) == {"admin"}

    assert len(set(pools[:8])) == 8
    assert set(pools[8:]) == set(pools[:8])
