"""One stream's network, checked against its contract and run on the chosen device."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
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
_SAME_PICTURE_COSINE = 0.95
"""Loose, because dynamic quantisation scales by the whole batch."""


class Network:
    """Safe to call from several threads. It is busiest with `workers` background runs of `batch_size`."""

    def __init__(self, stream: Stream, graph: bytes, *, device: Device = "cpu", threads: int = 0) -> None:
        self.stream = stream
        session = open_session(graph, threads=1)
        self.notes: Mapping[str, str] = session.get_modelmeta().custom_metadata_map
        """What the graph's maker wrote in its metadata."""
        self._background: Callable[[Pixels], Vectors] = partial(_run, session)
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

    def embed_all(self, pixels: Pixels) -> Vectors:
        """Embed any number of crops on every worker."""
        batches = (
            pixels[start : start + self.batch_size] for start in range(0, len(pixels), self.batch_size)
        )
        with ThreadPoolExecutor(self.workers) as pool:
            return np.concatenate(list(pool.map(self._background, batches)))

    def _trial_pictures(self) -> Pixels:
        """One batch of pictures of four coloured bands."""
        height, width = self.stream.height, self.stream.width
        colours = np.random.default_rng(0).integers(0, 256, (CPU_BATCH_SIZE, 4, 1, 3), dtype=np.uint8)
        return colours[:, np.arange(height) * 4 // height].repeat(width, axis=2)

    def _check(self) -> None:
        """Refuse a graph that breaks the bundle's contract, or that sees every picture as the same."""
        stream, pictures = self.stream, self._trial_pictures()
        vectors = self._try(pictures)
        for size in range(1, len(pictures)):
            if np.vecdot(self._try(pictures[-size:]), vectors[-size:]).min() < _SAME_PICTURE_COSINE:
                raise SetupError(
                    f"{stream.file} embeds a picture differently in a batch of {size} and of {len(pictures)}. "
                    "Export it again in evaluation mode."
                )
        if (vectors @ vectors.T).min() > 0.99:
            raise SetupError(
                f"{stream.file} gives nearly the same embedding for different pictures. "
                "Check that its pixels are not normalised twice, and export it again."
            )

    def _try(self, pictures: Pixels) -> Vectors:
        stream = self.stream
        try:
            vectors = self.embed(pictures)
        except Exception as error:
            raise SetupError(
                f"{stream.file} does not accept uint8 [n, {stream.height}, {stream.width}, 3] with n = "
                f"{len(pictures)}. `resight model import` makes a bundle of such a graph. {error}"
            ) from error
        expected = (len(pictures), stream.dimension)
        if vectors.shape != expected or not np.allclose((vectors**2).sum(1), 1, atol=0.02):
            raise SetupError(f"{stream.file} must return unit vectors of dimension {stream.dimension}.")
        return vectors


def _run(session: Session, pixels: Pixels) -> Vectors:
    vectors: Vectors = session.run(None, {session.get_inputs()[0].name: pixels})[0]
    return vectors
