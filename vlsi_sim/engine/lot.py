"""A lot: some dies of a study, assembled in memory and trained together on one thread."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vlsi_sim.engine.assembly.builder import Builder
from vlsi_sim.engine.assembly.dies import assemble
from vlsi_sim.engine.carrying import Held, Pair, Place, pairs_of, state_of
from vlsi_sim.engine.divergence import DIVERGENCE_FACTOR
from vlsi_sim.engine.drops import recorded_drops, require_solved, with_drop_records
from vlsi_sim.engine.entry import compiled_engine
from vlsi_sim.engine.kernels.operations import TRAIN
from vlsi_sim.engine.kernels.training import ALIVE
from vlsi_sim.engine.machine.blocks import OFF, Integers, Packed, Vector
from vlsi_sim.engine.models import Callbacks, with_models
from vlsi_sim.engine.outline import outline
from vlsi_sim.engine.programming import program
from vlsi_sim.engine.widths import dies_abreast
from vlsi_sim.fabrication import Cells, Hold, Wafer
from vlsi_sim.study import Study
from vlsi_sim.study.programming import program_of
from vlsi_sim.study.route import route_of
from vlsi_sim.support.blas import one_blas_thread

RAIL_TOLERANCE = 1e-9


class Measurements(NamedTuple):
    """Errors and accuracies by die and checkpoint, and NaN from where a die has diverged."""

    errors: Vector
    accuracies: Vector


class Lot:
    """Dies in memory, which train in as many instalments as wanted with the same result as in one.

    `study.learner.eta` must be given. `weights` are what the kernels go on from, so
    they may be changed between instalments. Setting `stop[0]` from another thread abandons
    the one that is running. The dies go through any `run.conditions` as they train.
    """

    wires_all: ClassVar[bool] = False

    def __init__(
        self,
        study: Study,
        dies: Sequence[int],
        stop: Integers | None = None,
        also_at: Iterable[Study] = (),
    ) -> None:
        """`also_at` are the corners that the dies may go to, or come from."""
        self._owns_stop, self._engine = stop is None, compiled_engine()
        self.stop = np.zeros(1, np.int64) if stop is None else stop
        self._route, self._moves_made = route_of(study), 0
        studies = list(self._route.corners.values()) if self._route else [study]
        self._legs: tuple[object, object] = None, None
        self._earlier: dict[Place, Held] = {}
        """All that the dies have held, even for an effect that is off at the present corner."""
        self._visited: tuple[Lot, list[Pair]] | None = None
        studies += (also_at := list(also_at))
        self._abreast = 1 if self.wires_all else min(dies_abreast(e, len(dies)) for e in studies)
        wafer = Wafer(self._route.at(0), dies, kept={}) if self._route else Wafer(study, dies)
        self._wire(wafer, bool(also_at))
        self.programming: dict[str, Integers] = {}
        """What programming the initial weights took and left, by die and layer."""
        if settings := program_of(self.wafer.study):
            self.programming = program(self._die, self._builder, self._cells, settings, self._run)

    def _wire(self, wafer: Wafer, has_moved: bool) -> None:
        """Build new dies. All that points into their memory is made here."""
        self.wafer, study, dies = wafer, wafer.study, wafer.dies
        vars(self).pop("_hold", None)
        self._found: dict[Place, Held] | None = None
        builder = self._builder = Builder(wafer, "", self.wires_all, self._abreast, has_moved)
        self._cells = [Cells(wafer, layer) for layer in range(study.chip.depth)]
        self._callbacks = Callbacks(builder, self.stop)
        die = with_models(assemble(builder, self._cells), builder, self._callbacks)
        self.weights: list[Vector] = [
            builder.by_die(layer.weights).reshape(len(dies), *cells.shape)
            for layer, cells in zip(die.layers, self._cells, strict=True)
        ]
        self._ages = {
            index: builder.by_die(layer.storage.ages).reshape(self.weights[index].shape)
            for index, layer in enumerate(die.layers)
            if self._cells[index].synapse.decays
        }
        self.teacher = [builder.by_die(each.weights) for each in die.drifting or ()]
        """Its weights, if they drift."""
        self._outputs = OFF if die.meter.outputs is OFF else builder.by_die(die.meter.outputs)
        self._die = replace(die, exchanges=builder.exchanges or OFF)
        self._packed = Packed(self._die, builder.groups)
        self._slow_states = self._builder.slow_states
        self._has_wires = any(layer.wires for layer in self._die.network.layers)
        self.diverged_at: Integers = self._one_for_each(self._die.diverged_at)

    def _memory(self) -> dict[Place, Held]:
        if self._found is None:
            self._found = state_of(self._blocks(), self._builder)
        return self._found

    def _blocks(self) -> dict[str, Any]:
        """The blocks through which the kernels reach the dies' memory."""
        return {"die": self._die}

    def move_to(self, study: Study) -> None:
        """Give the dies the numbers of another corner. They keep all that they hold."""
        (self._refill if self._is_wired_for(study) else self._rewire)(study)

    def _rewire(self, study: Study) -> None:
        before, self._earlier = copy(self), self._earlier | self._memory()
        self._wire(replace(self.wafer, study=study), has_moved=True)
        self._go_on_from(before, pairs_of(self._memory(), self._earlier))

    def _is_wired_for(self, study: Study) -> bool:
        """Wires are solved to a share of σ."""
        own = self.wafer.study
        if study.learner.sigma != own.learner.sigma and self._has_wires:
            return False
        return (outline(study), study.task, study.run) == (outline(own), own.task, own.run)

    def _refill(self, study: Study) -> None:
        if study.chip is not self.wafer.study.chip:
            vars(self).pop("_hold", None)
        before, self.wafer = self._cells, Wafer(study, self.wafer.dies, kept=self.wafer.kept)
        self._cells = [Cells(self.wafer, each.layer) for each in before]
        self._builder.ledger.refills.refill(self._cells, before, self._abreast)
        if any(new.design != old.design for new, old in zip(self._cells, before, strict=True)):
            self._set_weights(list(map(_held_by, self._cells, before, self.weights)))

    def take_over(self, other: "Lot") -> None:
        """Become a copy of the same dies at another corner, but measure with noise of its own."""
        if self._visited is None or self._visited[0] is not other:
            theirs = {k: v for k, v in other._memory().items() if k[1] != "meter"}
            self._visited = other, pairs_of(self._memory(), theirs)
        self._go_on_from(*self._visited)

    def _go_on_from(self, other: "Lot", pairs: list[Pair]) -> None:
        for new, old in pairs:
            new[:] = old
        self._set_weights(list(map(_held_by, self._cells, other._cells, other.weights)))
        self._callbacks.go_on_from(other._callbacks)

    def _moves_until(self, step: int) -> Iterator[int]:
        """The steps at which the conditions change. Each move is made once it has been reached."""
        while (route := self._route) and self._moves_made < bisect_right(route.moves, step):
            yield (move := route.moves[self._moves_made])
            if self.stop[0]:
                return
            self._moves_made += 1
            study, leg = route.at(move), route.leg_at(move)
            # If one stage has the wiring of the next, so have all between these corners.
            is_alike = (leg and self._legs == (leg, leg)) or self._is_wired_for(study)
            self._legs = self._legs[1] if is_alike else None, leg
            (self._refill if is_alike else self._rewire)(study)

    def _one_for_each(self, buffer: NDArray[Any]) -> NDArray[Any]:
        """A view of a buffer of one value for each die."""
        return buffer.reshape(-1)[: len(self.wafer.dies)]

    @property
    def steps(self) -> Integers:
        """How far each die has come. Of dies that run alone, these are the kernels' own counts."""
        reached, abreast = self._die.step[:, 0], self._builder.abreast
        if abreast == 1:
            return reached
        reached = reached.repeat(abreast)[: len(self.diverged_at)]
        return np.where(self.diverged_at == ALIVE, reached, self.diverged_at)

    def train_to(self, checkpoints: ArrayLike) -> Measurements:
        """Train up to each of these rising step counts in turn, and measure there."""
        steps = np.array(checkpoints, np.int64, ndmin=1)
        reached = int(self._die.step.max())
        if (listed := [reached, *steps.tolist()]) != sorted(listed):
            raise ValueError(f"checkpoints {steps} must rise from step {reached}, which is reached")
        parts = []
        for move in self._moves_until(listed[-1]):
            if before := int(np.searchsorted(steps, move)):
                parts.append(self._measured(steps[:before]))
            steps = steps[before:]
            self._advance(move)
        if not parts:
            return self._measured(steps)
        return Measurements(*np.concatenate([*parts, self._measured(steps)], axis=2))

    def _measured(self, steps: Integers) -> Measurements:
        dies = len(self.diverged_at)
        measured = np.full((2, self._builder.groups, self._builder.abreast * len(steps)), np.nan)
        self._train(steps, *measured)
        return Measurements(*measured.reshape(2, self._die.diverged_at.size, len(steps))[:, :dies])

    def advance(self, step: int) -> None:
        """Train up to this step count, and measure nothing."""
        for move in self._moves_until(step):
            self._advance(move)
        self._advance(step)

    def _advance(self, step: int) -> None:
        self._train(np.array([step], np.int64), *np.empty((2, self._builder.groups, 0)))

    def _train(self, steps: Integers, errors: Vector, accuracies: Vector) -> None:
        uses_blas = self._die.network.blas.dgemm or self._die.meter.network.blas.dgemm
        with one_blas_thread() if uses_blas else nullcontext():
            self._run(TRAIN, self._packed, steps, errors, accuracies)

    def _run(
        self,
        operation: int,
        packed: Packed,
        arguments: Integers,
        errors: Vector,
        accuracies: Vector,
    ) -> None:
        if not (self._callbacks or self._has_wires):
            self._engine(operation, packed.addresses, arguments, errors, accuracies, self.stop)
            return
        # Divergence is a status, so a die on its way there may overflow without a warning.
        with np.errstate(over="ignore", invalid="ignore"):
            self._engine(operation, packed.addresses, arguments, errors, accuracies, self.stop)
        if self._owns_stop:
            self.stop[0] = False
        self._callbacks.finish()
        require_solved(self.wafer, self._die)

    def train_and_hold(self, checkpoints: Integers) -> Measurements:
        """Train to each checkpoint, and measure the dies as they would be after `run.hold`."""
        if not self.wafer.study.run.hold or not len(checkpoints):
            return self.train_to(checkpoints)
        held = []
        for checkpoint in checkpoints:
            self.train_to(checkpoint)
            with self.held():
                held.append(self.train_to(checkpoint))
        return Measurements(*(np.hstack(columns) for columns in zip(*held, strict=True)))

    @contextmanager
    def held(self) -> Iterator[None]:
        """The dies as they would be after `run.hold`, and then as they were."""
        changing = [*self.weights, *(each.values for each in self._slow_states)]
        before = [each.copy() for each in changing]
        self.age()
        yield
        for each, kept in zip(changing, before, strict=True):
            each[:] = kept

    def age(self) -> None:
        """Let `run.hold` seconds pass without training, and stop each die at its worst phase."""
        states = self._hold.states(self.weights, self._ages, self._elapsed)
        self.move_slow_noise_on()
        if len(states) > 1:
            worst = np.argmax([self._badness(each) for each in states], axis=0)
            dies = np.arange(len(worst))
            states = [[np.array(layer)[worst, dies] for layer in zip(*states, strict=True)]]
        self._set_weights(states[0])

    def _badness(self, weights: list[Vector]) -> Vector:
        """Take on these weights, and rank them by what `[spec]` limits."""
        self._set_weights(weights)
        study, (errors, accuracies) = self.wafer.study, self.train_to(self._die.step.max())
        if study.spec.accuracy is None:
            return errors[:, 0]
        return np.where(errors > (study.error_limit or np.inf), np.inf, -accuracies)[:, 0]

    @property
    def is_refreshed(self) -> bool:
        return bool(self._clocks)

    @property
    def _clocks(self) -> list[Vector]:
        """The steps that have passed for each layer's refresh, by die."""
        storages = (layer.storage for layer in self._die.layers if layer.storage)
        return [each.refreshing.elapsed for each in storages if each.refreshing]

    @property
    def _elapsed(self) -> float:
        return max((float(each.max()) for each in self._clocks), default=0.0)

    def move_slow_noise_on(self, pause: int = 0) -> None:
        """Give slow noise a state that the weights have not learnt: one for each `pause`.

        A die is judged on one such state. A mean over several would hide those in which it fails.
        """
        for each in self._slow_states:
            each.draw(self.wafer, f"after pause {pause}")

    @property
    def has_slow_noise(self) -> bool:
        return bool(self._slow_states)

    @cached_property
    def _hold(self) -> Hold:
        return Hold(self.wafer)

    def _set_weights(self, layers: list[Vector]) -> None:
        for weights, new in zip(self.weights, layers, strict=True):
            weights[:] = new

    def watch_for_divergence(self, initial_errors: Vector) -> None:
        """From now on a die stops once its error exceeds 10⁶ × max(its initial error, 1)."""
        limits = self._one_for_each(self._die.error_limit)
        limits[:] = DIVERGENCE_FACTOR * np.maximum(initial_errors, 1)

    def drops(self) -> dict[int, Vector]:
        """The IR drop at each cell in one more measurement, as `recorded_drops` gives it."""
        if not self._has_wires:
            return {}
        die = with_drop_records(self._builder, self._die)
        die, dies = replace(die, diverged_at=die.diverged_at.copy()), len(self.steps)
        self._run(TRAIN, Packed(die, dies), np.zeros(1, np.int64), *np.empty((2, dies, 1)))
        return recorded_drops(die)

    def test_outputs(self) -> Vector:
        """The last measurement's outputs by die, pattern and output, if `run.record` asks."""
        study, outputs = (
            self.wafer.study,
            np.where((self.diverged_at < 0)[:, None], self._outputs, np.nan),
        )
        time = [study.task.length] if study.task.length else []
        return outputs.reshape(len(outputs), -1, *time, study.chip.shapes[-1].output_size)

    def tallies(self) -> dict[str, Integers]:
        """Per die, (events, losses) of each converter and rounding stage, and (weights, railed)."""
        counts = {name: np.sum(each, axis=0) for name, each in self._builder.tallies.items()}
        railed = [
            _at_rails(weights, cells)
            for weights, cells in zip(self.weights, self._cells, strict=True)
            if cells.synapse.range
        ]
        if railed:
            flags = np.concatenate(railed, axis=1)
            counts["rails"] = np.stack([np.ones_like(flags).sum(1), flags.sum(1)], axis=1)
        return counts


def _held_by(cells: Cells, before: Cells, weights: Vector) -> Vector:
    """Weights within the rails of a new corner, and at its faults."""
    if not all(map(np.array_equal, cells.rails, before.rails)):
        weights = np.clip(weights, *cells.rails)
    if cells.has_stuck:
        weights = np.where(np.isnan(cells.stuck_weights), weights, cells.stuck_weights)
    return weights


def _at_rails(weights: Vector, cells: Cells) -> NDArray[np.bool_]:
    """Which of the cells that are there lie at a rail, or have left it for only one step."""
    low, high = cells.rails
    leak = np.clip(cells.wafer.static("synapse.leak", cells.layer), 0, 1)
    drift = cells.wafer.static("synapse.drift", cells.layer)
    margin = RAIL_TOLERANCE * (high - low)
    railed = weights <= np.maximum(low, low * (1 - leak) + drift) + margin
    railed |= weights >= np.minimum(high, high * (1 - leak) + drift) - margin
    return np.asarray(railed[:, cells.wafer.study.chip.shapes[cells.layer].present])
