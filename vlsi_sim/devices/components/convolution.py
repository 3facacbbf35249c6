"""A layer whose one array is used at every position of its input."""

from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field

from vlsi_sim.devices.schema.component import Component
from vlsi_sim.devices.schema.physics import Plain
from vlsi_sim.devices.schema.values import is_list, whole
from vlsi_sim.errors import FieldError, plural

SAME = "same"
Pooling = Literal["max", "mean"]
Sizes = tuple[int, ...]


def _per_axis(given: Any, least: int = 1) -> int | Sizes:
    sizes = tuple(map(whole, given)) if is_list(given) else (whole(given),)
    if len(sizes) not in (1, 2) or min(sizes) < least:
        raise ValueError(f"must be a whole number from {least}, or one for each of up to two axes")
    return sizes if is_list(given) else sizes[0]


def _padding(given: Any) -> int | Sizes | str:
    if isinstance(given, str) and given != SAME:
        raise ValueError(f"must be '{SAME}', a whole number from 0, or one for each axis")
    return given if isinstance(given, str) else _per_axis(given, least=0)


PerAxis = Annotated[int | Sizes, BeforeValidator(lambda given: _per_axis(given))]
Padding = Annotated[int | Sizes | Literal["same"], BeforeValidator(_padding)]


class Window(NamedTuple):
    """How a kernel moves over one input. Each size has an entry for each axis."""

    kernel: Sizes
    stride: Sizes
    before: Sizes
    """The zeros ahead of the input."""
    padded: Sizes
    """The input with its zeros on both sides."""
    pool: Sizes
    pooling: Pooling | None
    """None where each pool is one position."""

    @property
    def positions(self) -> Sizes:
        axes = zip(self.padded, self.kernel, self.stride, strict=True)
        return tuple((size - kernel) // stride + 1 for size, kernel, stride in axes)

    @property
    def pooled(self) -> Sizes:
        """The pools along each axis. Positions that do not fill a last one are left out."""
        return tuple(size // pool for size, pool in zip(self.positions, self.pool, strict=True))


class Convolution(Component):
    """One array, with a neuron for each channel, that is used at every position of its input."""

    kernel: Plain[PerAxis] = Field(description="The size of its patch: for all axes, or each")
    stride: Plain[PerAxis] = Field(1, description="From one position to the next")
    padding: Plain[Padding] = Field(
        0, description="Zeros on each side; `same` gives as many positions as size/stride"
    )
    pool: Plain[PerAxis] = Field(
        1, description="The positions that become one output, after the ADC"
    )
    pooling: Plain[Pooling] = Field("max", description="What a pool gives")

    def window(self, inputs: Sizes, layer: int) -> Window:
        """Its way over a layer's inputs, which have the channels first. A misfit is refused."""
        path, sizes = f"layers.{layer}.convolution", inputs[1:]
        if not sizes:
            source = (
                "follows a dense layer" if layer else "needs inputs = [channels, height, width]"
            )
            problem = (
                f"layer {layer} gets inputs of shape {inputs}, which have no axis. It {source}"
            )
            raise FieldError(f"{path}.kernel", self.kernel, problem)

        def along_axes(name: str) -> Sizes:
            given = getattr(self, name)
            if isinstance(given, tuple) and len(given) != len(sizes):
                problem = f"the inputs of layer {layer}, of shape {inputs}, need one number or "
                raise FieldError(
                    f"{path}.{name}", list(given), problem + plural(len(sizes), "size")
                )
            return given if isinstance(given, tuple) else (given,) * len(sizes)

        kernel, stride, pool = map(along_axes, ("kernel", "stride", "pool"))
        if self.padding == SAME:
            zeros = tuple(map(_zeros_for_same, sizes, kernel, stride))
        else:
            zeros = tuple(2 * each for each in along_axes("padding"))
        padded = tuple(size + added for size, added in zip(sizes, zeros, strict=True))
        before, pooling = (
            tuple(each // 2 for each in zeros),
            self.pooling if max(pool) > 1 else None,
        )
        window = Window(kernel, stride, before, padded, pool, pooling)
        if min(window.positions) < 1:
            problem = f"a kernel of shape {kernel} is larger than the inputs of layer {layer}"
            padding = f", or {padded} with padding" * any(zeros)
            raise FieldError(
                f"{path}.kernel", self.kernel, f"{problem}, of shape {inputs}{padding}"
            )
        if min(window.pooled) < 1:
            problem = f"a pool of shape {pool} is larger than the {window.positions} positions"
            raise FieldError(f"{path}.pool", self.pool, f"{problem} of layer {layer}")
        return window


def _zeros_for_same(size: int, kernel: int, stride: int) -> int:
    """On both sides together, for ⌈size/stride⌉ positions. An odd one goes behind."""
    return max((size - 1) // stride * stride + kernel - size, 0)
