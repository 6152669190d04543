"""Small ONNX graphs, laid out as other toolkits export theirs."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

HEIGHT, WIDTH, DIMENSION = 16, 8, 12
WEIGHTS = np.random.default_rng(0).normal(size=(3 * HEIGHT * WIDTH, DIMENSION)).astype(np.float32)


def save_graph(
    path, *, batch=1, layout="nchw", opset=13, kind=TensorProto.FLOAT, tail=None, outputs=("y",), sized=True
):
    """It flattens its pictures and multiplies them by WEIGHTS into `product`. `tail` makes `y` of that."""
    size = [HEIGHT, WIDTH] if sized else ["height", "width"]
    rows = batch if isinstance(batch, int) else -1
    constants = {
        "shape": np.array([rows, len(WEIGHTS)]),
        "weights": WEIGHTS,
        "rows": np.zeros((max(rows, 1), 1), np.float32),
    }
    constants |= {"groups": np.array([0, 6, -1, 1]), "flat": np.array([0, -1])}
    nodes = [
        helper.make_node("Cast", ["x"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("Reshape", ["floats", "shape"], ["flattened"]),
        helper.make_node("MatMul", ["flattened", "weights"], ["product"]),
        *(tail or [helper.make_node("Identity", ["product"], ["y"])]),
    ]
    graph = helper.make_graph(
        nodes,
        "foreign",
        [
            helper.make_tensor_value_info(
                "x", kind, [batch, 3, *size] if layout == "nchw" else [batch, *size, 3]
            )
        ],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8), path)
    return path
