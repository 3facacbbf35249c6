"""A study: a chip, a learner, a task and a run, with its file form."""

import json
import os
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from vlsi_sim.devices import Chip, Variation
from vlsi_sim.devices.component import ABSENT, Component, as_table
from vlsi_sim.devices.placement import Placement, place, placements
from vlsi_sim.devices.refusal import explain
from vlsi_sim.devices.values import (
    Count,
    Fraction,
    Index,
    Matrices,
    NonNegative,
    Positive,
    shape_of,
)
from vlsi_sim.documents import is_json, read_document
from vlsi_sim.errors import FieldError, InputError
from vlsi_sim.learners.rules import AnyLearner
from vlsi_sim.tasks import Task


class Run(Component):
    """How many dies are trained, for how long, and from where."""

    steps: Count | None = Field(None, description="Updates per die; enough to settle by default")
    dies: Count = Field(100, description="Chips to fabricate and train")
    seed: Index = Field(0, description="Fixes every random draw")
    initial_std: NonNegative | None = Field(
        None, description="Standard deviation of the initial weights; 1/√fan-in by default"
    )
    initial_weights: Matrices | None = Field(None, description="Given weights, not random ones")


class Spec(Component):
    """What a trained chip must achieve."""

    error: Positive | None = Field(None, description="The most residual error allowed")
    accuracy: Fraction | None = Field(None, description="The least accuracy allowed")


class Study(Component):
    """Everything that fixes a result. Studies compare, hash and round-trip through files."""

    chip: Chip
    learner: AnyLearner
    task: Task = Task()
    run: Run = Run()
    spec: Spec = Spec()

    @model_validator(mode="after")
    def _check_parts_fit(self) -> Self:
        if self.learner.single_layer and self.chip.hidden:
            problem = f"rule '{self.learner.rule}' trains one layer. Use 'gradient' for more"
            raise FieldError("chip.hidden", list(self.chip.hidden), problem)
        for placed in self.placements():
            meaning = "(outputs, inputs)" if placed.extent == "weight" else f"per {placed.extent}"
            if self.chip.hidden:
                meaning += f" in layer {placed.layer}"
            placed.variation.check_fits(placed.path, placed.shape, meaning)
        self._check_given_arrays()
        return self

    def _check_given_arrays(self) -> None:
        inputs, task = self.chip.inputs, self.task
        _check_shape("task.input_std", task.input_std, (inputs,))
        _check_shape("task.input_covariance", task.input_covariance, (inputs, inputs))
        if task.teacher_weights is not None:
            shapes = [(rows, fan_in) for fan_in, rows in pairwise(task.teacher_widths(self.chip))]
            _check_layers("task.teacher_weights", task.teacher_weights, shapes)
        if self.run.initial_weights is not None:
            _check_layers("run.initial_weights", self.run.initial_weights, self.chip.weight_shapes)

    def place(self, name: str, layer: int = 0) -> Placement:
        """A variation of the chip, such as "readout.offset", with its shape under this rule."""
        return place(self.chip, name, layer, self.learner.site)

    def placements(self) -> Iterator[Placement]:
        """Every variation that the chip was given and the rule makes use of."""
        for placed in placements(self.chip, self.learner.site):
            if self.learner.uses(f"chip.{placed.name}"):
                yield placed

    def replace(self, changes: Mapping[str, Any]) -> Self:
        """A copy with new values at dotted paths, such as "learner.sigma", checked again."""
        tables: Any = self
        for path, value in changes.items():
            tables = _with_value(tables, path.split("."), value)
        try:
            return self.model_validate(tables)
        except ValidationError as error:
            raise InputError(explain(error)) from None

    def save(self, path: str | Path) -> None:
        """Write the study as it was given, as JSON for a .json path and as TOML otherwise."""
        import tomli_w

        path = Path(path)
        tables = _plain(self, path.resolve().parent)
        text = json.dumps(tables, indent=2) if is_json(path) else tomli_w.dumps(tables)
        path.write_text(text, encoding="utf-8")


def load(path: str | Path, changes: Mapping[str, Any] | None = None) -> Study:
    """Read a study from TOML or JSON. `changes` are made before anything is checked."""
    path = Path(path)
    tables = read_document(path)
    for field, value in (changes or {}).items():
        tables = _with_value(tables, field.split("."), value)
    try:
        return Study.model_validate(tables, context={"folder": path.parent})
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None


def _check_shape(path: str, value: Any, shape: tuple[int, ...]) -> None:
    if value is not None and shape_of(value) not in ((), shape):
        raise FieldError(path, value, f"has shape {shape_of(value)}, but the chip needs {shape}")


def _check_layers(path: str, weights: tuple[Any, ...], shapes: list[tuple[int, int]]) -> None:
    given = [shape_of(matrix) for matrix in weights]
    if given != shapes:
        raise FieldError(path, weights, f"has shapes {given}, but the layers need {shapes}")


def _with_value(parent: Any, path: list[str], value: Any) -> Any:
    """Only the tables along the path are taken apart, so only they are checked again."""
    if not path:
        return value
    name, *rest = path
    table = as_table(parent)
    if table is None and isinstance(parent, list | tuple) and name.isdecimal():
        items = list(parent)
        items += [{}] * (int(name) == len(items))
        if int(name) < len(items):
            items[int(name)] = _with_value(items[int(name)], rest, value)
            return items
        table = {str(index): item for index, item in enumerate(parent)}
    elif table is None:
        is_bare_mean = isinstance(parent, int | float | list) and name != "mean"
        table = {"mean": parent} if is_bare_mean and name in Variation.model_fields else {}
    return table | {name: _with_value(table.get(name), rest, value)}


def _plain(value: Any, folder: Path) -> Any:
    """What TOML and JSON can hold, with paths made relative to the file."""
    table = as_table(value)
    if table is not None:
        return {name: _plain(item, folder) for name, item in table.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, folder) for item in value]
    if isinstance(value, Path):
        return Path(os.path.relpath(value, folder)).as_posix()
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return ABSENT if value is None else value
