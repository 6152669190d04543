"""Tiny real ONNX bundles, whose embedding is a picture's colours on a coarse grid."""

import hashlib

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from resight.embedding.bundle import Bundle, Manifest, Stream

HEIGHT, WIDTH, DIMENSION = 32, 16, 32


def tiny_graph(seed=0, scale=1.0):
    """A small `scale` imitates pixels that were normalised twice."""
    features = 3 * (HEIGHT // 4) * (WIDTH // 4)
    projection = np.random.default_rng(seed).normal(size=(features, DIMENSION))
    constants = {"scale": scale, "middle": 127.3, "projection": projection}
    nodes = [
        helper.make_node("Cast", ["crops"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("Mul", ["floats", "scale"], ["scaled"]),
        helper.make_node("Sub", ["scaled", "middle"], ["centred"]),
        helper.make_node("Transpose", ["centred"], ["planes"], perm=[0, 3, 1, 2]),
        helper.make_node("AveragePool", ["planes"], ["grid"], kernel_shape=[4, 4], strides=[4, 4]),
        helper.make_node("Flatten", ["grid"], ["flat"]),
        helper.make_node("MatMul", ["flat", "projection"], ["projected"]),
        helper.make_node("LpNormalization", ["projected"], ["embeddings"], axis=1),
    ]
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info("crops", TensorProto.UINT8, ["n", HEIGHT, WIDTH, 3])],
        [helper.make_tensor_value_info("embeddings", TensorProto.FLOAT, ["n", DIMENSION])],
        [numpy_helper.from_array(np.asarray(value, np.float32), name) for name, value in constants.items()],
    )
    return helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9
    ).SerializeToString()


def tiny_bundle(seed=0, scale=1.0):
    """Appearance, head and body streams. Another seed gives another model of the same dimension."""
    regions = {"appearance": "full", "head": "head", "body": "body"}
    graphs = {name: tiny_graph(3 * seed + offset, scale) for offset, name in enumerate(regions)}
    streams = {
        name: Stream(
            file=f"{name}.onnx",
            sha256=hashlib.sha256(graphs[name]).hexdigest(),
            region=region,
            height=HEIGHT,
            width=WIDTH,
            dimension=DIMENSION,
        )
        for name, region in regions.items()
    }
    return Bundle(Manifest(name="tiny", licence="Apache-2.0", training_data="None", streams=streams), graphs)
