"""A network as its maker exported it."""

import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import helper

from resight.domain.errors import InvalidInput
from resight.embedding.foreign.conventions import Convention, Layout
from resight.embedding.graphs import Nodes, drop_unused
from resight.embedding.regions import Pixels
from resight.embedding.sessions import open_session

CROPS = "resight.crops"
"""The input of a graph that has been imported."""
USUAL_SIZE = 256, 128
_AXES_AS_INPUT = 18


@dataclass(frozen=True, slots=True)
class Original:
    model: onnx.ModelProto
    """It has one input and one output."""
    layout: Layout
    height: int
    width: int
    batch: int | None
    """The only number of pictures that it takes, if it says so."""

    @classmethod
    def read(
        cls,
        file: Path,
        layout: Layout | None = None,
        height: int | None = None,
        width: int | None = None,
        output: str | None = None,
    ) -> Self:
        """Whatever is None is taken from the graph."""
        model = _load(file)
        _keep_one_output(model.graph, output)
        _spell_out_normalisations(model)
        sizes = [size.dim_value if size.dim_value > 0 else None for size in _input_type(model).shape.dim]
        if len(model.graph.input) != 1 or len(sizes) != 4:
            inputs = "; ".join(map(helper.printable_value_info, model.graph.input))
            raise InvalidInput(f"{file} must take one batch of pictures, but it takes {inputs}.")
        if model.graph.input[0].name == CROPS:
            raise InvalidInput(f"{file} has been imported already. Use the bundle that it belongs to.")
        layout = layout or ("nhwc" if sizes[3] == 3 else "nchw")
        batch, channels, own_height, own_width = (
            sizes if layout == "nchw" else [sizes[i] for i in (0, 3, 1, 2)]
        )
        height, width = height or own_height or USUAL_SIZE[0], width or own_width or USUAL_SIZE[1]
        if (channels or 3, own_height or height, own_width or width) != (3, height, width):
            raise InvalidInput(
                f"{file} takes {helper.printable_value_info(model.graph.input[0])}, which is not colour "
                f"pictures {height} high and {width} wide, laid out as {layout}."
            )
        return cls(model, layout, height, width, batch)

    @property
    def element_type(self) -> int:
        return int(_input_type(self.model).elem_type)

    def run(self, pixels: Pixels, convention: Convention) -> NDArray[Any]:
        """Return its output for each picture alone, prepared in NumPy as its makers' own code would."""
        ordered = pixels[..., ::-1] if convention.channels == "bgr" else pixels
        prepared = (ordered - np.array(convention.mean)) / np.array(convention.deviation)
        prepared = prepared.transpose(0, 3, 1, 2) if self.layout == "nchw" else prepared
        prepared = prepared.astype(helper.tensor_dtype_to_np_dtype(self.element_type))
        session, name, batch = (
            open_session(self.model.SerializeToString()),
            self.model.graph.input[0].name,
            self.batch or 1,
        )
        try:
            outputs = [session.run(None, {name: np.stack([picture] * batch)})[0] for picture in prepared]
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise InvalidInput(
                f"The network does not run on pictures {self.height} high and {self.width} wide: {error}"
            ) from error
        return np.array([output.reshape(batch, -1)[0] for output in outputs], np.float32)


def _input_type(model: onnx.ModelProto) -> Any:
    return model.graph.input[0].type.tensor_type


def _load(file: Path) -> onnx.ModelProto:
    try:
        model = onnx.load(file, format="protobuf")
    except (OSError, DecodeError, onnx.checker.ValidationError) as error:
        raise InvalidInput(
            f"{file} cannot be read as ONNX: {error}. Export PyTorch, OpenVINO and TensorRT files to ONNX first."
        ) from error
    # Old exporters list the weights as inputs too, which stops ONNX Runtime from fusing layers.
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = [value for value in model.graph.input if value.name not in weights]
    if not inputs:
        raise InvalidInput(f"{file} holds no network.")
    del model.graph.input[:]
    model.graph.input.extend(inputs)
    model.ir_version = max(model.ir_version, 4)
    return model


def _keep_one_output(graph: onnx.GraphProto, name: str | None) -> None:
    chosen = [value for value in graph.output if name in (None, value.name)]
    if len(chosen) != 1:
        outputs = "; ".join(map(helper.printable_value_info, graph.output))
        raise InvalidInput(
            f"Name the output that is the embedding with --output. The network gives {outputs}."
        )
    del graph.output[:]
    graph.output.extend(chosen)
    drop_unused(graph)


def _spell_out_normalisations(model: onnx.ModelProto) -> None:
    """ONNX Runtime's MeanVarianceNormalization leaves out the standard's 1e-9, so Intel's networks give NaN."""
    version, nodes = (
        max((each.version for each in model.opset_import if not each.domain), default=0),
        Nodes("original"),
    )

    def mean(value: str, axes: list[int]) -> str:
        if version < _AXES_AS_INPUT:
            return nodes.add("ReduceMean", value, axes=axes)
        return nodes.add("ReduceMean", value, nodes.constant(axes))

    for node in model.graph.node:
        if node.op_type != "MeanVarianceNormalization":
            nodes.all.append(copy.deepcopy(node))
            continue
        axes = next((list(each.ints) for each in node.attribute if each.name == "axes"), [0, 2, 3])
        centred = nodes.add("Sub", node.input[0], mean(node.input[0], axes))
        deviation = nodes.add("Sqrt", mean(nodes.add("Mul", centred, centred), axes))
        nodes.add(
            "Div", centred, nodes.add("Add", deviation, nodes.constant(1e-9, np.float32)), name=node.output[0]
        )
    del model.graph.node[:]
    model.graph.node.extend(nodes.all)
