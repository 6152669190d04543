import logging
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from tests.support.models import tiny_bundle

from resight.domain.errors import SetupError
from resight.embedding import devices
from resight.embedding.network import Network

CPU, GPU = devices.RUNTIMES["cpu"], devices.RUNTIMES["gpu"]


@pytest.fixture
def install(monkeypatch):
    return lambda *names: monkeypatch.setattr(devices, "_is_installed", names.__contains__)


def test_the_runtime_under_test_is_accepted():
    assert devices.require_runtime() is None


@pytest.mark.parametrize(
    ("names", "message"),
    [((), "Neither onnxruntime"), (CPU[:1], "Neither faiss-cpu"), (CPU + GPU, "both installed")],
)
def test_neither_runtime_or_both_says_what_to_install(install, names, message):
    install(*names)
    with pytest.raises(SetupError, match=rf"{message}.*resight\[cpu\]"):
        devices.require_runtime()


def test_cuda_fails_with_the_cause_instead_of_falling_back(install):
    install(*CPU)
    with pytest.raises(SetupError, match="lacks onnxruntime-gpu"):
        devices.choose_device("cuda")


def test_auto_logs_what_it_chose_and_why(install, caplog):
    install(*CPU)
    with caplog.at_level(logging.INFO, devices.logger.name):
        assert devices.choose_device("auto") == "cpu"
    assert "Using the CPU, because this installation lacks" in caplog.text


def test_the_check_itself_needs_no_runtime():
    code = "import sys; sys.modules.update(faiss=None, onnxruntime=None); import resight.embedding.devices"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.fixture
def faiss_that(install, monkeypatch, tmp_path):
    """`faiss_that(code)` fakes a GPU installation, whose FAISS runs the code when it counts devices."""

    def fake(code):
        (tmp_path / "faiss.py").write_text(f"import os, sys\ndef get_num_gpus():\n    {code}\n")
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    install(*GPU)
    monkeypatch.setattr(devices, "ctypes", SimpleNamespace(CDLL=lambda name: None))
    return fake


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("print('CUDA error 803', file=sys.stderr); os.abort()", "CUDA error 803"),
        ("os._exit(9)", "ended with 9"),
        ("return 0", "no usable device"),
    ],
    ids=["a driver that does not match", "a silent crash", "no device"],
)
def test_a_faiss_that_fails_on_the_gpu_stops_only_a_server_that_asked_for_cuda(
    faiss_that, caplog, code, cause
):
    faiss_that(code)

    with caplog.at_level(logging.INFO, devices.logger.name):
        assert devices.choose_device("auto") == "cpu"
    assert cause in caplog.text
    with pytest.raises(SetupError, match=cause):
        devices.choose_device("cuda")


@pytest.mark.gpu
def test_a_working_gpu_is_chosen():
    assert devices.choose_device("auto") == "cuda"


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has affinity")
def test_a_process_that_is_held_to_one_core_starts_one_worker(monkeypatch):
    bundle, cores = tiny_bundle(), os.sched_getaffinity(0)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    os.sched_setaffinity(0, {min(cores)})
    try:
        network = Network(bundle.manifest.streams["appearance"], bundle.graphs["appearance"])
    finally:
        os.sched_setaffinity(0, cores)

    assert network.workers == 1
