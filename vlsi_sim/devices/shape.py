"""The size of each layer: its cells, its signals and the work of one pass."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

from vlsi_sim.devices.schema.physics import Extent


@dataclass(frozen=True)
class LayerShape:
    """One array of cells with its neurons, and the signals that go in and out in a pass.

    The cells, the signals and the work are told apart, since an array may be used more than
    once in a pass. Mismatch and area go by the cells, and time and energy by the uses.
    """

    neurons: int
    """The rows of the array."""
    fan_in: int
    """The columns that a signal drives."""
    bias: bool
    """Whether one more column, the last, has an input of 1."""
    inputs: tuple[int, ...]
    """The shape of what it takes in a pass."""
    outputs: tuple[int, ...]
    """The shape of what it gives."""
    uses: int = 1
    """How many rows of inputs the array is applied to in a pass."""

    @property
    def columns(self) -> int:
        return self.fan_in + self.bias

    @property
    def matrix(self) -> tuple[int, int]:
        """The shape of its weights."""
        return self.neurons, self.columns

    @property
    def cells(self) -> int:
        return self.neurons * self.columns

    @property
    def reads(self) -> int:
        """The cells that one pass reads, counting each use."""
        return self.cells * self.uses

    @property
    def input_size(self) -> int:
        return math.prod(self.inputs)

    @property
    def output_size(self) -> int:
        return math.prod(self.outputs)

    def elements(self, extent: Extent) -> tuple[int, ...]:
        """The shape of a quantity that has one element for each weight, neuron or the like."""
        match extent:
            case "weight":
                return self.matrix
            case "neuron":
                return (self.neurons,)
            case "input":
                return (self.fan_in,)
            case "input value":
                return (self.input_size,)
            case _:
                return ()


class NetworkShape(tuple[LayerShape, ...]):
    """The shapes of all layers, from the inputs on, with their totals."""

    @classmethod
    def dense(cls, widths: tuple[int, ...], bias: bool = False) -> Self:
        """Fully connected layers between signals of these widths."""
        return cls(LayerShape(m, n, bias, (n,), (m,)) for n, m in pairwise(widths))

    @cached_property
    def without_bias(self) -> Self:
        return type(self)(replace(layer, bias=False) for layer in self)

    @cached_property
    def cells(self) -> int:
        return sum(layer.cells for layer in self)

    @cached_property
    def neurons(self) -> int:
        return sum(layer.neurons for layer in self)

    @cached_property
    def reads(self) -> int:
        """The cells that one pass reads, counting each use."""
        return sum(layer.reads for layer in self)

    @cached_property
    def uses(self) -> int:
        """How many read times a pass lasts. Layers work at once, so the busiest decides."""
        return max(layer.uses for layer in self)

    @cached_property
    def outputs(self) -> tuple[tuple[int, ...], ...]:
        """The shape of what each layer gives."""
        return tuple(layer.outputs for layer in self)

    @cached_property
    def signals(self) -> int:
        """The values that go in or come out of a layer in one pass, each counted once."""
        return self[0].input_size + sum(layer.output_size for layer in self)
