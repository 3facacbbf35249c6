"""What each of ONNX's operators does."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from vlsi_sim.devices.components.convolution import SAME, Pooling, Sizes
from vlsi_sim.errors import InputError
from vlsi_sim.support.memory import require_memory
from vlsi_sim.weights.networks import operations
from vlsi_sim.weights.networks.operations import (
    ARITHMETIC,
    Activating,
    Affine,
    Operation,
    Reshaping,
    Softmax,
    UnsupportedError,
    Weighted,
    require,
)

LEFT_OUT = ("Dropout", "Identity", "Cast")
"""Dropout is for training, and the signal stays in float64."""
_RESHAPING = ("Reshape", "Squeeze", "Unsqueeze")
LAYING_OUT = ("Constant", "Identity", "Cast", "Transpose", "Shape", *_RESHAPING)
ON_SHAPES = ("Gather", "Slice", "Concat", "Mul", "Div", "ConstantOfShape")
"""The operators with which exporters lay weights out, and work out the shape for a `Reshape`."""
_VERSIONS = {"BatchNormalization": 15, "Swish": 24}
"""Before these, ONNX's evaluator mixes each batch's own mean in, and has no Swish."""
_SMOOTH = ("Gelu", "Swish", "Mish", "Elu", "Selu", "Celu", "Softplus", "HardSwish", "HardSigmoid")
_REALS = [getattr(onnx.TensorProto, name) for name in ("FLOAT", "DOUBLE", "FLOAT16", "BFLOAT16")]
_PLAIN = [
    getattr(onnx.AttributeProto, name) for name in ("INT", "INTS", "FLOAT", "FLOATS", "STRING")
]


def widened(values: Any) -> Any:
    """An array with any reals in float64."""
    values = np.asarray(values)
    if values.dtype.kind in "cOSU":
        raise TypeError("it holds no real numbers")
    with np.errstate(invalid="ignore"):
        return values if values.dtype.kind in "iub" else values.astype(np.float64, copy=False)


class Node:
    """A node with the values of its inputs, of which the one that is named may be the signal."""

    def __init__(self, proto: Any, values: dict[str, Any], opset: int, signal: str) -> None:
        self._proto, self._opset, self.kind = proto, opset, str(proto.op_type)
        self.given = [values[name] for name in proto.input]
        self.shape: Sizes = np.shape(values[signal])
        self.is_signal_first = list(proto.input[:1]) == [signal]
        if signal and not self.is_signal_first and self.kind.lower() not in ARITHMETIC:
            raise UnsupportedError("takes the signal in the place of its weights")

    def operation(self) -> Operation:
        try:
            with np.errstate(all="ignore"):
                return READERS[self.kind](self)
        except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError) as error:
            if type(error) is InputError:
                raise
            raise UnsupportedError("has inputs or options that no chip here has") from None

    def unchanged(self) -> Any:
        if self.kind == "Cast" and self.option("to") not in _REALS:
            raise UnsupportedError("rounds the signal, which a chip does only in its converters")
        return self.given[0]

    def result(self, *given: Any) -> Any:
        """The node's output by ONNX's own evaluator, on its inputs or on these."""
        if any(each.type not in _PLAIN for each in self._proto.attribute):
            raise UnsupportedError("has a graph or a tensor among its options")
        version = _VERSIONS.get(self.kind, self._opset)
        self._proto.domain = ""
        try:
            with np.errstate(all="ignore"):
                evaluator = ReferenceEvaluator(self._proto, opsets={"": version})
                named = dict(zip(self._proto.input, given or self.given, strict=True))
                return widened(evaluator.run(None, named)[0])
        except Exception as error:
            shapes = " and ".join(str(np.shape(each)) for each in self.given[:2])
            raise UnsupportedError(f"fails on tensors of shape {shapes}: {error}") from None

    def input(self, index: int) -> Any:
        return self.given[index] if index < len(self.given) else None

    def name(self, index: int) -> str:
        return str(self._proto.input[index])

    def option(self, name: str, default: Any = None) -> Any:
        for each in self._proto.attribute:
            if each.name == name and each.type and not each.ref_attr_name:
                value = onnx.helper.get_attribute_value(each)
                return value.decode(errors="replace") if isinstance(value, bytes) else value
        return default

    def sizes(self, name: str) -> Sizes:
        """An option with one size for each axis of positions, and 1 by default."""
        sizes = tuple(self.option(name, [1] * (len(self.shape) - 2)))
        if len(sizes) != len(self.shape) - 2 or min(sizes) < 1:
            raise UnsupportedError(f"has {name} = {sizes}, on inputs of shape {self.shape[1:]}")
        return sizes


def _dense(node: Node) -> Weighted:
    weights, bias, is_own = node.input(1), node.input(2), node.option("transB")
    require(transA=(node.option("transA", 0), 0), weight_axes=(weights.ndim, 2))
    weights = weights if is_own else weights.T
    require_memory(8.0 * math.prod(node.shape[:-1]) * len(weights), "Running it", "Flatten first")
    if (alpha := node.option("alpha", 1.0)) != 1:
        weights, is_own = alpha * weights, False
    if bias is not None:
        bias = node.option("beta", 1.0) * np.broadcast_to(bias, (1, len(weights)))[0]
    return Weighted(weights, bias, node.name(1) if is_own else None)


def _convolution(node: Node) -> Weighted:
    require(dilations=(node.sizes("dilations"), 1), group=(node.option("group", 1), 1))
    weights, axes, automatic = node.input(1), len(node.shape) - 2, node.option("auto_pad", "NOTSET")
    kernel, inputs = weights.shape[2:], node.shape[1:]
    if automatic not in ("NOTSET", "VALID", "SAME_UPPER"):
        raise UnsupportedError(f"has auto_pad = {automatic}, and a chip puts an odd zero behind")
    pads = tuple(node.option("pads", [0] * 2 * axes))
    padded = np.add(pads[:axes], pads[axes:], dtype=float) + inputs[1:]
    if weights.shape[1] != inputs[0] or (automatic != "SAME_UPPER" and (padded < kernel).any()):
        problem = f"has a kernel of shape {weights.shape[1:]}, which does not fit its inputs"
        raise UnsupportedError(f"{problem}, of shape {inputs}")
    values = node.shape[0] * padded.prod() * (weights[0].size + len(weights))
    require_memory(32 * values, "Running it", "Check its pads")
    bias = None if node.input(2) is None else node.input(2).reshape(len(weights))
    padding = SAME if automatic == "SAME_UPPER" else (pads[:axes], pads[axes:])
    return Weighted(weights, bias, node.name(1), node.sizes("strides"), padding)


def _padding(node: Node) -> Operation:
    before, after = np.reshape(node.option("pads", node.input(1)), (2, len(node.shape))).tolist()
    require(axes=(node.input(3), None))
    size = 8 * (np.add(before, after, dtype=float) + node.shape).prod()
    require_memory(size, "Running it", "Check its pads")
    value = node.option("value", node.input(2))
    return operations.padding(before, after, node.option("mode", "constant"), value)


def _pool(kind: Pooling, node: Node) -> Operation:
    require(pads=(node.option("pads", 0), 0), dilations=(node.sizes("dilations"), 1))
    if np.greater(size := node.sizes("kernel_shape"), node.shape[2:]).any():
        raise UnsupportedError(f"has pools of {size}, larger than its inputs of {node.shape[1:]}")
    return operations.pool(kind, node.shape, size, node.sizes("strides"))


def _global_pool(kind: Pooling, node: Node) -> Operation:
    return operations.reduction(kind, node.shape, range(2, len(node.shape)))


def _reduction(kind: Pooling, node: Node) -> Operation:
    return operations.reduction(kind, node.shape, list(node.option("axes", node.input(1))))


def _normalisation(node: Node) -> Operation:
    require(training_mode=(node.option("training_mode", 0), 0))
    gain, bias, mean, variance = (node.input(k).reshape(node.shape[1]) for k in range(1, 5))
    epsilon = node.option("epsilon", float(np.float32(1e-5)))
    return operations.normalisation(len(node.shape), mean, variance, gain, bias, epsilon)


def _arithmetic(node: Node) -> Operation:
    constant = np.asarray(node.given[node.is_signal_first], np.float64)
    np.broadcast_to(constant, node.shape)  # Or the result would be larger than the signal.
    return operations.arithmetic(node.kind.lower(), constant, node.is_signal_first)


def _clip(node: Node) -> Operation:
    return operations.clipped(node.option("min", node.input(1)), node.option("max", node.input(2)))


READERS: dict[str, Callable[[Node], Operation]] = {
    "Gemm": _dense,
    "MatMul": _dense,
    "Conv": _convolution,
    "Pad": _padding,
    "BatchNormalization": _normalisation,
    "Relu": lambda node: Activating("relu"),
    "Tanh": lambda node: Activating("tanh"),
    "Sigmoid": lambda node: Activating("sigmoid"),
    "LeakyRelu": lambda node: operations.leaky(node.option("alpha", float(np.float32(0.01)))),
    "PRelu": lambda node: operations.leaky(np.broadcast_to(node.input(1), node.shape)),
    "Clip": _clip,
    "Transpose": lambda node: operations.rearranging(node.shape, node.result),
    "Neg": lambda node: Affine(-1.0, 0.0),
    "MaxPool": partial(_pool, "max"),
    "AveragePool": partial(_pool, "mean"),
    "GlobalMaxPool": partial(_global_pool, "max"),
    "GlobalAveragePool": partial(_global_pool, "mean"),
    "ReduceMax": partial(_reduction, "max"),
    "ReduceMean": partial(_reduction, "mean"),
    **dict.fromkeys(map(str.title, ARITHMETIC), _arithmetic),
    **dict.fromkeys(_SMOOTH, lambda node: operations.tabulated(node.result)),
    **dict.fromkeys(("Flatten", *_RESHAPING), lambda node: Reshaping()),
    **dict.fromkeys(("Softmax", "LogSoftmax"), lambda node: Softmax()),
}
