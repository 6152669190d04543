"""One ONNX graph, run by ONNX Runtime."""

import os

import numpy as np

from resight.domain.columns import Vectors
from resight.domain.errors import SetupError
from resight.embedding.bundle import Stream
from resight.embedding.devices import Device as Device
from resight.embedding.regions import Pixels

# ONNX Runtime reads this once, as it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime


def open_session(graph: bytes, *, device: Device = "cpu", threads: int = 0) -> onnxruntime.InferenceSession:
    """Load a graph on exactly this device; `threads=0` uses every core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    provider = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}[device]
    try:
        session = onnxruntime.InferenceSession(graph, options, providers=[provider])
    except Exception as error:  # ONNX Runtime's errors share no base class.
        raise SetupError(f"ONNX Runtime cannot load the network: {error}") from error
    if session.get_providers()[0] != provider:
        raise SetupError(f"ONNX Runtime could not start its {provider}.")
    session.disable_fallback()
    return session


def check_cuda() -> None:
    """Raise SetupError unless ONNX Runtime offers CUDA."""
    if "CUDAExecutionProvider" not in onnxruntime.get_available_providers():
        raise SetupError("ONNX Runtime has no CUDA provider.")


class Network:
    """Safe to call from several threads."""

    def __init__(self, stream: Stream, graph: bytes, *, device: Device = "cpu", threads: int = 0) -> None:
        self.stream = stream
        self.workers = 2
        self.batch_size = 4
        self._session = open_session(graph, device=device, threads=threads)
        self._input = self._session.get_inputs()[0].name
        self._check()

    def embed(self, pixels: Pixels) -> Vectors:
        """Turn uint8 [n, height, width, 3] into unit float32 [n, dimension]."""
        vectors: Vectors = self._session.run(None, {self._input: pixels})[0]
        return vectors

    def _check(self) -> None:
        """Refuse a graph that breaks the bundle's contract, or that sees every picture as the same."""
        stream = self.stream
        colours = np.random.default_rng(0).integers(0, 256, (4, 4, 1, 3), dtype=np.uint8)
        bands = colours[:, np.arange(stream.height) * 4 // stream.height].repeat(stream.width, axis=2)
        try:
            vectors = self.embed(bands)
        except Exception as error:
            shape = f"uint8 [n, {stream.height}, {stream.width}, 3]"
            raise SetupError(f"{stream.file} does not accept {shape}: {error}") from error
        if vectors.shape != (4, stream.dimension) or not np.allclose((vectors**2).sum(1), 1, atol=0.02):
            raise SetupError(f"{stream.file} must return unit vectors of dimension {stream.dimension}.")
        if (vectors @ vectors.T).min() > 0.99:
            raise SetupError(
                f"{stream.file} gives nearly the same embedding for different pictures. "
                "Check that its pixels are not normalised twice, and export it again."
            )
