"""The linear stage: shrink the directions in which one person varies at this site."""

from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper

from resight.domain.errors import InvalidInput
from resight.ranking.arrays import Floats, Rows, unit
from resight_training.adapt.pseudo_labels import link_visits, means

ROUNDS = 3
LINKED_SHARE = 0.8
SHRINKAGE = 0.5


@dataclass(frozen=True, slots=True)
class LinearMap:
    centre: Floats
    matrix: Floats

    def __call__(self, vectors: Floats) -> Floats:
        return unit((vectors - self.centre) @ self.matrix)

    def appended_to(self, graph: bytes) -> bytes:
        """Add the map to the end of an ONNX graph, so that the result is a network like any other."""
        model = onnx.load_from_string(graph)
        output = model.graph.output[0]
        prefix = f"site{len(model.graph.node)}"
        centre, matrix, centred, mapped, embeddings = (
            f"{prefix}.{name}" for name in ("centre", "matrix", "centred", "mapped", "embeddings")
        )
        for name, values in ((centre, self.centre), (matrix, self.matrix)):
            model.graph.initializer.append(numpy_helper.from_array(values.astype(np.float32), name))
        model.graph.node.extend(
            [
                helper.make_node("Sub", [output.name, centre], [centred]),
                helper.make_node("MatMul", [centred, matrix], [mapped]),
                helper.make_node("LpNormalization", [mapped], [embeddings], axis=1),
            ]
        )
        output.name = embeddings
        return bytes(model.SerializeToString())


def fit_linear(vectors: Floats, visits: Rows, cameras: Rows) -> LinearMap:
    """Whiten by the variation within visits and across links. A better map finds better links, so repeat."""
    centres = means(vectors, visits)
    within = vectors - centres[visits]
    scatter, freedom = within.T @ within, len(vectors) - len(centres)
    linear = _whitening(vectors, scatter, freedom)
    for _ in range(ROUNDS):
        links = link_visits(linear(vectors), visits, cameras, LINKED_SHARE)
        if not freedom and not len(links):
            raise InvalidInput("No two crops seem to show one person, so there is nothing to learn from.")
        across = centres[links[:, 0]] - centres[links[:, 1]]
        weight = max(freedom, len(links)) / max(len(links), 1) / 2
        linear = _whitening(vectors, scatter + weight * across.T @ across, freedom + len(links))
    return linear


def _whitening(vectors: Floats, scatter: Floats, freedom: int) -> LinearMap:
    """The fewer pairs there are for each dimension, the nearer the map stays to doing nothing."""
    variances, directions = np.linalg.eigh(scatter)
    relative = variances / max(variances.mean(), 1e-12)
    scales = (relative + SHRINKAGE + len(scatter) / max(freedom, 1)) ** -0.5
    return LinearMap(vectors.mean(0), directions * (scales / scales.max()) @ directions.T)
