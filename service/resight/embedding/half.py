"""Rewrites a float32 graph to run its convolutions in float16, for the GPU."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def to_half(graph: bytes) -> bytes:
    """Convert every node that leads to a convolution. The graph's constants must already be folded.

    What follows the last convolution stays float32: pooling raises activations to powers and norms sum
    their squares, which overflows float16, and it is a small part of the work.
    """
    model = onnx.shape_inference.infer_shapes(onnx.load_from_string(graph))
    body = model.graph
    floats = {v.name for v in body.value_info if v.type.tensor_type.elem_type == TensorProto.FLOAT}
    weights = {tensor.name: tensor for tensor in body.initializer if tensor.data_type == TensorProto.FLOAT}
    floats |= set(weights)
    trunk = _trunk(body)
    needed_in_full = {
        name for place, node in enumerate(body.node) if place not in trunk for name in node.input
    }
    needed_in_half = {name for place in trunk for name in body.node[place].input}

    nodes = []
    for place, node in enumerate(body.node):
        nodes.append(node)
        if place in trunk:
            leaving = [name for name in node.output if name in floats and name in needed_in_full]
            nodes += [helper.make_node("Cast", [_half(n)], [n], to=TensorProto.FLOAT) for n in leaving]
            _halve_node(node, floats)
    for name in sorted(needed_in_half & set(weights)):
        values = numpy_helper.to_array(weights[name]).astype(np.float16)
        body.initializer.append(numpy_helper.from_array(values, _half(name)))

    used = {name for node in nodes for name in node.input}
    initializers = [tensor for tensor in body.initializer if tensor.name in used]
    body.CopyFrom(helper.make_graph(nodes, body.name, body.input, body.output, initializers))
    return bytes(model.SerializeToString())


def one_convolution() -> bytes:
    """The smallest graph that needs cuDNN. It takes float32 [1, 1, 1, 1] as `x`."""
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 1, 1, 1]) for name in "xy")
    weight = numpy_helper.from_array(np.ones((1, 1, 1, 1), np.float32), "w")
    body = helper.make_graph([helper.make_node("Conv", ["x", "w"], ["y"])], "trial", [x], [y], [weight])
    model = helper.make_model(body, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    return bytes(model.SerializeToString())


def _trunk(body: onnx.GraphProto) -> set[int]:
    """Return the places of the convolutions and of all that they depend on."""
    places: set[int] = set()
    wanted: set[str] = set()
    for place, node in reversed(list(enumerate(body.node))):
        if node.op_type == "Conv" or wanted.intersection(node.output):
            places.add(place)
            wanted.update(node.input)
    return places


def _halve_node(node: onnx.NodeProto, floats: set[str]) -> None:
    for names in (node.input, node.output):
        names[:] = [_half(name) if name in floats else name for name in names]
    for attribute in node.attribute:
        if node.op_type == "Cast" and attribute.name == "to" and attribute.i == TensorProto.FLOAT:
            attribute.i = TensorProto.FLOAT16


def _half(name: str) -> str:
    return f"{name}.float16"
