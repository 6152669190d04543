"""The Dockerfile's and the manual's own commands, run outside a container."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from tests.support.crops import add, picture
from tests.support.web_proxy import web_proxy

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "Dockerfile").read_text()
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

# Runs a container's command here, with its own folder for /backups.
DOCKER = """
docker() {
    case "$*" in
        "compose run --rm -T resight "*) shift 5 ;;
        "compose stop resight" | "compose up --wait") return ;;
        *) exit 64 ;;
    esac
    "$@"
}
"""


def test_the_health_check_passes_over_a_web_proxy_and_fails_without_a_server(serving):
    command = json.loads(re.search(r"HEALTHCHECK .*?CMD (\[.*?\])\n", DOCKERFILE, re.DOTALL)[1])

    with web_proxy() as (variables, asked):
        with serving() as client:
            environment = {"PATH": PATH, "RESIGHT_PORT": client.url.rpartition(":")[2], **variables}
            assert subprocess.run(command, env=environment).returncode == 0
        assert subprocess.run(command, env=environment, capture_output=True).returncode == 1

    assert asked == []


@pytest.mark.parametrize("cache", ["HF_HOME", "CUDA_CACHE_PATH"])
def test_caches_go_to_the_volume_as_the_home_folder_is_read_only(cache):
    assert re.search(rf"^ENV .*\b{cache}=/data/", DOCKERFILE, re.MULTILINE)


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_the_image_has_what_a_face_detector_needs(device):
    assert "\nonnx==" in (ROOT / f"requirements/{device}.txt").read_text()


def test_a_backup_that_was_copied_out_is_restored_by_the_documented_steps(serving, tmp_path):
    manual = (ROOT / "docs/deployment.md").read_text()
    [steps] = [
        block for block in re.findall(r"```sh\n(.*?)```", manual, re.DOTALL) if "resight restore" in block
    ]
    (volume := tmp_path / "volume").mkdir()
    environment = os.environ | {"PATH": PATH}
    with serving(database_url=None) as client:
        [kept] = add(client, [1])
        subprocess.run(["resight", "backup", "monday.db"], cwd=tmp_path, env=environment, check=True)

    script = DOCKER + steps.replace("/backups", str(volume))
    done = subprocess.run(
        ["sh", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )

    assert done.returncode == 0, done.stderr
    assert "Restored 1 crops" in done.stdout
    assert (volume / "monday.db").stat().st_mode & 0o077 == 0
    with serving(database_url=None) as client:
        assert client.image(kept) == picture(1)
