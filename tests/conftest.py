"""Real servers on loopback, with a tiny real model. `--database=postgres` runs them on PostgreSQL."""

import os
from contextlib import ExitStack, closing, contextmanager

import pytest
from tests.support.clock import Clock
from tests.support.models import tiny_bundle
from tests.support.postgres import Postgres

from resight.api.server import serve_in_background
from resight.client import Client
from resight.domain.settings import Settings


def pytest_addoption(parser):
    parser.addoption("--database", choices=("sqlite", "postgres"), default="sqlite")


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path):
    """No test may reach the developer's own gallery."""
    for name in [name for name in os.environ if name.startswith("RESIGHT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("RESIGHT_DATA_DIR", str(tmp_path / "data"))


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    tiny_bundle().write(folder := tmp_path_factory.mktemp("tiny"))
    return folder


@pytest.fixture(scope="session")
def postgres():
    with closing(Postgres()) as server:
        yield server


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


@pytest.fixture
def database_url(request):
    if request.config.getoption("database") == "postgres" or request.node.get_closest_marker("postgres"):
        return request.getfixturevalue("postgres").new_database()
    return None


@pytest.fixture
def make_settings(tmp_path, tiny_model, database_url):
    """Settings for this test's gallery, with any overrides."""
    base = {"data_dir": tmp_path / "data", "database_url": database_url, "model": str(tiny_model)}
    return lambda **overrides: Settings(**{**base, "port": 0, "device": "cpu", **overrides})


@pytest.fixture
def serving(make_settings):
    """`with serving(**settings) as client:` runs a server on this test's gallery; use it again to restart."""

    @contextmanager
    def serve(**overrides):
        with (
            serve_in_background(make_settings(**overrides)) as server,
            Client(server.url, server.admin_key) as client,
        ):
            client.server = server
            yield client

    return serve


@pytest.fixture
def start(serving):
    """`start(**settings)` returns an admin's client of a server that runs until the test ends."""
    with ExitStack() as stack:
        yield lambda **overrides: stack.enter_context(serving(**overrides))


@pytest.fixture
def client(start):
    return start()


@pytest.fixture
def sign_in():
    """`sign_in(admin, name, role, cameras)` makes a key and returns its holder's client."""
    with ExitStack() as stack:
        yield lambda admin, *key: stack.enter_context(Client(admin.url, admin.create_key(*key).key))
