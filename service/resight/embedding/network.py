"""One stream's network, checked against its contract and run on the chosen device."""

from collections.abc import Callable
from functools import partial

import numpy as np
from loky import cpu_count

from resight.domain.columns import Vectors
from resight.domain.errors import SetupError
from resight.domain.settings import Device
from resight.embedding.bundle import Stream
from resight.embedding.regions import Pixels
from resight.embedding.sessions import Session, open_session

CPU_BATCH_SIZE = 4
"""Larger batches are no faster on a CPU, and spread less evenly over its cores."""
MOST_THREADS_A_RUN = 4
GPU_WORKERS = 2
"""One uploads its batch while the other computes."""


class Network:
    """Safe to call from several threads. It is busiest with `workers` background runs of `batch_size`."""

    def __init__(self, stream: Stream, graph: bytes, *, device: Device = "cpu", threads: int = 0) -> None:
        self.stream = stream
        self._background: Callable[[Pixels], Vectors] = partial(_run, open_session(graph, threads=1))
        self._foreground: Callable[[Pixels], Vectors] = self._background
        self._check()
        if device == "cuda":
            from resight.embedding.cuda import BATCH_SIZES, CudaRunner  # Needs the `gpu` extra.

            self._foreground = self._background = CudaRunner(graph, self._background, self._trial_pictures())
            self.workers, self.batch_size = GPU_WORKERS, BATCH_SIZES[-1]
            self.smallest_share = self.batch_size  # Its workers share one device, so splitting gains nothing.
        else:
            self.workers, self.batch_size = threads or cpu_count(), CPU_BATCH_SIZE
            self.smallest_share = 2
            if self.workers > 1:
                self._foreground = partial(
                    _run, open_session(graph, threads=min(self.workers, MOST_THREADS_A_RUN))
                )

    def embed(self, pixels: Pixels, *, background: bool = False) -> Vectors:
        """Turn uint8 [n, height, width, 3] into unit float32 [n, dimension].

        On a CPU a background run keeps to one core, which is slower but costs less in total.
        """
        return (self._background if background else self._foreground)(pixels)

    def _trial_pictures(self) -> Pixels:
        """Four pictures of four coloured bands."""
        height, width = self.stream.height, self.stream.width
        colours = np.random.default_rng(0).integers(0, 256, (4, 4, 1, 3), dtype=np.uint8)
        return colours[:, np.arange(height) * 4 // height].repeat(width, axis=2)

    def _check(self) -> None:
        """Refuse a graph that breaks the bundle's contract, or that sees every picture as the same."""
        stream = self.stream
        try:
            vectors = self.embed(self._trial_pictures())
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


def _run(session: Session, pixels: Pixels) -> Vectors:
    vectors: Vectors = session.run(None, {session.get_inputs()[0].name: pixels})[0]
    return vectors
