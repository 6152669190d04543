import logging
import subprocess
import sys

import pytest

from resight.domain.errors import SetupError
from resight.embedding import devices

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
