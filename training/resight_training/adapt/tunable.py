"""Any bundle's graph as a torch network that can be trained, and whose weights go back into the same graph."""

import copy
from collections import Counter
from collections.abc import Mapping

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from resight.domain.errors import SetupError
from resight.embedding.graphs import drop_unused
from resight.embedding.regions import Pixels
from resight.embedding.sessions import fold_constants
from resight_training.adapt.layers import KINDS, PRODUCTS, Layer
from resight_training.graph import check_against_torch


def read_tunable(graph: bytes) -> onnx.ModelProto:
    """Return the graph with its constants folded, or raise SetupError if it has a node that is not known here."""
    model = onnx.load_from_string(fold_constants(graph))
    if unknown := sorted({node.op_type for node in model.graph.node} - KINDS):
        raise SetupError(
            f"This network cannot be fine-tuned, because it uses {', '.join(unknown)}. "
            "Convolutional networks, such as OSNet, ResNet and MobileNet, can."
        )
    return model


class Tunable(nn.Module):
    """Like the other networks, it takes RGB from 0 to 1 as [n, 3, height, width]."""

    def __init__(self, graph: bytes, sample: Pixels, frozen: float) -> None:
        """The first layers, which make up the share `frozen` of all layers' outputs, do not learn."""
        super().__init__()
        self._model = read_tunable(graph)
        body = self._model.graph
        constants = {tensor.name: torch.tensor(numpy_helper.to_array(tensor)) for tensor in body.initializer}
        self._layers = [Layer(node, constants) for node in _with_hard_swish(body)]
        self.trunk = nn.ModuleList(self._layers).eval()
        self._input, self._output = body.input[0].name, body.output[0].name
        self._last_read = {name: layer for layer in self._layers for name in layer.inputs}
        try:
            self._thaw(sample, frozen)
            check_against_torch(graph, self, sample)
        except (RuntimeError, TypeError, ValueError, SetupError) as error:
            raise SetupError(
                f"This network cannot be fine-tuned, because torch does not run it alike: {error}"
            ) from error
        if next(self.parameters(), None) is None:
            raise SetupError("This network has no weights to train, apart from those that are frozen.")

    def forward(self, pixels: Tensor) -> Tensor:
        values = {self._input: (255 * pixels).permute(0, 2, 3, 1)}
        for layer in self._layers:
            layer(values)
            # Memory that is freed at once is used again while it is still in the processor's cache.
            for name in layer.inputs:
                if self._last_read[name] is layer:
                    values.pop(name, None)
        return values[self._output]

    def to_graph(self, notes: Mapping[str, str] | None = None) -> bytes:
        model = copy.deepcopy(self._model)
        nodes = {node.output[0]: node for node in model.graph.node}
        # Weights that were learnt before have these names too.
        stored = {tensor.name: tensor for tensor in model.graph.initializer}
        for layer in self._layers:
            node = nodes[layer.outputs[0]]
            for place, weights in layer.weights().items():
                node.input[place] = name = f"{node.output[0]}.learnt.{place}"
                tensor = stored[name] if name in stored else model.graph.initializer.add()
                tensor.CopyFrom(numpy_helper.from_array(weights.numpy(force=True), name))
        drop_unused(model.graph)
        helper.set_model_props(model, dict(notes or {}))
        return bytes(model.SerializeToString())

    def _thaw(self, sample: Pixels, frozen: float) -> None:
        values = {self._input: torch.from_numpy(sample)}
        for layer in self._layers:
            layer(values)
        outputs = [values[layer.outputs[0]] for layer in self._layers]
        # On a CPU, these networks spend their time moving feature maps, not multiplying.
        work = np.cumsum(
            [
                output.numel() * (layer.kind in PRODUCTS)
                for layer, output in zip(self._layers, outputs, strict=True)
            ]
        )
        for layer, output, done in zip(self._layers, outputs, work, strict=True):
            if done >= frozen * work[-1]:
                layer.thaw(output)
        self.eval()


def _with_hard_swish(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """ONNX Runtime spells it as two nodes, which would take a fifth of the time of training."""
    readers = Counter(name for node in graph.node for name in node.input)
    nodes: list[onnx.NodeProto] = []
    for node in graph.node:
        gate = nodes[-1] if nodes else node
        if (
            (gate.op_type, node.op_type) == ("HardSigmoid", "Mul")
            and set(node.input) == {gate.input[0], gate.output[0]}
            and readers[gate.output[0]] == 1
            and {round(each.f, 4) for each in gate.attribute} == {0.1667, 0.5}
        ):
            nodes[-1] = helper.make_node("HardSwish", gate.input, node.output)
        else:
            nodes.append(node)
    return nodes
