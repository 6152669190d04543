"""Which runtime is installed and which device can be had. Importable without ONNX Runtime or FAISS."""

import ctypes
import logging
import subprocess
import sys
from importlib import metadata
from typing import Literal

from resight.domain.errors import SetupError
from resight.domain.settings import Device

logger = logging.getLogger(__name__)


RUNTIMES = {"cpu": ("onnxruntime", "faiss-cpu"), "gpu": ("onnxruntime-gpu", "faiss-gpu")}
INSTALL = "pip install 'resight[cpu]', or 'resight[gpu]' for an NVIDIA card"
PLATFORMS = (
    "They are built for Python 3.11 to 3.14, on Linux with glibc 2.28 or later (x86-64 or ARM64), "
    "macOS 15 on Apple silicon, and Windows on x86-64; [gpu] only for Linux on x86-64."
)


def require_runtime() -> None:
    """Raise SetupError unless exactly one build each of ONNX Runtime and FAISS is installed."""
    for builds in zip(*RUNTIMES.values(), strict=True):
        installed = [name for name in builds if _is_installed(name)]
        if not installed:
            raise SetupError(f"Neither {' nor '.join(builds)} is installed. Run {INSTALL}. {PLATFORMS}")
        if len(installed) > 1:
            raise SetupError(
                f"{' and '.join(builds)} are both installed and overwrite each other's files. "
                f"Uninstall both, then run {INSTALL}."
            )


def choose_device(wanted: Literal["auto", "cpu", "cuda"]) -> Device:
    """Asking for `cuda` never gives the CPU: it raises SetupError with the cause."""
    if wanted == "cpu":
        return "cpu"
    obstacle = _obstacle_to_cuda()
    if obstacle is None:
        logger.info("Using the GPU: ONNX Runtime and FAISS both reach a CUDA device.")
        return "cuda"
    if wanted == "cuda":
        raise SetupError(f"CUDA was asked for, but {obstacle}.")
    logger.info("Using the CPU, because %s.", obstacle)
    return "cpu"


def _is_installed(distribution: str) -> bool:
    return any(metadata.distributions(name=distribution))


def _obstacle_to_cuda() -> str | None:
    if missing := [name for name in RUNTIMES["gpu"] if not _is_installed(name)]:
        return (
            f"this installation lacks {' and '.join(missing)}; the GPU needs 'resight[gpu]' in place of [cpu]"
        )
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "no NVIDIA driver was found (a container needs `--gpus all`)"
    # In a process of its own, because FAISS aborts on most CUDA errors, such as a driver that does not match.
    trial = subprocess.run(
        [sys.executable, "-P", "-m", "resight.embedding.gpu_trial"], capture_output=True, errors="replace"
    )
    if trial.returncode == 0:
        return None
    return " ".join(trial.stderr.split()).rstrip(".") or f"a trial of the GPU ended with {trial.returncode}"
