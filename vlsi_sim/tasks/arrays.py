"""A data set held as two arrays, from Python or from an NPZ file."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import partial
from math import prod
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    Field,
    PlainSerializer,
    PlainValidator,
    PrivateAttr,
    ValidationError,
    model_validator,
)

from vlsi_sim.devices.schema.component import Component
from vlsi_sim.devices.schema.physics import Plain
from vlsi_sim.devices.schema.refusal import explain
from vlsi_sim.devices.shape import NetworkShape
from vlsi_sim.errors import FieldError, InputError, brief
from vlsi_sim.support.packing import packed, unpacked
from vlsi_sim.tables.limits import MAX_VALUES
from vlsi_sim.tasks.samples import Samples, check_values
from vlsi_sim.weights.state_dict import from_framework


def _rows(given: Any) -> NDArray[Any]:
    given = from_framework(unpacked(given))
    try:
        array = np.asarray(given)
    except ValueError:
        raise ValueError("must have rows of equal length") from None
    if array.ndim == 0 or array.size == 0 or array.dtype.kind not in "biufOSUT":
        raise ValueError(
            f"must hold real numbers, one pattern a row, not {array.dtype} of shape {array.shape}"
        )
    if array.size > MAX_VALUES:
        raise ValueError(f"has more than the limit of {MAX_VALUES:,} values")
    if np.ma.is_masked(given):
        array = np.where(given.mask, None, array)  # type: ignore[call-overload]
    return array[:, None] if array.ndim == 1 else array


def _sealed(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


def _numbers(given: Any) -> NDArray[np.float64]:
    """The numbers as a read-only copy, which the caller's later changes cannot reach."""
    rows = _rows(given)
    try:
        return _sealed(np.array(rows, dtype=np.float64, order="C"))
    except (TypeError, ValueError):
        index = next(index for index, cell in enumerate(rows.flat) if not _is_number(cell))
    row, column = divmod(index, rows[0].size)
    cell = brief(rows.item(index))
    raise ValueError(f"row {row + 1}, column {column + 1}: {cell} is not a number")


def _is_number(cell: Any) -> bool:
    try:
        return np.ndim(np.float64(cell)) == 0
    except (TypeError, ValueError):
        return False


def _numbers_or_names(given: Any) -> NDArray[Any]:
    rows = _rows(given)
    if rows.dtype.kind in "biuf" or rows[0].size > 1:
        return _numbers(rows)
    # A few words among numbers are faults, not classes.
    if 2 * sum(map(_is_number, rows.flat)) > len(rows):
        return _numbers(rows)
    names = [cell.decode() if isinstance(cell, bytes) else cell for cell in rows.flat]
    return _sealed(np.array([["" if name is None else str(name)] for name in names]))


def _is_laid_out_as(given: Sequence[int], shape: Sequence[int]) -> bool:
    """Whether a pattern is flat or has this shape. Axes of length 1 make no difference."""
    if len(given) == 1:  # The usual case, which each use of a data set meets.
        return given[0] == prod(shape)
    own, *allowed = ([n for n in each if n != 1] for each in (given, shape, [prod(shape)]))
    return own in allowed


_PACKED = PlainSerializer(packed)


class Arrays(Component):
    """A data set as two arrays. A digest, taken once, makes it cheap to compare and hash."""

    shown_whole = True

    x: Plain[Annotated[NDArray[np.float64], PlainValidator(_numbers), _PACKED]] = Field(
        description="The inputs, one pattern a row: flat, or in the shape of chip.inputs"
    )
    y: Plain[Annotated[NDArray[Any], PlainValidator(_numbers_or_names), _PACKED]] = Field(
        description="The targets, or one class for each pattern"
    )
    source: Plain[str] = Field("task.data", description="What messages call the data")

    _digest: str = PrivateAttr("")
    _unread_tests: tuple[str, ...] = PrivateAttr(())
    """The other arrays of their file that look like a test set."""

    @model_validator(mode="after")
    def _take_digest(self) -> Self:
        if len(self.y) != len(self.x):
            problem = f"has {len(self.y)} rows, but x has {len(self.x)}"
            raise FieldError("y", self.y[:10].tolist(), problem)
        if not self._digest:
            digest = hashlib.sha256()
            for array in (self.x, self.y):
                digest.update(f"{array.dtype.str}{array.shape}".encode())
                digest.update(array.data)
            self._digest = digest.hexdigest()
        return self

    @classmethod
    def of_file(cls, x: NDArray[Any], y: NDArray[Any], path: Path) -> Self:
        """Two arrays that were read from a file. The caller names the file in a refusal."""
        try:
            return cls(x=x, y=y, source=str(path))
        except ValidationError as error:
            raise InputError(explain(error)) from None

    @property
    def digest(self) -> str:
        return self._digest

    def as_test_data(self) -> Self:
        """These arrays, under the name that messages give a test set."""
        is_named = self.source != "task.data"
        return self if is_named else self.model_copy(update={"source": "task.test_data"})

    def check_fits(self, shapes: NetworkShape, length: int | None = None) -> None:
        """Refuse patterns that are neither flat nor in the shape of the layer that has them."""
        time, first, last = (length,) if length else (), shapes[0], shapes[-1]
        inputs = (*time, *first.inputs), (*time, first.input_size)
        if not any(_is_laid_out_as(self.x.shape[1:], each) for each in inputs):
            fields = "task.length and " * bool(length) + "chip.inputs"
            raise self._misfit("x", f"layer 0 takes {inputs[0]}, from {fields}")
        outputs = (
            (*time, *last.outputs),
            (*time, last.output_size),
            last.outputs,
            time or last.outputs,
        )
        if self.y.ndim > 2 and not any(_is_laid_out_as(self.y.shape[1:], each) for each in outputs):
            raise self._misfit("y", f"layer {len(shapes) - 1} gives {outputs[0]}")

    def has_targets_in_time(self, length: int | None, outputs: int) -> bool:
        """Whether each time step has its targets or its class, and not only the last."""
        if length is None:
            return False
        size, has_the_axis = self.y[0].size, self.y.ndim > 2 and self.y.shape[1] == length
        return size in (length, length * outputs) and (
            size != outputs or has_the_axis or length == 1
        )

    def _misfit(self, name: str, needed: str) -> InputError:
        count, *shape = getattr(self, name).shape
        return InputError(
            f"{self.source}: {name} has {count} rows of shape {tuple(shape)}, but {needed}. "
            "It needs one pattern a row, flat or in that shape"
        )

    def samples(self) -> Samples:
        x, y = (each.reshape(len(each), -1) for each in (self.x, self.y))
        check_values(x, partial(self._place, "x"))
        if y.dtype.kind == "f":
            check_values(y, partial(self._place, "y"))
        return Samples(self.source, x, y, partial(self._place, "y"))

    def _place(self, name: str, row: int, column: int) -> str:
        return f"{self.source}: {name}, row {row + 1}, column {column + 1}"

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        yield from (("x_shape", self.x.shape), ("y_shape", self.y.shape))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Arrays) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)
