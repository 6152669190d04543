"""Running a graph on the GPU, in float16 and at a few fixed batch sizes."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from resight.domain.columns import Vectors
from resight.domain.errors import SetupError
from resight.embedding.half import one_convolution, to_half
from resight.embedding.regions import Pixels
from resight.embedding.sessions import Session, fold_constants, load_cuda_libraries, open_session

logger = logging.getLogger(__name__)

BATCH_SIZES = (4, 32, 128)
LEAST_AGREEMENT = 0.999


def check_cuda() -> None:
    """Raise SetupError unless ONNX Runtime can run a convolution on the GPU."""
    load_cuda_libraries()
    session = open_session(one_convolution(), device="cuda", threads=1)
    try:
        session.run(None, {"x": np.ones((1, 1, 1, 1), np.float32)})
    except Exception as error:
        raise SetupError(f"ONNX Runtime cannot run a convolution on the GPU: {error}") from error


class CudaRunner:
    """One warmed session for each batch size, because a session plans again whenever its shape changes."""

    def __init__(self, graph: bytes, reference: Callable[[Pixels], Vectors], trial: Pixels) -> None:
        """`reference` runs the same graph in float32; float16 is used if it agrees on the trial pictures."""
        load_cuda_libraries()
        self._reference = reference
        try:
            self._sessions = _warm_sessions(to_half(fold_constants(graph)), trial)
            agreement = (self._run(trial) * reference(trial)).sum(axis=1).min()
            if not agreement > LEAST_AGREEMENT:
                raise SetupError(f"its embeddings change (cosine {agreement:.4f})")
            self.precision = "float16"
        except SetupError as error:
            logger.warning("This network runs in float32, which is slower. In float16: %s", error)
            self._sessions = _warm_sessions(graph, trial)
            self.precision = "float32"

    def __call__(self, pixels: Pixels) -> Vectors:
        step = BATCH_SIZES[-1]
        vectors = np.concatenate([self._run(pixels[at : at + step]) for at in range(0, len(pixels), step)])
        overflowed = ~np.isfinite(vectors).all(axis=1)
        if overflowed.any():
            vectors[overflowed] = self._reference(pixels[overflowed])
        return vectors

    def _run(self, pixels: Pixels) -> Vectors:
        size = next(size for size in BATCH_SIZES if size >= len(pixels))
        return _run_padded(self._sessions[size], size, pixels)


def _warm_sessions(graph: bytes, trial: Pixels) -> dict[int, Session]:
    batch = open_session(graph, threads=1).get_inputs()[0].shape[0]

    def warm(size: int) -> Session:
        fixed = {batch: size} if isinstance(batch, str) else None
        session = open_session(graph, device="cuda", threads=1, fixed=fixed)
        try:
            for _ in range(2):  # The first run plans the layers, the second the memory.
                _run_padded(session, size, trial[:size])
        except Exception as error:
            raise SetupError(f"The network fails on the GPU at batch {size}: {error}") from error
        return session

    with ThreadPoolExecutor() as pool:
        return dict(zip(BATCH_SIZES, pool.map(warm, BATCH_SIZES), strict=True))


def _run_padded(session: Session, size: int, pixels: Pixels) -> Vectors:
    padded = pixels
    if len(pixels) < size:
        padded = np.concatenate([pixels, np.zeros((size - len(pixels), *pixels.shape[1:]), np.uint8)])
    vectors: Vectors = session.run(None, {session.get_inputs()[0].name: padded})[0]
    return vectors[: len(pixels)]
