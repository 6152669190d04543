"""The networks that the suite runs: Resight's own, and one that has seen none of its sites."""

import hashlib
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from resight.embedding.bundle import Bundle, Manifest, Stream

BLIND_FILE = "osnet_x0_25_msmt17.onnx"
_HEIGHT, _WIDTH, _DIMENSION = 256, 128, 512
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def blind_bundle(file: Path) -> Bundle:
    """Wrap Torchreid's export of OSNet x0.25, which takes one normalised float picture, as a bundle."""
    model = onnx.load(file)
    graph = model.graph
    constants = {
        "mean": 255 * np.float32(_MEAN),
        "deviation": 255 * np.float32(_DEVIATION),
        "any_batch": np.array([0, -1]),
    }
    graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in constants.items())
    for node in graph.node:
        if node.op_type == "Reshape":
            node.input[1] = "any_batch"
    nodes = [
        helper.make_node("Cast", ["crops"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("Sub", ["floats", "mean"], ["centred"]),
        helper.make_node("Div", ["centred", "deviation"], ["scaled"]),
        helper.make_node("Transpose", ["scaled"], [graph.input[0].name], perm=[0, 3, 1, 2]),
        *graph.node,
        helper.make_node("LpNormalization", [graph.output[0].name], ["embeddings"], axis=1),
    ]
    used = {name for node in nodes for name in node.input}
    wrapped = helper.make_graph(
        nodes,
        "blind",
        [helper.make_tensor_value_info("crops", TensorProto.UINT8, ["n", _HEIGHT, _WIDTH, 3])],
        [helper.make_tensor_value_info("embeddings", TensorProto.FLOAT, ["n", _DIMENSION])],
        [tensor for tensor in graph.initializer if tensor.name in used],
    )
    data = helper.make_model(
        wrapped, opset_imports=model.opset_import, ir_version=model.ir_version
    ).SerializeToString()
    stream = Stream(
        file="appearance.onnx",
        sha256=hashlib.sha256(data).hexdigest(),
        region="full",
        height=_HEIGHT,
        width=_WIDTH,
        dimension=_DIMENSION,
    )
    manifest = Manifest(name="blind", licence="MIT", training_data="MSMT17", streams={"appearance": stream})
    return Bundle(manifest, {"appearance": data})
