"""Takes a rule's own step on one die, and notes all that passes between the rule and the chip."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vlsi_sim.fabrication.levels import Dacs
from vlsi_sim.runs.dies import Dies
from vlsi_sim.runs.stepping import SteppedLot
from vlsi_sim.study import Study
from vlsi_sim.support.statistics import Array


class Signal(NamedTuple):
    """The key of one recorded signal."""

    name: str
    layer: int | None = None
    """None for a signal of the whole chip."""


class _ProbedLot(SteppedLot):
    def take_step(self, dies: Dies) -> None:
        """Take the rule's own step, also where a kernel would stand in for it."""
        self._is_training = True
        with np.errstate(over="ignore", invalid="ignore"):  # A die may be diverging.
            self._step(dies)
        self._is_training = False

    @property
    def driven(self) -> Array:
        """The inputs behind the driver, in the latest pass."""
        return self.inputs[0][..., : self.study.chip.shapes[0].driven]


class Recorder(Dies):
    """One die that records each signal as it is trained."""

    def __init__(self, study: Study, die: int) -> None:
        self._probed = _ProbedLot(study, [die])
        super().__init__(self._probed)
        self._notes: dict[Signal, dict[int, list[Array]]] = defaultdict(lambda: defaultdict(list))

    @property
    def driver_dacs(self) -> Dacs:
        return Dacs(self._lot.wafer, "driver")

    def take_step(self) -> None:
        self._probed.take_step(self)
        self._note_layers("w", self.weights)
        self._lot.steps[:] += 1
        self._probed.keep_to_conditions()

    def signals(self) -> dict[Signal, Array]:
        """The recorded signals by step, use within the step, and own axes. NaN where not used."""
        signals = {}
        for signal, by_step in self._notes.items():
            most = max(by_step.values(), key=len)
            signals[signal] = np.full((self.steps, len(most), *most[0].shape), np.nan)
            for step, values in by_step.items():
                signals[signal][step, : len(values)] = values
        return signals

    def next_pattern(self) -> tuple[Array, Array]:
        x, target = super().next_pattern()
        self._note("x", x)
        if self.study.task.plant is None:
            self._note("target", target)
        return x, target

    def forward(
        self,
        x: ArrayLike,
        *,
        at_neurons: Sequence[ArrayLike] | None = None,
        at_weights: Sequence[ArrayLike] | None = None,
        baseline: bool = False,
    ) -> Array:
        y = super().forward(x, at_neurons=at_neurons, at_weights=at_weights, baseline=baseline)
        is_perturbed = at_neurons is not None or at_weights is not None
        kind = "_baseline" if baseline else "_perturbed" if is_perturbed else ""
        if self.study.chip.driver.bits:
            self._note(f"u{kind}", self._probed.driven)
        self._note(f"y{kind}", y)
        self._note(f"error{kind}", self.loss)
        has_own_stimulus = baseline and self.study.chip.stimulus.baseline_error is not None
        if has_own_stimulus and self.study.task.plant is None:
            self._note("target_baseline", self.target)
        return y

    def draw_perturbation(self) -> list[Array]:
        return self._note_layers("zeta", super().draw_perturbation())

    def input_copies(self) -> list[Array]:
        return self._note_layers("x_copy", super().input_copies())

    def perturbation_copies(self, zeta: Sequence[ArrayLike]) -> list[Array]:
        return self._note_layers("zeta_copy", super().perturbation_copies(zeta))

    def read_out(self, difference: ArrayLike) -> Array:
        reading = super().read_out(difference)
        self._note("difference", np.broadcast_to(difference, reading.shape))
        self._note("reading", reading)
        return reading

    def write(self, changes: Sequence[ArrayLike]) -> None:
        active = self.active  # A write draws the next site.
        super().write(changes)
        self._note_write(active, changes)

    def write_outer(self, rows: Sequence[ArrayLike], columns: Sequence[ArrayLike]) -> None:
        active = self.active
        super().write_outer(rows, columns)
        pairs = self._checked.factors(rows, columns)
        self._note_write(active, [row.transpose(0, 2, 1) @ column for row, column in pairs])

    def _note_write(self, active: Sequence[Any], changes: Sequence[ArrayLike]) -> None:
        if self.study.learner.is_serial:
            self._note_layers("active", [each.astype(float) for each in active])
        pairs = zip(active, changes, strict=True)
        self._note_layers("delta_w", [np.where(cells, change, 0.0) for cells, change in pairs])

    def _note(self, name: str, values: Array, layer: int | None = None) -> None:
        self._notes[Signal(name, layer)][self.steps].append(np.array(values[0], float))

    def _note_layers(self, name: str, layers: list[Array]) -> list[Array]:
        for layer, values in enumerate(layers):
            self._note(name, values, layer)
        return layers
