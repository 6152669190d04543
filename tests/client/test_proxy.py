"""The client, where the environment names a web proxy."""

import pytest
from tests.support.postgres import free_port
from tests.support.web_proxy import web_proxy

from resight.client import Client
from resight.domain.errors import Unavailable


@pytest.fixture
def asked(monkeypatch):
    with web_proxy() as (variables, asked):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        yield asked


# 0.0.0.0 reaches this machine, but is not loopback by name: it stands for a server on the site's network.
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "0.0.0.0"])
def test_plain_http_never_shows_its_key_to_a_proxy(client, asked, host):
    with Client(client.url.replace("127.0.0.1", host), client.server.admin_key) as direct:
        assert direct.health().status == "ok"

    assert asked == []


@pytest.mark.parametrize(("host", "tunnels"), [("localhost", 0), ("127.0.0.1", 0), ("0.0.0.0", 1)])
def test_tls_is_tunnelled_unless_the_server_is_on_loopback(asked, host, tunnels):
    address = f"{host}:{free_port()}"
    with Client(f"https://{address}", "key") as camera, pytest.raises(Unavailable):
        camera.health()

    assert asked == [f"CONNECT {address} HTTP/1.1"] * tunnels
