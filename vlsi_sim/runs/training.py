"""Trains all dies of a study, lot by lot, on several threads."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.engine.error_method import error_method
from vlsi_sim.engine.memory import driven_bytes, working_bytes
from vlsi_sim.engine.widths import suits_lanes, whole_lanes
from vlsi_sim.fabrication.levels import worst_nonlinearity
from vlsi_sim.runs.checkpoints import Steps, last_quarter, norm_indices
from vlsi_sim.runs.work import step_cost
from vlsi_sim.study import Study
from vlsi_sim.support.memory import require_memory
from vlsi_sim.support.resources import DEFAULT, TRAINING, Resources, run_on_threads
from vlsi_sim.support.statistics import Array

if TYPE_CHECKING:
    from vlsi_sim.engine.lot import Lot, Measurements

Integers = NDArray[np.int64]
Key = TypeVar("Key")

LOT_BYTES = 16e6
STEPPED_LOT_BYTES = 128e6
"""Larger, since a rule in Python spreads the cost of each call over the dies of a lot."""
KEPT_LOTS = 4
"""Of the same dies, since a search goes back and forth between corners or numbers of bits."""
STOP_SECONDS = 0.3
LOTS_PER_THREAD = 3
"""Several, so that a thread that finishes early finds more to do."""
LOT_WORK = 3e7
"""Less than this is not worth a lot of its own, which takes a fifth as long just to build."""
LANES_GAIN = 4
"""About how much less the work of dies takes where they lie side by side."""


@dataclass(frozen=True)
class Trained:
    """What became of each die. Curves are NaN from where a die has diverged."""

    checkpoints: Steps
    errors: Array
    accuracies: Array
    weights: list[Array]
    diverged_at: Integers
    tallies: dict[str, Integers] = field(default_factory=dict)
    calls: list[tuple[int, int, int, int]] = field(default_factory=list)
    """For a rule in Python: the steps, passes, writes and backward passes of each lot."""
    programming: dict[str, Integers] = field(default_factory=dict)
    """What programming the initial weights took and left, by die and layer."""
    drops: dict[int, Array] = field(default_factory=dict)
    """Of each layer with wires: the share of the voltage lost, by die, array, neuron and input."""
    nonlinearity: dict[str, Array] = field(default_factory=dict)
    """Of each block with uneven levels: every die's worst INL and DNL."""
    norm_steps: Steps = field(default_factory=lambda: np.empty(0, np.int64))
    norms: Array = field(default_factory=lambda: np.empty((0, 0)))
    """The root of the sum of all squared weights, by die and by each of `norm_steps`."""
    outputs: Array | None = None
    """At the last checkpoint, by die, test pattern and output, if `run.record` asks."""
    angles: Array | None = None
    """Between the update and the gradient, in degrees, by die and checkpoint, if asked for."""
    frozen: list[Array] = field(default_factory=list)
    """The errors and the accuracies of the final weights, each by die and measurement."""
    moved: list[list[Array]] = field(default_factory=list)
    """The errors and accuracies at each corner to which the final weights were taken."""
    unlearnt: Array | None = None
    """With a plant: what each die's first weights would cost in the run's last quarter."""
    world_moves: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(0, bool))
    """`World.moves`, by die."""

    @property
    def survived(self) -> np.ndarray:
        return np.asarray(self.diverged_at < 0)


def _recorded_outputs(study: Study) -> tuple[int, ...] | None:
    """The shape of the outputs that are kept of one die, if any are."""
    test = study.source.test if "outputs" in study.run.record else None
    return None if test is None else (*test.x.shape[:-1], test.y.shape[-1])


def require_room(study: Study, checkpoints: int, threads: int) -> None:
    """Refuse at once a study whose results and working memory would pass the limit."""
    _require_room(study, checkpoints, _share_out(study, _lots_worth(study, checkpoints), threads))


class _Shares(NamedTuple):
    """How the dies are shared out."""

    size: int
    """The dies in a lot."""
    threads: int
    die_bytes: float


def _require_room(study: Study, checkpoints: int, shares: _Shares) -> None:
    dies, weights = study.run.dies, study.chip.shapes.cells
    has_wires = any(study.chip.layer(index).array.has_wires for index in range(study.chip.depth))
    results = 8 * dies * (weights * (1 + 6 * has_wires) + 4 * checkpoints)
    results += 3 * 8 * dies * math.prod(_recorded_outputs(study) or [0])
    working = min(shares.threads, dies) * max(shares.size * shares.die_bytes, LOT_BYTES)
    purpose = f"Simulating {dies:,} dies of {weights:,} weights"
    source = study.source
    working += 2 * source.nbytes  # Both as they were read and as they are split and scaled.
    if source.training is not None:
        purpose += f" on {len(source.training.x):,} patterns"
    require_memory(results + working, purpose)


def _share_out(study: Study, worth: int, threads: int) -> _Shares:
    """Users' code gets one thread, since it holds the GIL and need not be safe on more.

    Its lots then do not depend on the threads either.
    """
    dies, corners = study.run.dies, [study, *study.others.values()]
    copies = 2 if study.others else 1  # Two wirings are there at once while the dies move.
    if not study.is_compiled:
        each = copies * max(map(driven_bytes, corners))
        return _Shares(max(int(min(dies, STEPPED_LOT_BYTES / each)), 1), 1, each)
    threads, lots = 1 if study.users_code else threads, 1
    each = copies * max(map(working_bytes, corners))
    if threads > 1:
        lots = threads * min(math.ceil(worth / threads), LOTS_PER_THREAD)
    size = max(int(min(math.ceil(dies / lots), LOT_BYTES / each)), 1)
    return _Shares(min(whole_lanes(study, size), dies) if size < dies else dies, threads, each)


def _lots_worth(study: Study, checkpoints: int) -> int:
    """How many lots the work of training and measuring can fill."""
    measuring = checkpoints * max(error_method(study)[1], 1) / study.learner.batch
    work = study.run.dies * ((study.run.steps or 0) + measuring) * step_cost(study)
    work /= LANES_GAIN if suits_lanes(study) else 1
    return max(math.ceil(work / LOT_WORK), 1)


def train(
    study: Study,
    checkpoints: Steps,
    resources: Resources = DEFAULT,
    numbers: Sequence[int] | None = None,
    frozen: int = 0,
    then_at: Sequence[tuple[Study, int]] = (),
) -> Trained:
    """Train `run.dies` dies, measuring at each checkpoint. The first checkpoint must be 0.

    They count up from 0, unless their `numbers` are given. The final weights are measured
    `frozen` times, and `then_at` other corners, each with its own number of times.
    """
    from vlsi_sim.engine.entry import compiled_engine
    from vlsi_sim.runs.stepping import with_counted_calls

    assert study.learner.eta or not checkpoints[-1], "the engine trains resolved studies"
    dies, threads = study.run.dies, resources.most_threads
    measurements = len(checkpoints) + max(frozen - 1, 0)
    worth = _lots_worth(study, measurements)
    if resources.threads is None:
        threads = min(threads, worth)
    size, threads, die_bytes = shares = _share_out(study, worth, threads)
    _require_room(study, measurements, shares)
    compiled_engine(resources.progress)
    numbers = range(dies) if numbers is None else numbers
    # Keeping all the lots that a search ever tries would have no limit.
    is_kept = numbers == range(dies) and study.is_compiled and dies * die_bytes <= LOT_BYTES
    is_kept &= not (study.run.conditions or study.learns_elsewhere)
    is_kept &= all(suits_lanes(each) >= suits_lanes(study) for each, _ in then_at)
    kept = resources.kept if is_kept else None
    run = _Training(with_counted_calls(study), checkpoints, numbers, frozen, then_at, kept)
    lots = [range(first, min(first + size, dies)) for first in range(0, dies, size)]

    def report(done: int) -> None:
        resources.progress(TRAINING, 1.0 if done == len(lots) else min(run.fraction_done(), 0.999))

    calls = [partial(run.train_lot, lot) for lot in lots]
    if len(lots) == worth == 1 and not study.users_code:
        calls[0]()  # Over in a moment, and a search would start a thread for each of its runs.
        report(1)
        return run.trained
    # A thread stops after its present step, which Ctrl-C must not have to wait for.
    run_on_threads(calls, threads, report, partial(run.stop.fill, 1), STOP_SECONDS)
    return run.trained


def training_of(study: Study) -> Study:
    """The run at a study's `origin` that gives its frozen weights. Any hold comes later."""
    from vlsi_sim.runs.stepping import with_counted_calls

    origin = with_counted_calls(study.visit(*study.others))
    steps = study.run.steps if origin.run.steps is None else origin.run.steps
    own = {"steps": steps, "dies": study.run.dies, "hold": 0.0, "record": ()}
    return origin.model_copy(update={"run": origin.run.model_copy(update=own)})


def _judged_apart(
    train_to: "Callable[[Steps], Measurements]", learning: "Lot", judged: "Lot", checkpoints: Steps
) -> "Measurements":
    """Train at one corner, and measure the weights as if they were frozen and taken to another."""
    measured = []
    for checkpoint in checkpoints[:, None]:
        train_to(checkpoint)
        judged.take_over(learning)
        measured.append(judged.train_and_hold(checkpoint))
    return type(measured[0])(*np.concatenate(measured, axis=2))


class _Training:
    """What the threads share. Each writes only to the rows of its own dies."""

    def __init__(
        self,
        study: Study,
        checkpoints: Steps,
        numbers: Sequence[int],
        frozen: int,
        then_at: Sequence[tuple[Study, int]],
        kept: dict[range, Any] | None,
    ) -> None:
        dies = study.run.dies
        self.study, self.numbers, self._kept = study, numbers, kept
        ends = norm_indices(checkpoints)
        self._instalments = np.split(checkpoints, ends[:-1] + 1)
        self.stop, outputs = np.zeros(1, np.int64), _recorded_outputs(study)
        self.trained = Trained(
            checkpoints,
            errors=np.empty((dies, len(checkpoints))),
            accuracies=np.empty((dies, len(checkpoints))),
            weights=[np.empty((dies, *shape.matrix)) for shape in study.chip.shapes],
            diverged_at=np.empty(dies, np.int64),
            norm_steps=checkpoints[ends],
            norms=np.empty((dies, len(ends))),
            outputs=None if outputs is None else np.empty((dies, *outputs)),
            angles=np.empty((dies, len(checkpoints))) if "angle" in study.run.record else None,
            frozen=list(np.empty((2, dies, frozen))) if frozen else [],
            unlearnt=np.full(dies, np.nan) if study.task.plant else None,
            world_moves=np.zeros(dies, bool),
            moved=[list(np.empty((2, dies, count))) for _, count in then_at],
        )
        self._then_at = [each for each, _ in then_at]
        self._running: dict[int, Lot] = {}
        self._finished: list[int] = []

    def _new_lot(self, study: Study, dies: range, is_judged_only: bool = False) -> "Lot":
        from vlsi_sim.engine.lot import Lot
        from vlsi_sim.runs.stepping import SteppedLot

        corners = [*self._then_at, *self.study.learning_at * is_judged_only]
        corners += [self.study] * self.study.learns_elsewhere
        is_compiled = all(each.is_compiled for each in (study, *corners))
        numbers = self.numbers[dies.start : dies.stop]
        return (Lot if is_compiled else SteppedLot)(study, numbers, self.stop, corners)

    def _lot_of(self, dies: range) -> "Lot":
        from vlsi_sim.engine.rerun import taken_from

        if self.study.learns_elsewhere:
            return self._new_lot(training_of(self.study), dies)
        if self._kept is None:
            return self._new_lot(self.study, dies)
        return taken_from(
            self._kept.setdefault(dies, deque(maxlen=KEPT_LOTS)), self.study, dies, self.stop
        )

    def train_lot(self, dies: range) -> None:
        from vlsi_sim.runs.angles import AngleProbe
        from vlsi_sim.runs.stepping import SteppedLot

        trained, rows = self.trained, slice(dies.start, dies.stop)
        lot = learning = self._running[dies.start] = self._lot_of(dies)
        probe = None if trained.angles is None else AngleProbe(lot)
        world, parts = lot.world if isinstance(lot, SteppedLot) else None, []
        if world:
            world.compared_at = set(trained.checkpoints[last_quarter(trained.checkpoints)]) - {0}
        measure = probe.accompany if probe else lot.train_and_hold
        if self.study.learns_elsewhere:
            lot = self._new_lot(self.study, dies, is_judged_only=True)
            measure = partial(_judged_apart, measure, learning, lot)
        for index, checkpoints in enumerate(self._instalments):
            parts.append(measure(checkpoints))
            if not index:
                learning.watch_for_divergence(parts[0].errors[:, 0])
            squares = sum(np.einsum("dij,dij->d", each, each) for each in lot.weights)
            trained.norms[rows, index] = np.where(lot.diverged_at < 0, np.sqrt(squares), np.nan)
        for study, (errors, accuracies) in zip(self._then_at, trained.moved, strict=True):
            there = self._new_lot(study, dies, is_judged_only=True)
            there.take_over(lot)
            if study.run.hold:
                there.age()
            errors[rows], accuracies[rows] = self._frozen(there, None, errors.shape[1])
        if self.study.run.hold:
            lot.age()
        trained.errors[rows] = np.hstack([each.errors for each in parts])
        trained.accuracies[rows] = np.hstack([each.accuracies for each in parts])
        if trained.outputs is not None:
            trained.outputs[rows] = lot.test_outputs()
        if trained.frozen:
            errors, accuracies = trained.frozen
            errors[rows], accuracies[rows] = self._frozen(lot, np.array(parts[-1]), errors.shape[1])
        trained.diverged_at[rows] = lot.diverged_at
        for kept, weights in zip(trained.weights, lot.weights, strict=True):
            kept[rows] = weights
        if probe and trained.angles is not None:
            trained.angles[rows] = np.transpose(probe.angles)
        self._keep(trained.tallies, lot.tallies(), rows)
        self._keep(trained.programming, learning.programming, rows)
        self._keep(trained.drops, lot.drops(), rows)
        self._keep(trained.nonlinearity, worst_nonlinearity(lot.wafer), rows)
        if isinstance(learning, SteppedLot):
            calls = learning.passes, learning.writes, learning.backward_passes
            trained.calls.append((int(learning.steps.max()), *calls))
        if world and isinstance(lot, SteppedLot) and lot.world:
            trained.world_moves[rows] = world.moves or lot.world.moves
        if world and world.unlearnt and trained.unlearnt is not None:
            trained.unlearnt[rows] = np.mean(world.unlearnt, axis=0)
        if self._kept is not None:
            self._kept[dies].append(lot)
        del self._running[dies.start]
        self._finished.append(len(dies))

    def _frozen(self, lot: "Lot", latest: Array | None, count: int) -> Array:
        """Measurements of the final weights. The latest is the first, if it still holds."""
        end, none = self.trained.checkpoints[-1], np.empty((2, len(lot.steps), 0))
        known = none if latest is None else latest[:, :, -1:]
        if end and lot.is_refreshed and not lot.wafer.study.run.hold:
            with lot.held():  # The refresh goes on, wherever in its cycle the run has ended.
                return np.array(lot.train_to(np.full(count, end)))
        if end and lot.has_slow_noise and not lot.wafer.study.run.hold:
            lot.move_slow_noise_on()
            known = none
        if missing := count - known.shape[2]:
            return np.concatenate([known, lot.train_to(np.full(missing, end))], axis=2)
        return known

    def _keep(
        self, kept: dict[Key, NDArray[Any]], found: dict[Key, NDArray[Any]], rows: slice
    ) -> None:
        for key, values in found.items():
            room = np.empty((self.study.run.dies, *values.shape[1:]), values.dtype)
            kept.setdefault(key, room)[rows] = values

    def fraction_done(self) -> float:
        steps = max(int(self.trained.checkpoints[-1]), 1)
        under_way = sum(int(lot.steps.sum()) for lot in list(self._running.values())) / steps
        return (sum(self._finished) + under_way) / self.study.run.dies
