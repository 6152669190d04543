"""The usual assembly, bare: OSNet x1.0 in ONNX Runtime and a FAISS flat index, each at its fastest."""

import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from loky import cpu_count

from benchmarks.filler import Site
from benchmarks.report import milliseconds_each
from resight.embedding.bundle import Stream
from resight.embedding.sessions import onnxruntime

OSNET = Stream(file="osnet.onnx", sha256="0" * 64, region="full", height=256, width=128, dimension=512)
CORES = cpu_count()


def osnet_graph(folder: Path) -> bytes:
    """Its weights are random, which changes no timing. The first call needs the `train` extra."""
    file = folder / OSNET.file
    if not file.exists():
        from resight_training.graph import to_onnx
        from resight_training.networks.osnet import osnet

        file.write_bytes(to_onnx(osnet(), OSNET.height, OSNET.width))
    return file.read_bytes()


class BareNetwork:
    """Embeds decoded pixels from host memory to host memory, in the fastest of several arrangements."""

    def __init__(self, stream: Stream, graph: bytes, device: str) -> None:
        pixels = np.random.default_rng(0).integers(0, 256, (128, stream.height, stream.width, 3), np.uint8)
        if device == "cuda":
            from resight.embedding.cuda import CudaRunner

            reference = partial(_run, _session(graph, CORES))
            runner = CudaRunner(graph, reference, pixels[:4])
            self.precision = runner.precision
            ways = [(runner, pixels, workers) for workers in (1, 2)]
        else:
            self.precision = "float32"
            wide, narrow = (partial(_run, _session(graph, threads)) for threads in (CORES, 1))
            ways = [(wide, pixels[:8], 1), (wide, pixels[:32], 1), (narrow, pixels[:4], CORES)]
        self._fastest = max(ways, key=lambda way: _rate(*way, seconds=1))

    def rate(self, seconds: float) -> float:
        return _rate(*self._fastest, seconds=seconds)


class FlatScan:
    """One query for the 20 nearest over `IndexFlatIP`, at whichever thread count is fastest."""

    def __init__(self, site: Site) -> None:
        import faiss

        self._set_threads = faiss.omp_set_num_threads
        self._queries = site.unseen(15, seed=0).embeddings["appearance"].astype(np.float32)
        self._index = faiss.IndexFlatIP(self._queries.shape[1])
        for block in site.blocks():
            self._index.add(block.embeddings["appearance"].astype(np.float32))
        self.threads = min({min(2**power, CORES) for power in range(8)}, key=self._milliseconds)

    def milliseconds(self) -> float:
        return self._milliseconds(self.threads)

    def _milliseconds(self, threads: int) -> float:
        self._set_threads(threads)
        return statistics.median(
            milliseconds_each(lambda query: self._index.search(query[None], 20), self._queries)
        )


def _session(graph: bytes, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _run(session: onnxruntime.InferenceSession, pixels: np.ndarray) -> np.ndarray:
    return session.run(None, {session.get_inputs()[0].name: pixels})[0]


def _rate(embed: Callable[[np.ndarray], object], pixels: np.ndarray, workers: int, seconds: float) -> float:
    def work(_: int) -> float:
        embed(pixels)
        started, count = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - started) < seconds:
            embed(pixels)
            count += len(pixels)
        return count / elapsed

    with ThreadPoolExecutor(workers) as pool:
        return sum(pool.map(work, range(workers)))
