"""Trains all dies of a study, lot by lot, on several threads."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.engine.widths import lanes_gain
from vlsi_sim.runs.checkpoints import Steps, norm_indices
from vlsi_sim.runs.shares import share_out
from vlsi_sim.study import Study
from vlsi_sim.support.resources import DEFAULT, TRAINING, Resources, run_on_threads
from vlsi_sim.support.statistics import Array

if TYPE_CHECKING:
    from vlsi_sim.engine.lot import Lot
    from vlsi_sim.runs.lots import LotRun

Integers = NDArray[np.int64]

KEPT_LOTS = 4
"""Of the same dies, since a search goes back and forth between corners or numbers of bits."""
STOP_SECONDS = 0.3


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
    from vlsi_sim.runs.lots import LotRun
    from vlsi_sim.runs.stepping import with_counted_calls

    assert study.learner.eta or not checkpoints[-1], "the engine trains resolved studies"
    measurements, dies = len(checkpoints) + max(frozen - 1, 0), range(study.run.dies)
    shares = share_out(study, measurements, resources.most_threads, resources.threads is None)
    compiled_engine(resources.progress)
    numbers = dies if numbers is None else numbers
    # Keeping all the lots that a search ever tries would have no limit.
    is_kept = numbers == dies and study.is_compiled and shares.is_small
    is_kept &= not (study.run.conditions or study.learns_elsewhere)
    # A kept lot is as wide as its own corner allows, and must fit any that its weights go to.
    is_kept &= all(lanes_gain(each) >= lanes_gain(study) for each, _ in then_at)
    ends, stop = norm_indices(checkpoints).tolist(), np.zeros(1, np.int64)
    run = LotRun(with_counted_calls(study), checkpoints, ends, frozen, then_at, stop)
    training = _Training(run, numbers, resources.kept if is_kept else None)

    def report(done: int) -> None:
        is_over = done == len(shares.lots)
        resources.progress(TRAINING, 1.0 if is_over else min(training.fraction_done(), 0.999))

    calls = [partial(training.train_lot, lot) for lot in shares.lots]
    if shares.is_brief and not study.users_code:
        calls[0]()  # A search would otherwise start a thread for each of its runs.
        report(1)
    else:
        # A thread stops after its present step, which Ctrl-C must not have to wait for.
        run_on_threads(calls, shares.threads, report, partial(stop.fill, 1), STOP_SECONDS)
    return Trained(
        checkpoints, norm_steps=checkpoints[ends], calls=training.calls, **training.found
    )


def training_of(study: Study) -> Study:
    """The run at a study's `origin` that gives its frozen weights. Any hold comes later."""
    from vlsi_sim.runs.stepping import with_counted_calls

    origin = with_counted_calls(study.visit(*study.others))
    steps = study.run.steps if origin.run.steps is None else origin.run.steps
    own = {"steps": steps, "dies": study.run.dies, "hold": 0.0, "record": ()}
    return origin.model_copy(update={"run": origin.run.model_copy(update=own)})


class _Training:
    """What the threads of one run share: its lots under way, and what the others have found."""

    def __init__(
        self, run: "LotRun", numbers: Sequence[int], kept: dict[range, Any] | None
    ) -> None:
        self._run, self._numbers, self._kept = run, numbers, kept
        self._learning = training_of(run.study) if run.study.learns_elsewhere else run.study
        self.found: dict[str, Any] = {}
        self.calls: list[tuple[int, int, int, int]] = []
        self._running: dict[range, Lot] = {}
        self._finished, self._lock = 0, Lock()

    def train_lot(self, dies: range) -> None:
        from vlsi_sim.engine.rerun import taken_from
        from vlsi_sim.runs.stepping import SteppedLot

        run, rows = self._run, slice(dies.start, dies.stop)
        kept = None if self._kept is None else self._kept.setdefault(dies, deque(maxlen=KEPT_LOTS))
        if kept is None:
            lot = run.new_lot(self._learning, self._numbers[rows])
        else:
            lot = taken_from(kept, run.study, dies, run.stop)
        self._running[dies] = lot
        found = run.carry_out(lot)
        with self._lock:
            self.found = _filled(self.found, found, rows, run.study.run.dies)
            self._finished += len(dies)
            del self._running[dies]
        if isinstance(lot, SteppedLot):
            self.calls.append((int(lot.steps.max()), lot.passes, lot.writes, lot.backward_passes))
        if kept is not None:
            kept.append(lot)

    def fraction_done(self) -> float:
        steps = max(int(self._run.checkpoints[-1]), 1)
        under_way = sum(int(lot.steps.sum()) for lot in list(self._running.values())) / steps
        return (self._finished + under_way) / self._run.study.run.dies


def _filled(whole: Any, part: Any, rows: slice, dies: int) -> Any:
    """Arrays for all dies, in dicts and lists as a lot's are, with that lot's rows filled in."""
    if isinstance(part, dict):
        return {key: _filled((whole or {}).get(key), own, rows, dies) for key, own in part.items()}
    if isinstance(part, list):
        return [_filled(whole[k] if whole else None, own, rows, dies) for k, own in enumerate(part)]
    if whole is None:
        whole = np.empty((dies, *part.shape[1:]), part.dtype)
    whole[rows] = part
    return whole
