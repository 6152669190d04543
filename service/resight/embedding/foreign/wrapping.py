"""The bundle's contract around another graph: any number of uint8 RGB pictures in, unit vectors out.

It uses only what operator set 9 offers, so that the graph can keep its own.
"""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from resight.embedding.foreign.conventions import Convention
from resight.embedding.foreign.original import CROPS, Original
from resight.embedding.graphs import Nodes, drop_unused

EMBEDDINGS = "resight.embeddings"


def wrap_whole_batches(original: Original, convention: Convention, dimension: int) -> bytes:
    """Run the graph on all the pictures at once, with its fixed batch set free. Some graphs then go wrong."""
    graph, nodes = original.model.graph, Nodes("outer")
    stored = {tensor.name: tensor for tensor in graph.initializer}
    stored |= {node.output[0]: node.attribute[0].t for node in graph.node if node.op_type == "Constant"}
    _prepare(nodes, CROPS, original, convention)
    from_pictures = {graph.input[0].name}
    for node in graph.node:
        of_pictures = not from_pictures.isdisjoint(node.input)
        from_pictures.update(node.output if of_pictures else ())
        if original.batch and of_pictures and node.op_type == "Reshape" and node.input[1] in stored:
            first, *rest = numpy_helper.to_array(stored[node.input[1]]).tolist() or [None]
            if first == original.batch:
                # Zero keeps the size that came in, for when -1 is taken.
                shape = nodes.constant([0 if -1 in rest else -1, *rest])
                nodes.add("Reshape", node.input[0], shape, name=node.output[0])
                continue
        nodes.all.append(node)
    return _finished(nodes, graph.output[0].name, original, dimension)


def wrap_in_a_loop(original: Original, convention: Convention, dimension: int) -> bytes:
    """Run the graph, unchanged, on as many pictures at a time as it was made for. Slower, but any graph can be."""
    graph, batch, picture = original.model.graph, original.batch or 1, [original.height, original.width, 3]
    inner, nodes = Nodes("inner"), Nodes("outer")
    part = helper.make_tensor_value_info("resight.part", TensorProto.UINT8, [batch, *picture])
    _prepare(inner, part.name, original, convention)
    inner.all.extend(graph.node)
    floats = inner.add("Cast", graph.output[0].name, to=TensorProto.FLOAT)
    rows = helper.make_tensor_value_info(
        inner.reshape(floats, [batch, -1]), TensorProto.FLOAT, [batch, dimension]
    )

    # Blank pictures fill the last part, and their rows are dropped afterwards.
    count = nodes.add("Gather", nodes.add("Shape", CROPS), nodes.constant([0]))
    size = nodes.constant([batch])
    parts = nodes.add("Div", nodes.add("Add", count, nodes.constant([batch - 1])), size)
    missing = nodes.add("Sub", nodes.add("Mul", parts, size), count)
    blanks = nodes.add(
        "ConstantOfShape",
        nodes.add("Concat", missing, nodes.constant(picture), axis=0),
        value=numpy_helper.from_array(np.zeros(1, np.uint8)),
    )
    filled = nodes.reshape(nodes.add("Concat", CROPS, blanks, axis=0), [-1, batch, *picture])
    every = nodes.add(
        "Scan", filled, body=helper.make_graph(inner.all, "part", [part], [rows]), num_scan_inputs=1
    )
    real = nodes.add("ConstantOfShape", count, value=numpy_helper.from_array(np.ones(1, np.bool_)))
    return _finished(
        nodes, nodes.add("Compress", nodes.reshape(every, [-1, dimension]), real, axis=0), original, dimension
    )


def _prepare(nodes: Nodes, crops: str, original: Original, convention: Convention) -> None:
    """Turn crops into the graph's own input."""
    # Arithmetic on whole planes is several times as fast as on interleaved channels.
    axis, shape = (1, (3, 1, 1)) if original.layout == "nchw" else (3, (3,))
    pixels = nodes.add("Transpose", crops, perm=[0, 3, 1, 2]) if axis == 1 else crops
    if convention.channels == "bgr":
        pixels = nodes.add("Gather", pixels, nodes.constant([2, 1, 0]), axis=axis)
    pixels = nodes.add("Cast", pixels, to=TensorProto.FLOAT)
    for kind, values in (("Sub", convention.mean), ("Div", convention.deviation)):
        pixels = nodes.add(kind, pixels, nodes.constant(np.reshape(values, shape), np.float32))
    nodes.add("Cast", pixels, to=original.element_type, name=original.model.graph.input[0].name)


def _finished(nodes: Nodes, output: str, original: Original, dimension: int) -> bytes:
    rows = nodes.reshape(nodes.add("Cast", output, to=TensorProto.FLOAT), [-1, dimension])
    nodes.add("LpNormalization", rows, axis=1, name=EMBEDDINGS)
    graph = helper.make_graph(
        nodes.all,
        "imported",
        [helper.make_tensor_value_info(CROPS, TensorProto.UINT8, ["n", original.height, original.width, 3])],
        [helper.make_tensor_value_info(EMBEDDINGS, TensorProto.FLOAT, ["n", dimension])],
        original.model.graph.initializer,
    )
    drop_unused(graph)
    model = original.model
    wrapped = helper.make_model(
        graph, opset_imports=model.opset_import, ir_version=model.ir_version, functions=model.functions
    )
    return bytes(wrapped.SerializeToString())
