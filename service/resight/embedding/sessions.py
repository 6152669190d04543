"""ONNX Runtime sessions that run on exactly the device asked for, and call no one."""

import os
import tempfile
from pathlib import Path
from typing import Any, TypeAlias

from loky import cpu_count

from resight.domain.errors import SetupError
from resight.domain.settings import Device

# ONNX Runtime reads this once, as it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

Session: TypeAlias = onnxruntime.InferenceSession

PROVIDERS: dict[Device, tuple[str, dict[str, Any]]] = {
    "cpu": ("CPUExecutionProvider", {}),
    # The default times every algorithm for every layer, which takes many seconds a batch size.
    "cuda": ("CUDAExecutionProvider", {"cudnn_conv_algo_search": "HEURISTIC"}),
}


def open_session(
    graph: bytes, *, device: Device = "cpu", threads: int = 0, fixed: dict[str, int] | None = None
) -> Session:
    """Load a graph. `threads=0` uses every core allowed, and `fixed` gives sizes to named dimensions."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or cpu_count()
    # Threads spin between layers, where waking them would cost more than the layer, but not between runs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    for name, size in (fixed or {}).items():
        options.add_free_dimension_override_by_name(name, size)
    return _open(graph, options, device)


def fold_constants(graph: bytes) -> bytes:
    """Return the graph with its stored weights widened and its batch norms merged into convolutions."""
    with tempfile.TemporaryDirectory() as folder:
        folded = Path(folder) / "folded.onnx"
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(folded)
        _open(graph, options, "cpu")
        return folded.read_bytes()


def load_cuda_libraries() -> None:
    """Find the CUDA and cuDNN that pip installed."""
    onnxruntime.preload_dlls()


def _open(graph: bytes, options: onnxruntime.SessionOptions, device: Device) -> Session:
    provider = PROVIDERS[device]
    try:
        session = Session(graph, options, providers=[provider], enable_fallback=False)
    except Exception as error:  # ONNX Runtime's errors share no base class.
        raise SetupError(f"ONNX Runtime cannot load the network: {error}") from error
    if session.get_providers()[0] != provider[0]:
        raise SetupError(f"ONNX Runtime could not start its {provider[0]}; its own message is above.")
    session.disable_fallback()
    return session
