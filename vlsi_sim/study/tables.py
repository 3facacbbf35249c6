"""The tables of a study, checked against each other and put in normalised numbers."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Self

from pydantic import Field, model_validator

from vlsi_sim.devices import ArrayModel, Chip
from vlsi_sim.devices.components.cost import NEEDS_STEP_TIME
from vlsi_sim.devices.effects import Active, active_effects
from vlsi_sim.devices.placement import Placement, check_terms, place, placements
from vlsi_sim.devices.schema.component import Component
from vlsi_sim.errors import FieldError
from vlsi_sim.learners import Learner
from vlsi_sim.learners.rules import AnyLearner
from vlsi_sim.study.circuit import check_circuit
from vlsi_sim.study.notes import effects_of, noted, notes_on
from vlsi_sim.study.recorded import as_a_design
from vlsi_sim.study.requirements import (
    check_arrays,
    check_layers,
    check_learning,
    check_limits,
    check_objective,
    check_sequences,
)
from vlsi_sim.study.resolution import Operation, resolve_chip, resolve_sigma
from vlsi_sim.study.scales import normalised_rms, normalised_window
from vlsi_sim.study.sections.program import Program
from vlsi_sim.study.sections.run import Run
from vlsi_sim.study.sections.size_table import Size
from vlsi_sim.study.sections.spec import Spec
from vlsi_sim.study.sections.sweep_table import Sweep
from vlsi_sim.study.workload import with_workload
from vlsi_sim.tasks import Plant, Task
from vlsi_sim.tasks.source import Source
from vlsi_sim.weights.networks.modules import ModuleState


class StudyTables(Component):
    """The tables of a study, and what follows from them at one corner."""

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
        check_learning(self.chip, self.learner, self.run, self.spec, self.task.judged_by)
        check_objective(self.chip, self.task, self.learner, self.run)
        if self.task.length or self.chip.shapes.recurs:
            check_sequences(self.chip, self.learner, self.task)
        self._resolve()
        # Only a variation that the rule makes use of must fit, but most chips have no other.
        site = self.learner.site
        fit = noted(self.chip, ("fit", site), lambda: all(each.fits for each in self._placed()))
        for placed in () if fit else self.placements():
            meaning = "(outputs, inputs)" if placed.extent == "weight" else f"per {placed.extent}"
            if self.chip.depth > 1:
                meaning += f" in layer {placed.layer}"
            placed.variation.check_fits(placed.path, placed.shape, meaning)
        if isinstance(given := self.run.initial_weights, ModuleState) and not given.is_folded:
            folded = given.folded_for(self.chip, self.task.judged_by.takes_logits)
            self.__dict__["run"] = self.run.model_copy(update={"initial_weights": folded})
        check_arrays(self.chip, self.task, self.run)
        check_layers(self.chip)
        check_circuit(self.chip, self.learner, self.task, self.run)
        noted(self.chip, "terms", lambda: check_terms(self._placed()))
        if self.run.hold:
            self._check_hold()
        return self

    def _resolve(self) -> None:
        """Put normalised numbers in place of whatever was written in physical terms."""
        chip, learner = self.chip, self.learner.unresolved()
        learner = with_workload(learner, chip, self.task)
        learner = learner.going_back(bool(chip.backward_layers))
        site = learner.site if learner.perturbs else None
        operation = Operation(site, learner.write_interval(chip.cost, self.uses))
        if isinstance(sigma := learner.given("sigma"), str):
            learner = learner.resolved({"sigma": resolve_sigma(sigma, chip, operation)})
        if learner.delay:
            learner = learner.delay_resolved(chip.cost, self.uses)
        if notes_on(chip).get("resolved for") != operation:
            chip = resolve_chip(chip, operation)
            notes_on(chip)["resolved for"] = operation
        self.__dict__.update(chip=chip, learner=learner)
        if isinstance(rms := self.spec.given("rms"), str):
            self.__dict__["spec"] = self.spec.resolved({"rms": normalised_rms(rms, self.chip)})
        program = self.run.program
        if isinstance(program, Program) and isinstance(window := program.given("window"), str):
            program = program.resolved({"window": normalised_window(window, self.chip)})
            self.__dict__["run"] = self.run.model_copy(update={"program": program})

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

    def departures(self, prefix: str = "") -> Iterator[tuple[str, Any]]:
        """Each setting that differs from its default. A table that studies share is read once."""
        for name, table in self.__dict__.items():
            path = prefix + name
            yield from noted(table, ("departures", path), partial(_departures_of, table, path))

    def unused_settings(self) -> dict[str, str]:
        """Paths that have no effect under its rule or its task, each with the cause."""
        learner, task = self.learner, self.task
        of_the_rule = noted(learner, "unused", learner.unused_settings)
        return of_the_rule | noted(task, "unused", task.unused_settings)

    def place(self, name: str, layer: int = 0) -> Placement:
        """A variation of the chip, such as "readout.offset", with its shape under this rule."""
        return place(self.chip, name, layer, self.learner.site)

    def placements(self) -> Iterator[Placement]:
        """Every variation that the chip was given and the rule makes use of."""
        return (each for each in self._placed() if self.learner.uses(f"chip.{each.name}"))

    def _placed(self) -> list[Placement]:
        chip, site = self.chip, self.learner.site
        return noted(chip, ("placements", site), lambda: list(placements(chip, site)))

    def effects(self) -> Iterator[Active]:
        """Every effect that is on and that the rule makes use of, variation or not."""
        others = (*active_effects("task", self.task), *active_effects("run", self.run))
        return (each for each in (*effects_of(self.chip), *others) if self.learner.uses(each.path))

    @property
    def time_steps(self) -> int:
        """How often a pass goes through the chip: once, or for each time step of a sequence."""
        return self.task.length or 1

    @property
    def uses(self) -> int:
        """How many read times a pass lasts."""
        return self.chip.shapes.uses * self.time_steps

    @property
    def code_period(self) -> int | None:
        """The perturbations after which the sites' codes repeat. None for random ones."""
        return self.learner.code_period(self.chip, self.task.length)

    @property
    def source(self) -> Source:
        """What the task offers this chip: patterns, targets and a loss."""
        notes = notes_on(self.chip)
        task, source = notes.get("teacher", (None, None))
        if task is not self.task:
            source = self.task.source(self.chip, self.run.initial_weights is not None)
            if source.teacher is not None:  # A data set is not kept, since its file may change.
                notes["teacher"] = self.task, source
        return source  # type: ignore[no-any-return]

    @property
    def users_code(self) -> list[Learner | ArrayModel | Plant]:
        """The rule, the array models and the plant that run in Python."""
        models = [self.chip.layer(index).array.model for index in range(self.chip.depth)]
        rules = [] if self.learner.is_compiled else [self.learner]
        return [*rules, *filter(None, [*models, self.task.plant])]

    @property
    def is_compiled(self) -> bool:
        """Whether a kernel takes its steps, and not the rule's own `step`."""
        return self.learner.is_compiled and self.task.plant is None

    @property
    def counted_outputs(self) -> float:
        """M, or the sum of `task.output_weights`."""
        return sum(self.task.output_weights or ()) or self.chip.shapes[-1].output_size

    @property
    def is_specified(self) -> bool:
        """Whether `[spec]` limits anything, as written or at some corner."""
        paths = (path for corner in self.sweep.corners for path in corner.changes)
        return self.spec.has_limits or any(path.partition(".")[0] == "spec" for path in paths)


def _departures_of(table: Component, path: str) -> list[tuple[str, Any]]:
    return list(table.departures(f"{path}."))
