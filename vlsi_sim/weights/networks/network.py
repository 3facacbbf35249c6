"""A network as a chip has it. A reader fills it, one operation at a time."""

import math
from typing import Any

import numpy as np

from vlsi_sim.devices import Curve
from vlsi_sim.devices.components.convolution import Sizes
from vlsi_sim.devices.components.neuron import Activation
from vlsi_sim.errors import InputError
from vlsi_sim.support.memory import require_memory
from vlsi_sim.support.statistics import Array
from vlsi_sim.weights.names import bias_name, in_order, is_pytorchs
from vlsi_sim.weights.networks.layer import NetworkLayer, Scaling
from vlsi_sim.weights.networks.operations import (
    Activating,
    Affine,
    Operation,
    Padding,
    Pool,
    Reshaping,
    Softmax,
    UnsupportedError,
    Weighted,
)
from vlsi_sim.weights.state_dict import Tensors


def probes(count: int, shape: Sizes, seed: int = 0) -> Array:
    """Inputs to run a model on, of several sizes so that they reach each part of its curves."""
    require_memory(64.0 * count * math.prod(shape), "Running the model", "Check its inputs")
    sizes = np.resize([1.0, 10.0, 0.1, 1.0], count).reshape(-1, *[1] * len(shape))
    return np.asarray(sizes * np.random.default_rng(seed).standard_normal((count, *shape)))


class ImportedNetwork:
    """A model's layers, with a batch of inputs that it was run on, and what it gave."""

    def __init__(self, inputs: Array) -> None:
        self.layers: list[NetworkLayer] = []
        self.inputs = self.outputs = inputs
        self.softmax: str | None = None
        """The place of a softmax at its end, which `outputs` are ahead of."""
        self._waiting: Scaling | None = None
        """A scaling that only the next layer can take in."""
        self._waiting_place = ""
        self._zeros: Padding | None = None
        """Those for the next convolution. `outputs` are without them."""

    def take(self, place: str, operation: Operation, result: Array) -> None:
        """Add an operation on `outputs`, which gave this result, or say why no chip can do it."""
        if result.shape[:1] != self.outputs.shape[:1]:
            raise UnsupportedError(
                f"turns a batch of shape {self.outputs.shape} into {result.shape}, and so mixes "
                "its patterns. Check the shape of the inputs"
            )
        if self.softmax and not isinstance(operation, Reshaping):
            raise UnsupportedError(f"follows {self.softmax}, which a chip has only in its loss")
        if self._zeros:
            operation, self._zeros = _padded(operation, self._zeros), None
        match operation:
            case Padding():
                self._zeros = operation
                return
            case Weighted():
                self._add_layer(place, operation, result.shape[1:])
            case Affine():
                self._scale(place, operation, result.shape[1:])
            case Activating():
                self._activate(operation.activation)
            case Pool():
                self._pool(operation, result.shape[1:])
            case Softmax():
                shares = np.exp(result) if result.max() <= 0 else result
                if not np.allclose(shares.reshape(len(result), -1).sum(axis=1), 1):
                    raise UnsupportedError("is not over all of a pattern's outputs, as a loss's is")
                self.softmax = place
        if not self.softmax:
            self.outputs = result

    def finish(self) -> None:
        if not self.layers:
            raise InputError("the network has no dense layer and no convolution")
        if self._zeros:
            raise InputError("the network pads its outputs, and a chip only a convolution's inputs")
        if self._waiting:
            problem = "scales the last outputs, and no layer follows to take that in"
            raise InputError(f"{self._waiting_place}: {problem}")

    def chip_table(self) -> dict[str, Any]:
        """The ideal chip that does the same."""
        first, has_bias = self.layers[0], any(each.has_bias for each in self.layers)
        shape = first.inputs if first.kernel else self.inputs.shape[1:]
        *hidden, outputs = (each.outputs[0] for each in self.layers)
        layers = {str(k): each.table(has_bias) for k, each in enumerate(self.layers)}
        return {
            "inputs": list(shape) if len(shape) in (2, 3) else math.prod(shape),
            "hidden": hidden,
            "outputs": outputs,
            "bias": has_bias,
            "layers": {name: table for name, table in layers.items() if table},
        }

    def tensors(self) -> Tensors:
        """The chip's weights. They keep the model's names only where they are its own tensors."""
        names = [each.weighted.key or "" for each in self.layers]
        is_own = all(map(is_pytorchs, names)) and not any(each.is_folded for each in self.layers)
        if not is_own or in_order(names) != names:
            names = [f"folded.{index}.weight" for index in range(len(names))]
        tensors: Tensors = {}
        for name, layer in zip(names, self.layers, strict=True):
            matrix = layer.matrix()
            tensors[name] = matrix[:, :-1].reshape(layer.weighted.weights.shape)
            tensors |= {bias_name(name): matrix[:, -1]} if layer.has_bias else {}
        return tensors

    @property
    def _shape(self) -> Sizes:
        return self.outputs.shape[1:]

    def _add_layer(self, place: str, weighted: Weighted, outputs: Sizes) -> None:
        weights, size = weighted.weights, math.prod(self._shape)
        bias_terms = [] if weighted.bias is None else [(weighted.bias, np.ones(1))]
        if not (
            weights.size and all(np.isfinite(each).all() for each, _ in [(weights, 1), *bias_terms])
        ):
            raise UnsupportedError("has no weights, or some that are not finite")
        if any(np.shares_memory(weights, each.weighted.weights) for each in self.layers):
            raise UnsupportedError("uses an earlier layer's weights, and each has its own cells")
        if weights.ndim > 2:
            ahead = self._ahead_of_a_kernel(weighted)
        elif size == weights.shape[1]:
            ahead, outputs = self._waiting or Scaling.none(size), (len(weights),)
        else:
            raise UnsupportedError(
                f"takes {weights.shape[1]:,} of the values of shape {self._shape} at a time, and a "
                "dense layer takes them all. Flatten them first"
            )
        behind = Scaling.none(len(weights))
        layer = NetworkLayer(place, weighted, self._shape, outputs, ahead, behind, bias_terms)
        layer.table(chip_has_bias=False)  # Which refuses uneven padding.
        self.layers.append(layer)
        self._waiting = None

    def _ahead_of_a_kernel(self, weighted: Weighted) -> Scaling:
        """The waiting scaling, for each column of a convolution."""
        kernel, shape = weighted.weights.shape[2:], self._shape
        if len(kernel) > 2 or len(shape) != len(kernel) + 1:
            raise UnsupportedError(
                f"has a kernel of shape {kernel} and inputs of shape {shape}, and a chip needs "
                "the channels and one or two axes"
            )
        if self.layers and shape != (before := self.layers[-1].outputs):
            raise UnsupportedError(f"takes as {shape} what the layer before gives as {before}")
        ahead = (self._waiting or Scaling.none(shape[0])).by_channel(shape[0])
        is_padded = (
            max(kernel) > 1 if isinstance(weighted.padding, str) else np.any(weighted.padding)
        )
        if ahead is None or (is_padded and ahead.shift.any()):
            cause = "differs by position" if ahead is None else "does not shift the padding"
            raise UnsupportedError(
                f"cannot take in {self._waiting_place}, which {cause}. Normalise ahead of the "
                "activation, and scale the inputs in the data"
            )
        return ahead.repeated(math.prod(kernel))

    def _scale(self, place: str, affine: Affine, shape: Sizes) -> None:
        """Fold it into the layer before if that is exact, and otherwise keep it for the next."""
        parts = affine.scale, affine.shift
        is_by_pattern = any(np.ndim(each) > len(shape) and np.shape(each)[0] > 1 for each in parts)
        if shape != self._shape or is_by_pattern:
            raise UnsupportedError(f"has constants that do not fit a signal of shape {self._shape}")
        if not all(np.isfinite(each).all() for each in parts):
            raise UnsupportedError("has constants that are not finite")
        scaling = Scaling(*(np.broadcast_to(each, (1, *shape)).flatten() for each in parts))
        last = self.layers[-1] if self.layers and not self._waiting else None
        own = scaling.by_channel(last.outputs[0]) if last and last.activation == "linear" else None
        if last is None or own is None or not own.passes(last.pool):
            self._waiting = self._waiting.then(scaling) if self._waiting else scaling
            self._waiting_place = place
            return
        last.behind = last.behind.then(own)
        last.bias_terms = [(tensor, own.scale * factors) for tensor, factors in last.bias_terms]
        last.bias_terms += [each for each in affine.bias_terms if each[0].size == len(own.scale)]

    def _activate(self, activation: Activation) -> None:
        if not self.layers or self._waiting or self.layers[-1].activation != "linear":
            raise UnsupportedError("follows no array, and a chip has one activation behind each")
        last = self.layers[-1]
        is_rising = not isinstance(activation, Curve) or (np.diff(activation.y) >= 0).all()
        if last.pool and not (last.pool.kind == "max" and is_rising):
            problem = f"follows {last.pool.kind} pooling, and a chip pools after the activation"
            raise UnsupportedError(problem)
        last.activation = activation

    def _pool(self, pool: Pool, shape: Sizes) -> None:
        if max(pool.size) == 1:
            return
        last = self.layers[-1] if self.layers else None
        if last is None or not last.kernel or _squeezed(self._shape) != _squeezed(last.outputs):
            raise UnsupportedError("follows no convolution, and a chip pools only behind one")
        if last.pool and last.pool.kind != pool.kind:
            raise UnsupportedError(f"follows {last.pool.kind} pooling, and a layer has one kind")
        channels, *positions = last.outputs
        sizes = (k for k, whole in zip(pool.size, self._shape[1:], strict=True) if whole > 1)
        pool = pool._replace(size=tuple(next(sizes) if whole > 1 else 1 for whole in positions))
        outputs = (channels, *np.floor_divide(positions, pool.size).tolist())
        if math.prod(outputs) != math.prod(shape):
            raise UnsupportedError("has pools that are not full, which a chip leaves out")
        if self._waiting:
            own = self._waiting.by_channel(channels)
            if own is None or not own.passes(pool):
                raise UnsupportedError(f"cannot change places with {self._waiting_place}")
            self._waiting = own.repeated(math.prod(outputs[1:]))
        size = np.multiply(pool.size, last.pool.size if last.pool else 1)
        last.outputs, last.pool = outputs, Pool(tuple(size.tolist()), pool.kind)


def _squeezed(shape: Sizes) -> Sizes:
    """Exporters pool along one axis by adding another of size 1."""
    return *shape[:1], *(size for size in shape[1:] if size > 1)


def _padded(operation: Operation, zeros: Padding) -> Weighted:
    if not isinstance(operation, Weighted) or np.shape(operation.padding) != np.shape(zeros):
        raise UnsupportedError("follows padding, which a chip has only as part of a convolution")
    before, after = np.add(operation.padding, zeros).tolist()
    return operation._replace(padding=(tuple(before), tuple(after)))
