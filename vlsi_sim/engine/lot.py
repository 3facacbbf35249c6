"""A lot: some dies of a study, which one thread trains and measures through their conditions."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vlsi_sim.engine.assembly.builder import Builder
from vlsi_sim.engine.carrying import Held, Place, pairs_of
from vlsi_sim.engine.divergence import DIVERGENCE_FACTOR
from vlsi_sim.engine.drops import recorded_drops, require_solved, with_drop_records
from vlsi_sim.engine.entry import compiled_engine
from vlsi_sim.engine.kernels.operations import TRAIN
from vlsi_sim.engine.kernels.training import ALIVE
from vlsi_sim.engine.machine.blocks import Integers, Packed, Vector
from vlsi_sim.engine.programming import program
from vlsi_sim.engine.widths import dies_abreast
from vlsi_sim.engine.wiring import Wiring
from vlsi_sim.fabrication import Wafer
from vlsi_sim.study import Study
from vlsi_sim.study.programming import program_of
from vlsi_sim.study.route import route_of
from vlsi_sim.support.blas import one_blas_thread


class Measurements(NamedTuple):
    """Errors and accuracies by die and checkpoint, and NaN from where a die has diverged."""

    errors: Vector
    accuracies: Vector


def joined(parts: Sequence[Measurements]) -> Measurements:
    """Measurements of the same dies, one after another."""
    return parts[0] if len(parts) == 1 else Measurements(*np.concatenate(parts, axis=2))


class Lot:
    """Dies in memory, which train in as many instalments as wanted with the same result as in one.

    `study.learner.eta` must be given. `weights` are what the kernels go on from, so
    they may be changed between instalments. Setting `stop[0]` from another thread abandons
    the one that is running. The dies go through any `run.conditions` as they train.
    `also_at` are further corners that they may go to, or come from.
    """

    wires_all: ClassVar[bool] = False

    def __init__(
        self,
        study: Study,
        dies: Sequence[int],
        stop: Integers | None = None,
        also_at: Sequence[Study] = (),
    ) -> None:
        self._owns_stop, self._engine = stop is None, compiled_engine()
        self.stop = np.zeros(1, np.int64) if stop is None else stop
        self._route, self._moves_made = route_of(study), 0
        self._legs: tuple[object, object] = None, None
        self._earlier: dict[Place, Held] = {}
        """All that the dies have held, even for an effect that is off at the present corner."""
        studies = [*(self._route.corners.values() if self._route else [study]), *also_at]
        self._abreast = 1 if self.wires_all else min(dies_abreast(e, len(dies)) for e in studies)
        wafer = Wafer(self._route.at(0), dies, kept={}) if self._route else Wafer(study, dies)
        self._wire(wafer, bool(also_at))
        settings = program_of(wafer.study)
        self.programming = program(self.wiring, settings, self._run) if settings else {}
        """What programming the initial weights took and left, by die and layer."""

    def _wire(self, wafer: Wafer, has_moved: bool) -> None:
        builder = Builder(wafer, "", self.wires_all, self._abreast, has_moved)
        self.wiring = wiring = Wiring(builder, self.stop)
        self._die, self.weights, self.diverged_at = wiring.die, wiring.weights, wiring.diverged_at

    @property
    def wafer(self) -> Wafer:
        return self.wiring.wafer

    @property
    def study(self) -> Study:
        """The study at the corner where the dies are."""
        return self.wiring.wafer.study

    @property
    def steps(self) -> Integers:
        """How far each die has come. Of dies that run alone, these are the kernels' own counts."""
        reached = self._die.step[:, 0]
        if self._abreast == 1:
            return reached
        reached = reached.repeat(self._abreast)[: len(self.diverged_at)]
        return np.where(self.diverged_at == ALIVE, reached, self.diverged_at)

    def move_to(self, study: Study) -> None:
        """Give the dies the numbers of another corner. They keep all that they hold."""
        (self.wiring.refill if self.wiring.suits(study) else self._rewire)(study)

    def _rewire(self, study: Study) -> None:
        before, self._earlier = self.wiring, self._earlier | self.wiring.memory
        self._wire(replace(self.wafer, study=study), has_moved=True)
        self.wiring.go_on_from(before, pairs_of(self.wiring.memory, self._earlier))

    def take_over(self, other: "Lot") -> None:
        """Become a copy of the same dies at another corner, but measure with noise of its own."""
        self.wiring.take_over(other.wiring)

    def _moves_until(self, step: int) -> Iterator[int]:
        """The steps at which the conditions change. Each move is made once it has been reached."""
        while (route := self._route) and self._moves_made < bisect_right(route.moves, step):
            yield (move := route.moves[self._moves_made])
            if self.stop[0]:
                return
            self._moves_made += 1
            study, leg = route.at(move), route.leg_at(move)
            # If one stage has the wiring of the next, so have all between these corners.
            is_alike = (leg and self._legs == (leg, leg)) or self.wiring.suits(study)
            self._legs = self._legs[1] if is_alike else None, leg
            (self.wiring.refill if is_alike else self._rewire)(study)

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
        return joined([*parts, self._measured(steps)])

    def _measured(self, steps: Integers) -> Measurements:
        groups, dies = len(self._die.step), len(self.diverged_at)
        measured = np.full((2, groups, self._abreast * len(steps)), np.nan)
        self._train(steps, measured[0], measured[1])
        measured = measured.reshape(2, groups * self._abreast, len(steps))
        return Measurements(measured[0, :dies], measured[1, :dies])

    def advance(self, step: int) -> None:
        """Train up to this step count, and measure nothing."""
        for move in self._moves_until(step):
            self._advance(move)
        self._advance(step)

    def _advance(self, step: int) -> None:
        self._train(np.array([step], np.int64), *np.empty((2, len(self._die.step), 0)))

    def _train(self, steps: Integers, errors: Vector, accuracies: Vector) -> None:
        uses_blas = self._die.network.blas.dgemm or self._die.meter.network.blas.dgemm
        with one_blas_thread() if uses_blas else nullcontext():
            self._run(TRAIN, self.wiring.packed, steps, errors, accuracies)

    def _run(
        self,
        operation: int,
        packed: Packed,
        arguments: Integers,
        errors: Vector,
        accuracies: Vector,
    ) -> None:
        if not (self.wiring.callbacks or self.wiring.has_wires):
            self._engine(operation, packed.addresses, arguments, errors, accuracies, self.stop)
            return
        # Divergence is a status, so a die on its way there may overflow without a warning.
        with np.errstate(over="ignore", invalid="ignore"):
            self._engine(operation, packed.addresses, arguments, errors, accuracies, self.stop)
        if self._owns_stop:
            self.stop[0] = False
        self.wiring.callbacks.finish()
        require_solved(self.wafer, self._die)

    def watch_for_divergence(self, initial_errors: Vector) -> None:
        """From now on a die stops once its error exceeds 10⁶ × max(its initial error, 1)."""
        self.wiring.error_limits[:] = DIVERGENCE_FACTOR * np.maximum(initial_errors, 1)

    def train_and_hold(self, checkpoints: Integers) -> Measurements:
        """Train to each checkpoint, and measure the dies as they would be after `run.hold`."""
        if not self.study.run.hold or not len(checkpoints):
            return self.train_to(checkpoints)
        parts = []
        for checkpoint in checkpoints:
            self.train_to(checkpoint)
            with self._held():
                parts.append(self.train_to(checkpoint))
        return joined(parts)

    def measure_frozen(self, end: int, count: int, latest: Measurements | None) -> Measurements:
        """Measure the final weights so often. The latest counts as the first, if it still holds."""
        if end and not self.study.run.hold:
            if self.wiring.clocks:
                with self._held():  # The refresh goes on, wherever in its cycle the run has ended.
                    return self.train_to(np.full(count, end))
            if self.wiring.builder.slow_states:
                self.wiring.move_slow_noise_on()
                latest = None
        parts = [] if latest is None else [Measurements(*(each[:, -1:] for each in latest))]
        if missing := count - len(parts):
            parts.append(self.train_to(np.full(missing, end)))
        return joined(parts)

    @contextmanager
    def _held(self) -> Iterator[None]:
        """The dies as they would be after `run.hold`, and then as they were."""
        changing = [*self.weights, *(each.values for each in self.wiring.builder.slow_states)]
        before = [each.copy() for each in changing]
        self.age()
        yield
        for each, kept in zip(changing, before, strict=True):
            each[:] = kept

    def age(self) -> None:
        """Let `run.hold` seconds pass without training, and stop each die at its worst phase."""
        wiring = self.wiring
        states = wiring.hold.states(self.weights, wiring.ages, wiring.elapsed)
        wiring.move_slow_noise_on()
        if len(states) > 1:
            worst = np.argmax([self._badness(each) for each in states], axis=0)
            dies = np.arange(len(worst))
            states = [[np.array(layer)[worst, dies] for layer in zip(*states, strict=True)]]
        wiring.set_weights(states[0])

    def _badness(self, weights: list[Vector]) -> Vector:
        """Take on these weights, and rank them by what `[spec]` limits."""
        self.wiring.set_weights(weights)
        study, (errors, accuracies) = self.study, self.train_to(self._die.step.max())
        if study.spec.accuracy is None:
            return errors[:, 0]
        return np.where(errors > (study.error_limit or np.inf), np.inf, -accuracies)[:, 0]

    def drops(self) -> dict[int, Vector]:
        """The IR drop at each cell in one more measurement, as `recorded_drops` gives it."""
        if not self.wiring.has_wires:
            return {}
        die = with_drop_records(self.wiring.builder, self._die)
        die, dies = replace(die, diverged_at=die.diverged_at.copy()), len(self.steps)
        self._run(TRAIN, Packed(die, dies), np.zeros(1, np.int64), *np.empty((2, dies, 1)))
        return recorded_drops(die)

    def test_outputs(self) -> Vector:
        """The last measurement's outputs by die, pattern and output, if `run.record` asks."""
        outputs = np.where((self.diverged_at == ALIVE)[:, None], self.wiring.outputs, np.nan)
        time = [self.study.task.length] if self.study.task.length else []
        return outputs.reshape(len(outputs), -1, *time, self.study.chip.shapes[-1].output_size)

    def tallies(self) -> dict[str, Integers]:
        """Per die, (events, losses) of each converter and rounding stage, and (weights, railed)."""
        counts = {name: np.sum(each, axis=0) for name, each in self.wiring.builder.tallies.items()}
        layers = zip(self.wiring.cells, self.weights, strict=True)
        if railed := [cells.at_rails(weights) for cells, weights in layers if cells.synapse.range]:
            flags = np.concatenate(railed, axis=1)
            counts["rails"] = np.stack([np.ones_like(flags).sum(1), flags.sum(1)], axis=1)
        return counts
