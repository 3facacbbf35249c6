"""Trains one die twice on the same random numbers: in ngspice, and as the model of its cells."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import PrivateAttr

from vlsi_sim.devices import ArrayModel
from vlsi_sim.devices.surface import Surface
from vlsi_sim.errors import InputError
from vlsi_sim.fitting.surface import series
from vlsi_sim.fitting.surface.fit import surface_of
from vlsi_sim.runs.checkpoints import Steps
from vlsi_sim.spice.bench import Bench
from vlsi_sim.spice.circuit import Circuit, circuit, ngspice_seed
from vlsi_sim.study import Study
from vlsi_sim.support.statistics import Array

_TOLERANCE = 1e-6
"""Of the components that a die's own surface leaves out."""


class Wiring(NamedTuple):
    """Where one layer's cells and input lines lie in a die's circuit."""

    layer: int
    shape: tuple[int, int]
    first_cell: int
    first_line: int

    @property
    def cells(self) -> slice:
        return slice(self.first_cell, self.first_cell + self.shape[0] * self.shape[1])

    @property
    def lines(self) -> list[int]:
        """The input line of each cell."""
        return list(range(self.first_line, self.first_line + self.shape[1])) * self.shape[0]


class NetlistArray(ArrayModel):
    """One layer of one die in ngspice. Like a surface, it clips both arguments to ±1."""

    _connection: tuple[Circuit, Wiring, float] = PrivateAttr()

    @classmethod
    def on(cls, circuit: Circuit, wiring: Wiring, output_scale: float) -> Self:
        model = cls()
        model._connection = (circuit, wiring, output_scale)
        return model

    def build(self, shape: tuple[int, int], rng: np.random.Generator) -> Any:
        return self._connection

    def multiply(self, state: Any, weights: Array, inputs: Array) -> Array:
        circuit, wiring, output_scale = state
        if np.isnan(weights).any() or np.isnan(inputs).any():  # The die has diverged.
            return np.full(len(weights), np.nan)
        held = np.clip(weights, -1, 1).ravel(), np.clip(inputs, -1, 1)
        currents = circuit.currents(*held, wiring.first_cell, wiring.first_line)
        return np.asarray(currents.reshape(weights.shape).sum(axis=1) / output_scale)

    def copy_state(self, state: Any) -> Any:
        # A process cannot be copied, and need not be: an operating point leaves no trace.
        return state


class Pair(NamedTuple):
    """One die, trained twice. A first axis of 2 is the model's and then the netlist's."""

    errors: Array
    """At each checkpoint."""
    weights: Array
    """All weights, flat, at each checkpoint."""
    differences: Array
    """The largest of any weight, after each step."""
    cells: list[Array]
    """The normalised coefficients of each wired layer's cells."""


def wirings(study: Study) -> list[Wiring]:
    """The wiring of each layer that has a surface."""
    found: list[Wiring] = []
    for index, shape in enumerate(layer.matrix for layer in study.chip.shapes):
        if study.chip.layer(index).synapse.surface:
            last = found[-1] if found else Wiring(0, (0, 0), 0, 0)
            found.append(Wiring(index, shape, last.cells.stop, last.first_line + last.shape[1]))
    return found


def surface_in(study: Study, wiring: Wiring) -> Surface:
    surface = study.chip.layer(wiring.layer).synapse.surface
    assert surface is not None
    return surface


def train_pair(
    study: Study,
    bench: Bench,
    corner: str,
    checkpoints: Steps,
    die: int,
    reached: Callable[[int, int], None],
    stop: threading.Event,
) -> Pair:
    """Train one die as its model and in ngspice. `reached` is told the die and its step."""
    from vlsi_sim.runs.stepping import SteppedLot

    layers = wirings(study)
    lines = [line for wiring in layers for line in wiring.lines]
    with circuit(bench, corner, lines, ngspice_seed(study.run.seed, die, "die"), stop) as cells:
        grid, own = cells.sweep(), []
        as_model: dict[str, Any] = {}
        as_netlist: dict[str, Any] = {}
        for wiring in layers:
            surface, path = surface_in(study, wiring), f"chip.layers.{wiring.layer}"
            scale = surface.output_scale or 1.0
            own.append(_fitted(grid, surface.degree)[wiring.cells] / scale)
            twin = surface_of(own[-1], 1.0, _TOLERANCE, order="given")
            as_model[f"{path}.synapse.surface"] = twin
            as_netlist[f"{path}.synapse.surface"] = None
            as_netlist[f"{path}.array.model"] = NetlistArray.on(cells, wiring, scale)
        lots = [SteppedLot(study.replace(each), [die]) for each in (as_model, as_netlist)]
        errors, weights, differences = [], [], []
        for step in range(checkpoints[-1] + 1):
            for lot in lots:
                lot.advance(step)
            now = np.array([np.concatenate([w.ravel() for w in lot.weights]) for lot in lots])
            with np.errstate(invalid="ignore"):
                differences.append(np.abs(now[0] - now[1]).max())
            if step in checkpoints:
                errors.append([lot.train_and_hold(np.array([step])).errors[0, 0] for lot in lots])
                weights.append(now)
            reached(die, step)
    return Pair(np.transpose(errors), np.swapaxes(weights, 0, 1), np.array(differences), own)


def _fitted(grid: series.Grid, degree: int) -> Array:
    try:
        return series.fitted([grid], degree)
    except series.UndeterminedError:
        problem = f"the bench's cell.points are too few for the surface's degree of {degree}"
        raise InputError(problem) from None
