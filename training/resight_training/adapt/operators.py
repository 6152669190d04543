"""The ONNX operators of convolutional re-identification networks, in torch.

Each takes a node's inputs in order, with None for one that is left out, and its attributes by name. Shapes are
int64 tensors that stay on the CPU, so reading them never waits for a GPU.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from onnx import TensorProto
from torch import Tensor
from torch.nn import functional as F

Sizes = list[int] | tuple[int, ...]


def _padded(maps: Tensor, pads: Sizes, value: float = 0) -> tuple[Tensor, tuple[int, int]]:
    """torch's layers pad both sides alike, so uneven padding is done beforehand."""
    top, left, bottom, right = pads
    if (top, left) == (bottom, right):
        return maps, (top, left)
    return F.pad(maps, (left, right, top, bottom), value=value), (0, 0)


def _conv(
    maps: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    strides: Sizes = (1, 1),
    pads: Sizes = (0, 0, 0, 0),
    dilations: Sizes = (1, 1),
    group: int = 1,
    **_: Any,
) -> Tensor:
    if maps.shape[2:] == weight.shape[2:] == (1, 1) and group == 1 and not any(pads):
        # The gates of these networks. On a CPU, setting up a convolution takes longer than this whole product.
        return F.linear(maps.flatten(1), weight.flatten(1), bias)[:, :, None, None]
    maps, padding = _padded(maps, pads)
    return F.conv2d(maps, weight, bias, strides, padding, dilations, group)


def _max_pool(
    maps: Tensor,
    *,
    kernel_shape: Sizes,
    strides: Sizes = (1, 1),
    pads: Sizes = (0, 0, 0, 0),
    ceil_mode: int = 0,
    **_: Any,
) -> Tensor:
    maps, padding = _padded(maps, pads, -torch.inf)
    return F.max_pool2d(maps, kernel_shape, strides, padding, ceil_mode=bool(ceil_mode))


def _average_pool(
    maps: Tensor,
    *,
    kernel_shape: Sizes,
    strides: Sizes = (1, 1),
    pads: Sizes = (0, 0, 0, 0),
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    **_: Any,
) -> Tensor:
    maps, padding = _padded(maps, pads)
    return F.avg_pool2d(maps, kernel_shape, strides, padding, bool(ceil_mode), bool(count_include_pad))


def _gemm(
    rows: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    alpha: float = 1,
    beta: float = 1,
    transA: int = 0,
    transB: int = 0,
) -> Tensor:
    product = alpha * ((rows.T if transA else rows) @ (weight.T if transB else weight))
    return product if bias is None else product + beta * bias


def _reduce(
    function: Callable[..., Tensor],
    values: Tensor,
    given_axes: Tensor | None = None,
    *,
    axes: Sizes | None = None,
    keepdims: int = 1,
    **_: Any,
) -> Tensor:
    return function(values, dim=_listed(given_axes, axes), keepdim=bool(keepdims))


def _listed(given: Tensor | None, attribute: Sizes | None) -> Any:
    """Later operator sets take as an input what earlier ones took as an attribute."""
    return attribute if given is None else given.tolist()


def _reshape(values: Tensor, shape: Tensor, **_: Any) -> Tensor:
    return values.reshape([size or values.shape[axis] for axis, size in enumerate(shape.tolist())])


def _squeeze(values: Tensor, given_axes: Tensor | None = None, *, axes: Sizes | None = None) -> Tensor:
    listed = _listed(given_axes, axes)
    return values.squeeze() if listed is None else values.squeeze(listed)


def _unsqueeze(values: Tensor, given_axes: Tensor | None = None, *, axes: Sizes | None = None) -> Tensor:
    for axis in sorted(_listed(given_axes, axes)):
        values = values.unsqueeze(axis)
    return values


def _slice(
    values: Tensor, starts: Tensor, ends: Tensor, axes: Tensor | None = None, steps: Tensor | None = None
) -> Tensor:
    cuts = [slice(None)] * values.ndim
    for place, axis in enumerate(range(len(starts)) if axes is None else axes.tolist()):
        cuts[axis] = slice(int(starts[place]), int(ends[place]), 1 if steps is None else int(steps[place]))
    return values[tuple(cuts)]


def _gather(values: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    if indices.shape == (3,):
        # An order of channels. Indexing would copy it to the GPU at each step, which a CUDA graph cannot hold.
        return torch.stack([values.select(axis, index) for index in indices.tolist()], axis)
    return values[(slice(None),) * (axis % values.ndim) + (indices,)]


def _clip(values: Tensor, low: Tensor | None = None, high: Tensor | None = None, **limits: float) -> Tensor:
    return values.clamp(**limits) if limits else values.clamp(low, high)


def _hard_sigmoid(values: Tensor, *, alpha: float = 0.2, beta: float = 0.5) -> Tensor:
    if abs(alpha - 1 / 6) < 1e-6 and beta == 0.5:
        return F.hardsigmoid(values)
    return (alpha * values + beta).clamp(0, 1)


def _divide(values: Tensor, by: Tensor) -> Tensor:
    return values.div(by, rounding_mode=None if values.is_floating_point() else "trunc")


OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Add": torch.add,
    "AveragePool": _average_pool,
    "Cast": lambda values, *, to, **_: values.long() if to == TensorProto.INT64 else values.float(),
    "Clip": _clip,
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Conv": _conv,
    "Div": _divide,
    "Expand": lambda values, shape: values.expand(np.broadcast_shapes(values.shape, shape.tolist())),
    "Flatten": lambda values, *, axis=1: values.reshape(values.shape[:axis].numel(), -1),
    "Gather": _gather,
    "Gemm": _gemm,
    "GlobalAveragePool": lambda maps: F.adaptive_avg_pool2d(maps, 1),
    "GlobalMaxPool": lambda maps: maps.amax((2, 3), keepdim=True),
    "HardSigmoid": _hard_sigmoid,
    "HardSwish": F.hardswish,
    "Identity": lambda values: values,
    "InstanceNormalization": lambda maps, scale, bias, *, epsilon=1e-5: F.instance_norm(
        maps, weight=scale, bias=bias, eps=epsilon
    ),
    "LeakyRelu": lambda values, *, alpha=0.01: F.leaky_relu(values, alpha),
    "LpNormalization": lambda values, *, axis=-1, p=2: F.normalize(values, p, axis),
    "MatMul": torch.matmul,
    "MaxPool": _max_pool,
    "Mul": torch.mul,
    "Pow": torch.pow,
    "PRelu": lambda values, slope: torch.where(values > 0, values, values * slope),
    "Range": lambda start, stop, step: torch.arange(int(start), int(stop), int(step)),
    "ReduceL2": partial(_reduce, torch.linalg.vector_norm),
    "ReduceMax": partial(_reduce, torch.amax),
    "ReduceMean": partial(_reduce, torch.mean),
    "ReduceSum": partial(_reduce, torch.sum),
    "Relu": F.relu,
    "Reshape": _reshape,
    "Shape": lambda values, *, start=0, end=None: torch.tensor(values.shape[start:end]),
    "Sigmoid": torch.sigmoid,
    "Slice": _slice,
    "Softmax": lambda values, *, axis=-1: values.softmax(axis),
    "Split": lambda values, given=None, *, axis=0, split=None, **_: values.split(_listed(given, split), axis),
    # At zero its gradient would be infinite.
    "Sqrt": lambda values: values.clamp(min=1e-30).sqrt(),
    "Squeeze": _squeeze,
    "Sub": torch.sub,
    "Transpose": lambda values, *, perm: values.permute(perm),
    "Unsqueeze": _unsqueeze,
}
