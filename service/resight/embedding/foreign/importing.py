"""From a maker's graph to a bundle that is known to give the same embeddings."""

import hashlib
from dataclasses import dataclass

import numpy as np
from PIL import Image

from resight.domain.errors import InvalidInput, SetupError
from resight.embedding.bundle import Stream
from resight.embedding.foreign.conventions import Convention
from resight.embedding.foreign.original import Original
from resight.embedding.foreign.wrapping import wrap_in_a_loop, wrap_whole_batches
from resight.embedding.network import Network
from resight.embedding.regions import Pixels, region_pixels

CHECKED_BATCHES = (1, 2, 3, 9)
LEAST_AGREEMENT = 0.999
MOST_DIMENSIONS = 9999


@dataclass(frozen=True, slots=True)
class Imported:
    stream: Stream
    graph: bytes
    agreement: float
    """The lowest cosine between its embeddings and the original's."""
    looped: bool


def import_network(original: Original, convention: Convention) -> Imported:
    pixels = _blotches(max(CHECKED_BATCHES), original)
    expected = original.run(pixels, convention)
    dimension, lengths = expected.shape[1], np.linalg.norm(expected, axis=1, keepdims=True)
    if not 1 < dimension <= MOST_DIMENSIONS:
        raise InvalidInput(f"The network gives {dimension} values for a picture, which is no embedding.")
    if not (np.isfinite(lengths) & (lengths > 0)).all():
        raise InvalidInput("The network gives zeros, or no numbers. Check its mean and deviation.")

    def checked(graph: bytes, *, looped: bool) -> Imported:
        stream = Stream(
            file="appearance.onnx",
            sha256=hashlib.sha256(graph).hexdigest(),
            region="full",
            height=original.height,
            width=original.width,
            dimension=dimension,
        )
        network = Network(stream, graph)
        try:
            cosines = [
                np.vecdot(network.embed(pixels[:n]), (expected / lengths)[:n]) for n in CHECKED_BATCHES
            ]
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise SetupError(f"The network fails on some batches: {error}") from error
        if not (agreement := float(np.concatenate(cosines).min())) > LEAST_AGREEMENT:
            raise SetupError(f"The bundle would differ from the original: cosine {agreement:.4f}.")
        return Imported(stream, graph, agreement, looped)

    try:
        return checked(wrap_whole_batches(original, convention, dimension), looped=False)
    except SetupError:
        return checked(wrap_in_a_loop(original, convention, dimension), looped=True)


def _blotches(count: int, original: Original) -> Pixels:
    """Pictures with no symmetry in their colours, rows or columns."""
    coarse = np.random.default_rng(0).integers(0, 256, (count, 8, 4, 3), dtype=np.uint8)
    return np.stack(
        [region_pixels(Image.fromarray(each), "full", original.height, original.width) for each in coarse]
    )
