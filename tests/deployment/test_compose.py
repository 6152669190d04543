import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from tests.support.web_proxy import web_proxy

pytestmark = pytest.mark.deployment

ROOT = Path(__file__).parents[2]
SECRETS = {"POSTGRES_PASSWORD": "p@ss/word", "RESIGHT_ADMIN_KEY": "k" * 40}
TLS = {"TLS_NAME": "resight.example", "TLS_ADDRESS": "192.0.2.10"}


@pytest.fixture
def project(tmp_path):
    """A copy, so that a developer's own .env does not count."""
    for file in ROOT.glob("docker-compose*.yml"):
        shutil.copy(file, tmp_path)
    shutil.copytree(ROOT / "deploy", tmp_path / "deploy")
    return tmp_path


def run_config(project, variants, variables):
    files = ["docker-compose.yml", *(f"docker-compose.{variant}.yml" for variant in variants)]
    return subprocess.run(
        ["docker-compose", *(f"--file={file}" for file in files), "config", "--format=json"],
        cwd=project,
        env={"PATH": os.environ["PATH"], **variables},
        capture_output=True,
        text=True,
    )


def services(project, *variants):
    result = run_config(project, variants, SECRETS | TLS)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["services"]


def published(services):
    return {
        (name, port["host_ip"], port["published"])
        for name, service in services.items()
        for port in service.get("ports", [])
    }


@pytest.mark.parametrize("missing", [*SECRETS, *TLS])
def test_secrets_and_outside_addresses_have_no_default(project, missing):
    variables = {name: value for name, value in (SECRETS | TLS).items() if name != missing}

    result = run_config(project, ["tls"], variables)

    assert result.returncode != 0
    assert f"Set {missing}" in result.stderr


@pytest.mark.parametrize("variants", [[], ["gpu"]], ids=["cpu", "gpu"])
def test_only_the_service_is_published_and_only_on_loopback(project, variants):
    assert published(services(project, *variants)) == {("resight", "127.0.0.1", "8000")}


def test_replicas_share_one_address_and_only_tls_leaves_the_machine(project):
    stack = services(project, "replicas", "tls")

    assert stack["resight"]["deploy"]["replicas"] == 2
    assert published(stack) == {("balancer", "127.0.0.1", "8000"), ("tls", "192.0.2.10", "8443")}


@pytest.mark.parametrize("name", ["balancer", "tls"])
def test_each_proxy_mounts_the_configuration_that_it_runs(project, name):
    proxy = services(project, "replicas", "tls")[name]

    configuration = Path(proxy["command"][-1])
    [mount] = [volume for volume in proxy["volumes"] if volume["target"] == str(configuration.parent)]
    assert (Path(mount["source"]) / configuration.name).is_file()


def test_the_gpu_variant_fails_rather_than_falls_back_to_the_cpu(project):
    service = services(project, "gpu")["resight"]

    assert service["environment"]["RESIGHT_DEVICE"] == "cuda"
    assert (ROOT / "requirements" / f"{service['build']['args']['DEVICE']}.txt").is_file()


def test_settings_such_as_the_milvus_address_reach_the_service(project):
    (project / "resight.env").write_text("RESIGHT_INDEX_URL=http://milvus:19530\n")

    assert services(project)["resight"]["environment"]["RESIGHT_INDEX_URL"] == "http://milvus:19530"


@pytest.mark.parametrize("variants", [[], ["gpu"]], ids=["cpu", "gpu"])
def test_the_learning_worker_runs_only_when_asked_for(project, variants):
    asked = {"COMPOSE_PROFILES": "learn", "LEARN_OPTIONS": "--minutes 5"}

    learner = json.loads(run_config(project, variants, SECRETS | asked).stdout)["services"]["learner"]

    assert "learner" not in services(project, *variants)
    assert learner["command"] == ["resight-train", "learn", "/data/learner", "--minutes", "5"]
    assert "\ntorch==" in (ROOT / "requirements" / f"{learner['build']['args']['DEVICE']}.txt").read_text()
    assert ("deploy" in learner, "ports" in learner) == (bool(variants), False)


def test_every_container_rotates_its_log(project):
    stack = services(project, "replicas", "tls")

    assert {name: service["logging"]["driver"] for name, service in stack.items()} == dict.fromkeys(
        ("resight", "database", "balancer", "tls"), "local"
    )


@pytest.mark.parametrize("name", ["balancer", "tls"])
def test_each_proxy_may_read_files_that_were_cloned_for_their_owner_alone(project, name):
    assert "DAC_OVERRIDE" in services(project, "replicas", "tls")[name]["cap_add"]


def test_the_health_check_of_a_proxy_passes_over_a_web_proxy(project, client):
    _, *command, url = services(project, "tls")["tls"]["healthcheck"]["test"]

    with web_proxy() as (variables, asked):
        check = [*command, url.replace("http://127.0.0.1:8001", client.url)]
        done = subprocess.run(check, env=os.environ | variables)

    assert (done.returncode, asked) == (0, [])
