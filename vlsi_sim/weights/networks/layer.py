"""One layer of a network, with the normalisation around it folded in, and unfolded again."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from vlsi_sim.devices import Convolution
from vlsi_sim.devices.components.convolution import SAME, Sizes
from vlsi_sim.devices.components.neuron import Activation
from vlsi_sim.support.statistics import Array
from vlsi_sim.weights.networks.operations import BiasTerm, Pool, UnsupportedError, Weighted


class Scaling(NamedTuple):
    """scale·x + shift, with one of each for every value, column or neuron."""

    scale: Array
    shift: Array

    @classmethod
    def none(cls, size: int) -> "Scaling":
        return cls(np.ones(size), np.zeros(size))

    def then(self, later: "Scaling") -> "Scaling":
        return Scaling(later.scale * self.scale, later.scale * self.shift + later.shift)

    def by_channel(self, channels: int) -> "Scaling | None":
        """The scaling of each channel, or None unless its positions are all scaled alike."""
        parts = [each.reshape(channels, -1) for each in self]
        is_even = all((each == each[:, :1]).all() for each in parts)
        return Scaling(*(each[:, 0] for each in parts)) if is_even else None

    def repeated(self, times: int) -> "Scaling":
        return Scaling(*(each.repeat(times) for each in self))

    def passes(self, pool: Pool | None) -> bool:
        """Whether it may as well come ahead of the pool as behind it."""
        return pool is None or pool.kind == "mean" or bool((self.scale > 0).all())


@dataclass
class NetworkLayer:
    """behind(W·ahead(x) + b), and then an activation and pooling."""

    place: str
    weighted: Weighted
    inputs: Sizes
    outputs: Sizes
    ahead: Scaling
    """For each column."""
    behind: Scaling
    """For each neuron."""
    bias_terms: list[BiasTerm]
    """The model's tensors that move the folded bias."""
    activation: Activation = "linear"
    pool: Pool | None = None

    @property
    def kernel(self) -> Sizes:
        """Empty in a dense layer."""
        return self.weighted.weights.shape[2:]

    @property
    def has_bias(self) -> bool:
        return bool(self.bias_terms or self.ahead.shift.any() or self.behind.shift.any())

    @property
    def is_folded(self) -> bool:
        return any(
            (each.scale != 1).any() or each.shift.any() for each in (self.ahead, self.behind)
        )

    def matrix(self) -> Array:
        """The chip's weights, with the bias as a last column."""
        weights, bias = self.weighted.weights, self.weighted.bias
        weights = weights.reshape(len(weights), -1)
        bias = weights @ self.ahead.shift + (0.0 if bias is None else bias)
        folded = self.behind.scale[:, None] * np.column_stack([weights * self.ahead.scale, bias])
        folded[:, -1] += self.behind.shift
        return folded

    def unfold(self, matrix: Array) -> None:
        """Change the model's own tensors, as far as they can be, so that they fold into this."""
        weights = self.weighted.weights
        gains = np.outer(self.behind.scale, self.ahead.scale).reshape(weights.shape)
        np.divide(matrix[:, :-1].reshape(weights.shape), gains, out=weights, where=gains != 0)
        missing = matrix[:, -1] - self.matrix()[:, -1]
        for tensor, factors in self.bias_terms:
            if factors.all():
                tensor += (missing / factors).reshape(tensor.shape)
                return

    def table(self, chip_has_bias: bool) -> dict[str, Any]:
        """Its table under `chip.layers`, without what is at its default."""
        table: dict[str, Any] = {"convolution": self.convolution()} if self.kernel else {}
        if self.activation != "linear":
            table["neuron"] = {"activation": self.activation}
        if chip_has_bias and not self.has_bias:
            table["mask"] = [1] * len(self.ahead.scale) + [0]
        return table

    def convolution(self) -> dict[str, Any]:
        table = {"kernel": _short(self.kernel), "stride": _short(self.weighted.stride)}
        table |= {"padding": self._padding()}
        if self.pool:
            table |= {"pool": _short(self.pool.size), "pooling": self.pool.kind}
        fields = Convolution.model_fields
        return {name: value for name, value in table.items() if value != fields[name].default}

    def _padding(self) -> Any:
        if isinstance(padding := self.weighted.padding, str):
            return padding
        before, after = padding
        if before == after:
            return _short(before)
        same = Convolution(kernel=self.kernel, stride=self.weighted.stride, padding="same")
        window = same.window(self.inputs, 0)
        if (window.before, window.padded) == (
            before,
            tuple(np.add(before, after) + self.inputs[1:]),
        ):
            return SAME
        raise UnsupportedError(
            f"pads {before} ahead and {after} behind, and a chip pads both alike"
        )


def _short(sizes: Sizes) -> Any:
    return sizes[0] if len(set(sizes)) == 1 else list(sizes)
