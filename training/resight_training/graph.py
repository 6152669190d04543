"""A torch network as the ONNX graph that a bundle holds."""

import copy
import warnings

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from onnxscript import optimizer
from torch import Tensor, nn
from torch.nn import functional as F

from resight.domain.errors import SetupError
from resight.embedding.regions import Pixels
from resight.embedding.sessions import open_session

OPSET = 18
IR_VERSION = 10
CHECKED_BATCHES = (1, 3, 32)
LEAST_AGREEMENT = 0.999


class Served(nn.Module):
    """The bundle's contract around a network: uint8 [n, height, width, 3] in, unit vectors out."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, crops: Tensor) -> Tensor:
        return F.normalize(self.network(crops.permute(0, 3, 1, 2).float() / 255))


def to_onnx(network: nn.Module, height: int, width: int) -> bytes:
    """Export with a dynamic batch, weights stored as fp16 and compute in fp32."""
    served = Served(copy.deepcopy(network)).cpu().eval()
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            served,
            (torch.zeros(2, height, width, 3, dtype=torch.uint8),),
            input_names=["crops"],
            output_names=["embeddings"],
            dynamic_shapes=({0: torch.export.Dim("n")},),
            opset_version=OPSET,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    # Missing biases are exported as computed zeros, which would stop ONNX Runtime fusing the layers.
    optimizer.fold_constants(program.model, onnx_shape_inference=True)
    optimizer.remove_unused_nodes(program.model)
    model = program.model_proto
    model.ir_version = IR_VERSION
    _forget_origin(model.graph)
    _store_as_half(model.graph)
    return bytes(model.SerializeToString())


def check_against_torch(graph: bytes, network: nn.Module, pixels: Pixels) -> None:
    """Raise unless ONNX Runtime gives torch's embeddings of these pixels, whatever the batch size."""
    pixels = np.resize(pixels, (max(CHECKED_BATCHES), *pixels.shape[1:]))
    with torch.no_grad():
        expected = Served(network).eval()(torch.from_numpy(pixels)).numpy()
    session = open_session(graph)
    for batch in CHECKED_BATCHES:
        agreement = (
            (session.run(None, {session.get_inputs()[0].name: pixels[:batch]})[0] * expected[:batch])
            .sum(1)
            .min()
        )
        if not agreement > LEAST_AGREEMENT:
            raise SetupError(
                f"The exported network differs from the trained one at batch {batch}: cosine {agreement:.4f}."
            )


def _forget_origin(graph: onnx.GraphProto) -> None:
    """The exporter notes a stack trace, with the trainer's file paths, on every node."""
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
    graph.ClearField("value_info")


def _store_as_half(graph: onnx.GraphProto) -> None:
    """Halve the file. ONNX Runtime folds the casts away as it loads."""
    casts = []
    for tensor in graph.initializer:
        values = numpy_helper.to_array(tensor)
        if values.dtype == np.float32 and values.ndim > 1 and abs(values).max() < np.finfo(np.float16).max:
            stored = f"{tensor.name}.half"
            casts.append(helper.make_node("Cast", [stored], [tensor.name], to=onnx.TensorProto.FLOAT))
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), stored))
    nodes = [*casts, *graph.node]
    graph.ClearField("node")
    graph.node.extend(nodes)
