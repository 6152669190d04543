"""One node of an ONNX graph as a torch module."""

from collections.abc import Mapping
from typing import Any

import onnx
import torch
from onnx import helper
from torch import Tensor, nn
from torch.nn import functional as F

from resight_training.adapt.operators import OPERATORS

PRODUCTS = ("Conv", "Gemm", "MatMul")
KINDS = {*OPERATORS, "BatchNormalization"}

_WEIGHTED = (*PRODUCTS, "BatchNormalization", "InstanceNormalization")
_WEIGHT, _BIAS = 1, 2
_EPSILON = 1e-5
_MOMENTUM = 0.05


class Layer(nn.Module):
    """It reads its inputs from a dictionary of values, and puts its outputs there. It starts out frozen."""

    def __init__(self, node: onnx.NodeProto, constants: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.kind, self.inputs, self.outputs = node.op_type, list(node.input), list(node.output)
        self._attributes: dict[str, Any] = {
            each.name: helper.get_attribute_value(each) for each in node.attribute
        }
        self._stored = {place: _held_as(place) for place, name in enumerate(self.inputs) if name in constants}
        self.norm: nn.BatchNorm2d | None = None
        for place, held in self._stored.items():
            if (constant := constants[self.inputs[place]]).is_floating_point():
                self.register_buffer(held, constant.clone())
            else:
                setattr(self, held, constant)  # Shapes and axes stay on the CPU.

    def forward(self, values: dict[str, Tensor]) -> None:
        inputs: list[Any] = [
            getattr(self, self._stored[place]) if place in self._stored else values.get(name)
            for place, name in enumerate(self.inputs)
        ]
        if self.kind == "BatchNormalization":
            maps, scale, bias, mean, variance = inputs
            learning, epsilon = (
                self.training and scale.requires_grad,
                self._attributes.get("epsilon", _EPSILON),
            )
            result = F.batch_norm(maps, mean, variance, scale, bias, learning, _MOMENTUM, epsilon)
        elif self.norm:
            result = self.norm(OPERATORS[self.kind](*inputs[:_BIAS], **self._attributes))
        else:
            result = OPERATORS[self.kind](*inputs, **self._attributes)
        values.update(zip(self.outputs, result if isinstance(result, tuple) else [result], strict=True))

    def thaw(self, output: Tensor) -> None:
        """Make its weights trainable. It still gives the same, such as `output` for some of the site's crops."""
        if self.kind not in _WEIGHTED or _WEIGHT not in self._stored:
            return
        if self.kind == "Conv" and _BIAS in self._stored and output[0, 0].numel() > 1:
            self._unfold_norm(output)
        for place in self._stored.keys() & ({_WEIGHT} if self.norm else {_WEIGHT, _BIAS}):
            setattr(self, self._stored[place], nn.Parameter(getattr(self, self._stored[place])))

    def weights(self) -> dict[int, Tensor]:
        """Return the node's stored inputs by position, as they now are, or none if it is frozen."""
        if next(self.parameters(), None) is None:
            return {}
        if self.norm is None:
            return {place: getattr(self, held) for place, held in self._stored.items()}
        norm: Any = self.norm
        scale = norm.weight / (norm.running_var + _EPSILON).sqrt()
        return {
            _WEIGHT: self.get_parameter("weight") * scale.view(-1, 1, 1, 1),
            _BIAS: norm.bias - norm.running_mean * scale,
        }

    def _unfold_norm(self, output: Tensor) -> None:
        """Exporters merge batch norms into convolutions, which leaves filters of sizes that no one rate suits."""
        weight, bias = self.get_buffer("weight"), self.get_buffer("bias")
        lengths = weight.flatten(1).norm(dim=1).clamp(min=1e-8)
        variance, mean = torch.var_mean(output, (0, 2, 3))
        self.norm = norm = nn.BatchNorm2d(len(mean), _EPSILON, _MOMENTUM)
        norm.running_mean, norm.running_var = (mean - bias) / lengths, variance / lengths**2
        norm.weight.data, norm.bias.data = (norm.running_var + _EPSILON).sqrt() * lengths, mean
        weight /= lengths.view(-1, 1, 1, 1)


def _held_as(place: int) -> str:
    """The optimiser decays what is called a weight."""
    return {_WEIGHT: "weight", _BIAS: "bias"}.get(place, f"input{place}")
