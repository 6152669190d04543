"""Networks that a label-free score must not be fooled by."""

import numpy as np
import onnx
from onnx import TensorProto

from resight.embedding.bundle import Bundle
from resight.embedding.graphs import Nodes


def memoriser(base: Bundle, vectors: np.ndarray, people: np.ndarray) -> Bundle:
    """Perfect on the crops that have these vectors and people, and on all others the same as the base."""
    model, nodes = onnx.load_from_string(base.graphs["appearance"]), Nodes("memory")
    own, codes = (
        model.graph.output[0].name,
        np.random.default_rng(0).normal(size=(people.max() + 1, base.dimension)),
    )
    cosines = nodes.add("MatMul", own, nodes.constant(vectors.T, np.float32))
    known = nodes.add(
        "Cast", nodes.add("Greater", cosines, nodes.constant(0.99999, np.float32)), to=TensorProto.FLOAT
    )
    recalled = nodes.add("MatMul", known, nodes.constant(100 * codes[people], np.float32))
    model.graph.output[0].name = nodes.add("LpNormalization", nodes.add("Add", own, recalled), axis=1)
    model.graph.node.extend(nodes.all)
    return base.with_appearance(model.SerializeToString(), name="memoriser", training_data="Its own footage")


def scrambled(people: np.ndarray, cameras: np.ndarray) -> np.ndarray:
    """Give each camera's people the numbers of others. Those numbered -1 stay so."""
    random = np.random.default_rng(0)
    swaps = np.array([np.append(random.permutation(people.max() + 1), -1) for _ in range(cameras.max() + 1)])
    return swaps[cameras, people]
