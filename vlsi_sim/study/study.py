"""A study: a chip, a learner, a task and a run, with its file form."""

import json
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationError, model_validator

from vlsi_sim.devices import ArrayModel, Chip
from vlsi_sim.devices.cost import NEEDS_STEP_TIME
from vlsi_sim.devices.effects import (
    Active,
    active_effects,
)
from vlsi_sim.devices.placement import Placement, path_of, place, placements
from vlsi_sim.devices.schema.component import Component
from vlsi_sim.devices.schema.refusal import explain
from vlsi_sim.devices.schema.values import (
    shape_of,
)
from vlsi_sim.errors import FieldError, InputError, brief, suggest
from vlsi_sim.learners import Learner
from vlsi_sim.learners.rules import AnyLearner
from vlsi_sim.study.editing import as_toml, plain, with_changes
from vlsi_sim.study.limits import check_limits
from vlsi_sim.study.recorded import as_a_design
from vlsi_sim.study.requirements import check_learning, check_requirements
from vlsi_sim.study.resolution import Operation, resolve_chip, resolve_sigma
from vlsi_sim.study.run import Run
from vlsi_sim.study.scales import normalised_rms
from vlsi_sim.study.size_table import Size
from vlsi_sim.study.spec import Spec
from vlsi_sim.study.sweep_table import Sweep
from vlsi_sim.support.documents import is_json, read_document
from vlsi_sim.support.outputs import write_output
from vlsi_sim.tasks import Task
from vlsi_sim.tasks.source import Source


class Study(Component):
    """Everything that fixes a result. Studies compare, hash and round-trip through files."""

    chip: Chip = Field(description="The silicon")
    learner: AnyLearner = Field(description="How it learns")
    task: Task = Field(Task(), description="What it learns")
    run: Run = Field(Run(), description="How many dies, and for how long")
    spec: Spec = Field(Spec(), description="What it must achieve")
    sweep: Sweep = Field(Sweep(), description="What a sweep varies, and the corners")
    size: Size = Field(Size(), description="What `size` varies, and what it minimises")

    @model_validator(mode="before")
    @classmethod
    def _read_record(cls, given: Any) -> Any:
        return as_a_design(given)

    @model_validator(mode="after")
    def _check_parts_fit(self) -> Self:
        check_limits(self.chip, self.learner)
        if self.learner.single_layer and self.chip.hidden:
            problem = f"rule '{self.learner.rule}' trains one layer. Use 'gradient' for more"
            raise FieldError("chip.hidden", list(self.chip.hidden), problem)
        check_learning(self.learner, self.task, self.run, self.spec)
        self._resolve()
        for placed in self.placements():
            meaning = "(outputs, inputs)" if placed.extent == "weight" else f"per {placed.extent}"
            if self.chip.hidden:
                meaning += f" in layer {placed.layer}"
            placed.variation.check_fits(placed.path, placed.shape, meaning)
        self._check_given_arrays()
        self._check_models()
        check_requirements(self.chip)
        if self.run.hold:
            self._check_hold()
        return self

    def _resolve(self) -> None:
        """Put normalised numbers in place of whatever was written in physical terms."""
        chip, learner = self.chip, self.learner.unresolved()
        site = learner.site if learner.perturbs else None
        operation = Operation(site, learner.write_interval(chip.cost))
        if isinstance(sigma := learner.given("sigma"), str):
            learner = learner.resolved({"sigma": resolve_sigma(sigma, chip, operation)})
        self.__dict__.update(chip=resolve_chip(chip, operation), learner=learner)
        if isinstance(rms := self.spec.given("rms"), str):
            self.__dict__["spec"] = self.spec.resolved({"rms": normalised_rms(rms, self.chip)})

    def _check_hold(self) -> None:
        hold = self.run.given("hold")
        for placed in self.placements():
            if not placed.field.effect.per_step or placed.is_ideal:
                continue
            if self.learner.step_time(self.chip.cost) is None:
                raise FieldError("run.hold", hold, f"{NEEDS_STEP_TIME}. {placed.path} is per step")
            if placed.variation.has_slow_noise:
                problem = f"cannot age {placed.path}, which has flicker or telegraph noise"
                raise FieldError("run.hold", hold, problem)
            if placed.field.effect.scale is None and placed.variation.has_noise:
                problem = f"cannot age a leak that has noise. Remove {placed.path}.noise"
                raise FieldError("run.hold", hold, problem)

    def _check_models(self) -> None:
        for index in range(self.chip.depth):
            layer = self.chip.layer(index)
            if layer.synapse.update.pulse and layer.array.modelled("write"):
                pulse = path_of(self.chip, index, "synapse.update.pulse")
                problem = f"has its own `write`, which cannot be combined with {pulse}"
                raise FieldError(
                    path_of(self.chip, index, "array.model"), layer.array.model, problem
                )

    def _check_given_arrays(self) -> None:
        inputs, task = self.chip.inputs, self.task
        _check_shape("task.input_std", task.input_std, (inputs,))
        _check_shape("task.input_covariance", task.input_covariance, (inputs, inputs))
        if task.teacher_weights is not None:
            shapes = [(rows, fan_in) for fan_in, rows in pairwise(task.teacher_widths(self.chip))]
            _check_layers("task.teacher_weights", task.teacher_weights, shapes)
        self.run.check_fits(self.chip)
        if isinstance(self.run.initial_weights, tuple):
            _check_layers("run.initial_weights", self.run.initial_weights, self.chip.weight_shapes)

    def place(self, name: str, layer: int = 0) -> Placement:
        """A variation of the chip, such as "readout.offset", with its shape under this rule."""
        return place(self.chip, name, layer, self.learner.site)

    def placements(self) -> Iterator[Placement]:
        """Every variation that the chip was given and the rule makes use of."""
        for placed in placements(self.chip, self.learner.site):
            if self.learner.uses(f"chip.{placed.name}"):
                yield placed

    def effects(self) -> Iterator[Active]:
        """Every effect that is on and that the rule makes use of, variation or not."""
        for table in ("chip", "task", "run"):
            for active in active_effects(table, getattr(self, table)):
                if self.learner.uses(active.path):
                    yield active

    @property
    def source(self) -> Source:
        """What the task offers this chip: patterns, targets and a loss."""
        return self.task.source(self.chip)

    @property
    def users_code(self) -> list[Learner | ArrayModel]:
        """The rule and the array models that run in Python."""
        models = [self.chip.layer(index).array.model for index in range(self.chip.depth)]
        rules = [] if self.learner.is_compiled else [self.learner]
        return [*rules, *filter(None, models)]

    @property
    def error_limit(self) -> float | None:
        """The most error E that `spec.error` and `spec.rms` allow between them."""
        spec = self.spec
        by_rms = None if spec.rms is None else self.chip.outputs * spec.rms**2 / 2
        return min(filter(None, [spec.error, by_rms]), default=None)

    def at_corner(self, name: str) -> Self:
        """The study with one corner's changes made, and no other corner.

        Parameters
        ----------
        name
            A corner of `[sweep.corners]`.

        Returns
        -------
        Study
            It keeps the corner's name, with nothing left to change, so that results show it.

        Examples
        --------
        >>> hot = vs.simulate(study.at_corner("hot"))  # doctest: +SKIP
        """
        corners = dict(self.sweep.corners)
        if name not in corners:
            hint = suggest(name, corners) if corners else "The study has no [sweep.corners]"
            raise InputError(f"corner {brief(name)}: no such corner. {hint}")
        try:
            return self.replace({**corners[name], "sweep.corners": {name: {}}})
        except InputError as error:
            raise InputError(f"corner {brief(name)}: {error}") from None

    def replace(self, changes: Mapping[str, Any]) -> Self:
        """A copy with new values at dotted paths, such as "learner.sigma", checked again."""
        try:
            return self.model_validate(with_changes(self, changes))
        except ValidationError as error:
            raise InputError(explain(error)) from None

    def save(self, path: str | Path) -> None:
        """Write the study as it was given, as JSON for a .json path and as TOML otherwise."""
        path = Path(path)
        tables = plain(self, path.resolve().parent)
        text = json.dumps(tables, indent=2) if is_json(path) else as_toml(tables)
        write_output(path, text)


def load(path: str | Path, changes: Mapping[str, Any] | None = None) -> Study:
    """Read a study from a file.

    Parameters
    ----------
    path
        A TOML or JSON file.
    changes
        New values by dotted path, which are set before anything is checked.

    Returns
    -------
    Study
        Checked as a whole. A fault raises an `InputError` that names the field.

    Examples
    --------
    >>> vs.load("examples/small.toml", {"learner.sigma": 0.05}).learner.sigma
    0.05
    """
    path = Path(path)
    tables = with_changes(as_a_design(read_document(path)), changes or {})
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
