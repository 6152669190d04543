"""The committed Caddy files, run for real on loopback in front of a real server."""

import os
import socket
import ssl
import subprocess
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import httpx
import pytest
from tests.support.crops import add, eventually, picture
from tests.support.milvus import MilvusLite, is_listening
from tests.support.postgres import free_port
from tests.support.web_proxy import web_proxy

from resight.client import Client, Probe
from resight.domain.errors import SetupError, Unauthorised, Unavailable
from resight.sync.milvus import server as milvus

pytestmark = pytest.mark.deployment

CONFIGURATIONS = Path(__file__).parents[2] / "deploy" / "caddy"
AUTHORITY = "caddy/pki/authorities/local/root.crt"


@pytest.fixture
def proxy(tmp_path):
    """`proxy(name, upstream port, **variables)` starts Caddy and returns its port once it is healthy."""

    def start(name, upstream_port, **variables):
        port, health_port = free_port(), free_port()
        environment = {
            "PATH": os.environ["PATH"],
            **dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(tmp_path)),
            "LISTEN_ADDRESS": "127.0.0.1",
            "LISTEN_PORT": str(port),
            "HEALTH_PORT": str(health_port),
            "UPSTREAM_HOST": "127.0.0.1",
            "UPSTREAM_PORT": str(upstream_port),
            **variables,
        }
        command = ["caddy", "run", "--config", CONFIGURATIONS / f"{name}.caddyfile"]
        process = stack.enter_context(subprocess.Popen(command, env=environment))
        stack.callback(process.terminate)

        def healthy():
            assert process.poll() is None, "Caddy stopped"
            with suppress(httpx.TransportError):
                return httpx.get(f"http://127.0.0.1:{health_port}/health", trust_env=False).is_success

        eventually(healthy)
        return port

    with ExitStack() as stack:
        yield start


def port_of(client):
    return httpx.URL(client.url).port


def wait_for_certificate(camera):
    def answers():
        with suppress(Unavailable):
            return camera.health()

    eventually(answers)


@pytest.mark.parametrize("name", ["localhost", "127.0.0.1"])
def test_a_camera_that_trusts_the_private_authority_uploads_over_tls(client, proxy, tmp_path, name):
    url = f"https://{name}:{proxy('tls', port_of(client), TLS_NAME=name)}"
    trust = ssl.create_default_context(cafile=tmp_path / AUTHORITY)
    key = client.create_key("lobby camera", "ingest", ["lobby"]).key

    with Client(url, key, verify=trust) as camera:
        wait_for_certificate(camera)
        [crop_id] = add(camera, [1])

    assert client.image(crop_id) == picture(1)
    with Client(url, "wrong", verify=trust) as stranger, pytest.raises(Unauthorised):
        add(stranger, [2])
    with Client(url, key) as doubter, pytest.raises(Unavailable, match="CERTIFICATE_VERIFY_FAILED"):
        doubter.health()
    assert httpx.get(f"{url.replace('https', 'http')}/health", trust_env=False).status_code == 400


@pytest.mark.parametrize("variables", [{}, {"TLS_CERTIFICATE": "internal"}], ids=["unset", "internal"])
def test_certificates_are_seldom_renewed_as_a_slow_clock_refuses_a_new_one(
    client, proxy, tmp_path, variables
):
    port = proxy("tls", port_of(client), TLS_NAME="localhost", **variables)
    trust = ssl.create_default_context(cafile=tmp_path / AUTHORITY)
    with Client(f"https://localhost:{port}", "key", verify=trust) as camera:
        wait_for_certificate(camera)

    with trust.wrap_socket(socket.create_connection(("127.0.0.1", port)), server_hostname="localhost") as tls:
        since, until = (ssl.cert_time_to_seconds(tls.getpeercert()[end]) for end in ("notBefore", "notAfter"))

    assert 800 < (until - since) / 86_400 <= 825


@pytest.fixture
def own_certificate(tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    openssl = ["openssl", *request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(openssl, check=True, capture_output=True)
    return certificate, key


def test_a_site_can_use_its_own_certificate(client, proxy, own_certificate):
    certificate, key = own_certificate
    port = proxy("tls", port_of(client), TLS_NAME="localhost", TLS_CERTIFICATE=f"{certificate} {key}")

    trust = ssl.create_default_context(cafile=certificate)
    with Client(f"https://localhost:{port}", client.server.admin_key, verify=trust) as camera:
        assert camera.health().status == "ok"


def test_the_balancer_passes_on_writes_and_searches(client, proxy):
    with Client(
        f"http://127.0.0.1:{proxy('balancer', port_of(client))}", client.server.admin_key
    ) as balanced:
        crop_ids = add(balanced, range(3))

        assert balanced.query(Probe(image=picture(1))).matches[0].crop_id == crop_ids[1]


def test_a_web_proxy_in_the_environment_is_shown_nothing(client, proxy):
    with web_proxy() as (variables, asked):
        # Go never sends loopback to a proxy. 0.0.0.0 reaches this machine, and stands for a container's address.
        port = proxy("balancer", port_of(client), UPSTREAM_HOST="0.0.0.0", **variables)
        with Client(f"http://127.0.0.1:{port}", client.server.admin_key) as balanced:
            assert len(add(balanced, [1])) == 1

    assert asked == []


def test_a_milvus_behind_a_private_authority_is_trusted_only_when_it_is_named(
    own_certificate, tmp_path, monkeypatch
):
    monkeypatch.setattr(milvus, "TIMEOUT_SECONDS", 3)
    certificate, key = own_certificate
    url = f"https://localhost:{(port := free_port())}"
    with ExitStack() as stack:
        plain = stack.enter_context(closing(MilvusLite(tmp_path / "milvus"))).url.replace("http", "h2c")
        lines = ["{", "admin off", "persist_config off", "auto_https off", "}", f"{url} {{", "bind 127.0.0.1"]
        lines += [f"tls {certificate} {key}", f"reverse_proxy {plain}", "}"]
        (tmp_path / "Caddyfile").write_text("\n".join(lines))
        environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
        caddy = stack.enter_context(subprocess.Popen(["caddy", "run"], cwd=tmp_path, env=environment))
        stack.callback(caddy.terminate)
        eventually(lambda: is_listening(port))

        with pytest.raises(SetupError, match="cannot be reached"):
            milvus.Milvus(url)
        with closing(milvus.Milvus(f"{url}?ca={certificate}")) as server:
            assert server.collections() == []
