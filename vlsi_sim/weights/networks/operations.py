"""What a network does to its one signal, in terms that PyTorch and ONNX share."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from vlsi_sim.devices import Curve
from vlsi_sim.devices.components.convolution import Pooling, Sizes
from vlsi_sim.devices.components.neuron import Activation
from vlsi_sim.errors import InputError
from vlsi_sim.support.statistics import Array

FAR = 2.0**40
"""Where a curve stands for a line without end. A power of 2 leaves its slope exact."""
TABULATED = np.concatenate([[-4096], np.linspace(-16, 16, 2049), [4096]])
"""For activations that are straight beyond ±16. Wider ends would slow the engine's search."""
NO_CHIP_HAS_IT = (
    "no chip here has this operation. A chip is a chain of convolutions and dense layers, each "
    "with an activation, and with pooling and batch normalisation"
)
JOINS = "joins two signals, as a residual connection or attention does, and a chip is one chain"
BRANCHES = "takes an earlier signal again, as a residual connection does, and a chip is one chain"
ARITHMETIC = ("add", "sub", "mul", "div")

BiasTerm = tuple[Array, Array]
"""A tensor of the model that moves each channel's shift, and the factor by which it does."""


class UnsupportedError(Exception):
    """Why no chip can do an operation. `at` adds its name and place."""


@contextmanager
def at(place: str) -> Iterator[None]:
    try:
        yield
    except UnsupportedError as error:
        raise InputError(f"{place}: {error}") from None


class Weighted(NamedTuple):
    """A dense layer or a convolution. Its arrays are views of the model's, in PyTorch's layout."""

    weights: Array
    bias: Array | None
    key: str | None
    """The name of the model's tensor that holds the weights just so, if one does."""
    stride: Sizes = ()
    padding: tuple[Sizes, Sizes] | str = ((), ())
    """The zeros ahead of each axis and behind it, or "same"."""


class Affine(NamedTuple):
    """scale·x + shift, with constants that broadcast over a batch of the signal."""

    scale: Array | float
    shift: Array | float
    bias_terms: tuple[BiasTerm, ...] = ()


class Activating(NamedTuple):
    activation: Activation


class Pool(NamedTuple):
    size: Sizes
    kind: Pooling


class Padding(NamedTuple):
    """Zeros ahead of each axis of positions, and behind it."""

    before: Sizes
    after: Sizes


class Reshaping(NamedTuple):
    """Whatever leaves the values and their order as they are."""


class Softmax(NamedTuple):
    """A softmax or its logarithm, which on a chip is part of the loss."""


Operation = Weighted | Affine | Activating | Pool | Padding | Reshaping | Softmax


def require(**needs: tuple[Any, Any]) -> None:
    """Refuse an option, given with the one value that a chip has, unless it has that value."""
    for name, (given, needed) in needs.items():
        if np.any(np.not_equal(given, needed)):
            raise UnsupportedError(f"has {name} = {given}, and a chip has only {needed}")


def pool(kind: Pooling, signal: Sequence[int], size: Sizes, stride: Sizes) -> Pool:
    """Pools that lie side by side, over a batch of this shape."""
    axes = zip(signal[2:], size, stride, strict=True)
    if any(each != step and each != whole for whole, each, step in axes):
        raise UnsupportedError(
            f"has pools of {size} at a stride of {stride}, and a chip's lie side by side"
        )
    return Pool(size, kind)


def reduction(kind: Pooling, signal: Sequence[int], axes: Sequence[int]) -> Pool:
    """The mean or maximum over whole axes of positions."""
    reduced = {axis % len(signal) for axis in axes}
    if not reduced or min(reduced) < 2:
        raise UnsupportedError("works across channels or patterns, and a chip pools only positions")
    return Pool(tuple(size if k in reduced else 1 for k, size in enumerate(signal) if k > 1), kind)


def padding(before: Sequence[int], after: Sequence[int], mode: str, value: Any) -> Operation:
    """The padding, from what is added at both ends of every axis of a batch."""
    require(mode=(mode, "constant"), value=(0 if value is None else value, 0))
    if any([*before[:2], *after[:2]]) or min(*before, *after) < 0:
        raise UnsupportedError("does more than add positions, which is all that a chip's does")
    return Padding(tuple(before[2:]), tuple(after[2:])) if any([*before, *after]) else Reshaping()


def rearranging(signal: Sequence[int], function: Callable[[Array], Array]) -> Reshaping:
    """A transposition or an index, which may only move, add or drop axes of size 1."""
    places = np.arange(float(math.prod(signal)))
    if not np.array_equal(function(places.reshape(signal).copy()).ravel(), places):
        raise UnsupportedError(
            "reorders values or leaves some out, which no chip here does. A chip takes them "
            "all, with the channels first"
        )
    return Reshaping()


def normalisation(
    axes: int, mean: Array, variance: Array, gain: Array | None, bias: Array | None, epsilon: float
) -> Affine:
    """Batch normalisation on its running figures, over a batch with so many axes."""
    scale = (1.0 if gain is None else gain) / np.sqrt(variance + epsilon)
    shift = (0.0 if bias is None else bias) - scale * mean
    term = (mean, -scale) if bias is None else (bias, np.ones(1))
    by_channel = (-1, *[1] * (axes - 2))
    return Affine(scale.reshape(by_channel), shift.reshape(by_channel), (term,))


def arithmetic(name: str, constant: Array, is_signal_first: bool) -> Affine:
    """One of `ARITHMETIC`, of the signal and a constant."""
    if name == "mul":
        return Affine(constant, 0.0)
    if name == "div":
        if not is_signal_first or not constant.all():
            raise UnsupportedError("divides by the signal or by 0, which no chip here does")
        return Affine(1 / constant, 0.0)
    scale, sign = (1.0, 1.0) if name == "add" else (1.0, -1.0) if is_signal_first else (-1.0, 1.0)
    return Affine(scale, sign * constant, ((constant, np.full(1, sign)),))


def leaky(slope: Any) -> Activating:
    if np.ptp(slope):
        raise UnsupportedError("has a slope for each channel, and a layer has one activation")
    low = -float(np.max(slope)) * FAR
    return Activating(Curve(x=(-FAR, 0, FAR), y=(low, 0, FAR)) if low else "relu")


def clipped(low: Any, high: Any) -> Activating:
    low = max(-math.inf if low is None else np.asarray(low).item(), -FAR)
    high = min(math.inf if high is None else np.asarray(high).item(), FAR)
    return Activating("relu" if (low, high) == (0, FAR) else Curve(x=(low, high), y=(low, high)))


def tabulated(function: Callable[[Array], Array]) -> Activating:
    return Activating(Curve(x=TABULATED, y=function(TABULATED.copy())))
