"""Checks what a user's code hands to `Dies`, and gives it the shapes that a lot takes."""

from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from vlsi_sim.errors import InputError
from vlsi_sim.support.arrays import is_finite, not_finite, real_array
from vlsi_sim.support.statistics import Array

if TYPE_CHECKING:
    from vlsi_sim.engine.controlled import ControlledLot


class Arguments:
    """The checks for one lot. `what` names an argument in a refusal."""

    def __init__(self, lot: "ControlledLot") -> None:
        self._lot = lot

    def array(self, value: Any, like: Any, what: str) -> Array:
        """An array for each die, or one for all. Only a die that has run away may get NaN."""
        array = real_array(value, what, like.shape, like.shape[1:])
        if not is_finite(array):
            finite = np.isfinite(np.broadcast_to(array, like.shape)).reshape(len(like), -1)
            faulty = ~finite.all(axis=1) & ~self._lot.runaways.among(slice(None))
            if faulty.any():
                raise not_finite(what, self._lot.wafer.dies[faulty.argmax()], like.shape)
        return array

    def layers(self, values: Any, like: Sequence[Array], what: str) -> list[Array]:
        """A list with one `array` for each layer."""
        if not isinstance(values, list | tuple) or len(values) != len(like):
            shapes = ", ".join(str(each.shape) for each in like)
            raise InputError(f"{what} must be a list with one array a layer, of shape {shapes}")
        return [self.array(values[k], like[k], f"{what}[{k}]") for k in range(len(like))]

    def inputs(self, x: Any, what: str) -> Array:
        """Flat inputs, from flat ones or from those in the shape of `chip.inputs`."""
        shape, flat = self._lot.study.chip.shapes[0].inputs, self._lot.x.shape
        if len(shape) > 1:
            shape = (*flat[1:-1], *shape)
            x = real_array(x, what, flat, flat[1:], (flat[0], *shape), shape)
            x = x.reshape(flat if x.size > np.prod(flat[1:]) else flat[1:])
        return self.array(x, self._lot.x, what)

    def factors(self, rows: Any, columns: Any) -> Iterator[list[Array]]:
        """Each layer's two factors for `write_outer`, by die, update and line."""
        shapes, dies = self._lot.study.chip.shapes, len(self._lot.x)
        sides = {"dies.write_outer: rows": rows, "dies.write_outer: columns": columns}
        for what, side in sides.items():
            if not isinstance(side, list | tuple) or len(side) != len(shapes):
                raise InputError(f"{what} must be a list with one array a layer")
        for layer, (shape, row) in enumerate(zip(shapes, rows, strict=True)):
            given = np.shape(np.asarray(row, object) if isinstance(row, list | tuple) else row)
            updates = (max(given[1], 1),) if len(given) == 3 else ()
            pair = []
            for (what, side), lines in zip(sides.items(), shape.matrix, strict=True):
                like = np.broadcast_to(0.0, (dies, *updates, lines))
                array = self.array(side[layer], like, f"{what}[{layer}]")
                pair.append((like + array).reshape(dies, -1, lines))
            yield pair


def is_count(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 0
