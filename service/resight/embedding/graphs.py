"""Adding to and tidying ONNX graphs. It needs the `onnx` package."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Nodes:
    """Nodes in order, with names that no maker's graph has."""

    def __init__(self, scope: str) -> None:
        self._scope = scope
        self.all: list[onnx.NodeProto] = []

    def add(self, kind: str, *inputs: str, name: str | None = None, **attributes: Any) -> str:
        name = name or f"resight.{self._scope}.{len(self.all)}"
        self.all.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def constant(self, values: Any, dtype: type = np.int64) -> str:
        return self.add("Constant", value=numpy_helper.from_array(np.array(values, dtype)))

    def reshape(self, value: str, shape: list[int]) -> str:
        return self.add("Reshape", value, self.constant(shape))


def drop_unused(graph: onnx.GraphProto) -> None:
    """Delete the nodes and weights on which no output depends."""
    needed = {value.name for value in graph.output}
    for place in reversed(range(len(graph.node))):
        if needed.isdisjoint(graph.node[place].output):
            del graph.node[place]
        else:
            needed.update(_read_by(graph.node[place]))
    for place in reversed(range(len(graph.initializer))):
        if graph.initializer[place].name not in needed:
            del graph.initializer[place]


def _read_by(node: onnx.NodeProto) -> Iterator[str]:
    """A loop's body reads values of the graph around it too."""
    yield from filter(None, node.input)
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _read_by(inner)
