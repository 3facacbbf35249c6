"""Trains one die twice on the same random numbers: in ngspice, and as the model of its cells."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from pydantic import PrivateAttr

from vlsi_sim.devices import ArrayModel
from vlsi_sim.devices.components.surface import Surface
from vlsi_sim.devices.components.variation import is_drawn_once
from vlsi_sim.errors import InputError
from vlsi_sim.fabrication.wafer import Wafer
from vlsi_sim.fitting.surface import series
from vlsi_sim.fitting.surface.fit import surface_of
from vlsi_sim.runs.checkpoints import Steps
from vlsi_sim.spice.bench import Bench
from vlsi_sim.spice.circuit import Circuit, circuit, ngspice_seed
from vlsi_sim.study import Study
from vlsi_sim.support.statistics import Array

_TOLERANCE = 1e-6
"""The rms of the components that a die's own surface leaves out."""


Products = Callable[[Array, Array], Array]
"""From the weights and the inputs that a layer's cells see to each cell's output."""


class LayerPlaces(NamedTuple):
    """Where one layer's cells and input lines lie in a die's circuit."""

    layer: int
    shape: tuple[int, int]
    first_cell: int
    first_line: int
    line_count: int
    """One for each input, or for each cell if those see offsets of their own."""

    @property
    def cells(self) -> slice:
        return slice(self.first_cell, self.first_cell + self.shape[0] * self.shape[1])

    @property
    def lines(self) -> list[int]:
        """The input line of each cell."""
        return [self.first_line + k % self.line_count for k in range(self.shape[0] * self.shape[1])]


class CellArray(ArrayModel):
    """One layer of one die, with its cells' input offsets. Like a surface, it clips to ±1."""

    _cells: tuple[Products, Array] = PrivateAttr()

    @classmethod
    def of(cls, products: Products, offsets: Array) -> Self:
        model = cls()
        model._cells = (products, offsets)
        return model

    def build(self, shape: tuple[int, int], rng: np.random.Generator) -> Any:
        return self._cells

    def multiply(self, state: Any, weights: Array, inputs: Array) -> Array:
        products, offsets = state
        if np.isnan(weights).any() or np.isnan(inputs).any():  # The die has diverged.
            return np.full(len(weights), np.nan)
        held = np.clip(weights, -1, 1).ravel(), np.clip(inputs + offsets, -1, 1).ravel()
        return np.asarray(products(*held).reshape(weights.shape).sum(axis=1))

    def copy_state(self, state: Any) -> Any:
        # A process cannot be copied, and need not be: an operating point leaves no trace.
        return state


def _in_ngspice(
    cells: Circuit, wiring: LayerPlaces, scale: float, weights: Array, inputs: Array
) -> Array:
    lines = inputs[: wiring.line_count]
    return cells.currents(weights, lines, wiring.first_cell, wiring.first_line) / scale


def _by_series(cells: Array, weights: Array, inputs: Array) -> Array:
    in_weight, in_input = (chebvander(each, cells.shape[-1] - 1) for each in (weights, inputs))
    return np.asarray(np.einsum("kij,ki,kj->k", cells, in_weight, in_input))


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


def wirings(study: Study) -> list[LayerPlaces]:
    """The wiring of each layer that has a surface."""
    found: list[LayerPlaces] = []
    for index, shape in enumerate(layer.matrix for layer in study.chip.shapes):
        if study.chip.layer(index).synapse.surface:
            last = found[-1] if found else LayerPlaces(0, (0, 0), 0, 0, 0)
            shares_lines = study.place("synapse.input_offset", index).is_ideal
            count = shape[1] if shares_lines else shape[0] * shape[1]
            first_line = last.first_line + last.line_count
            found.append(LayerPlaces(index, shape, last.cells.stop, first_line, count))
    return found


def surface_in(study: Study, wiring: LayerPlaces) -> Surface:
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
            surface = surface_in(study, wiring)
            own.append(normalised_cells(grid, surface)[wiring.cells])
            as_model |= _as_model(study, die, wiring.layer, own[-1])
            products = partial(_in_ngspice, cells, wiring, surface.output_scale or 1.0)
            as_netlist |= _as_array(study, die, wiring.layer, products)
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


def _as_model(study: Study, die: int, layer: int, cells: Array) -> dict[str, Any]:
    """The changes that give a layer the fitted series of these very cells."""
    if study.place("synapse.input_offset", layer).variation.has_noise:
        # The netlist gets that noise as weight × noise, so the model must get it in the same way.
        return _as_array(study, die, layer, partial(_by_series, cells))
    twin = surface_of(cells, 1.0, _TOLERANCE, order="given")
    return {f"chip.layers.{layer}.synapse.surface": twin}


def _as_array(study: Study, die: int, layer: int, products: Products) -> dict[str, Any]:
    """The changes that put `products` in a surface's place, with the fixed input offsets inside."""
    path = f"chip.layers.{layer}"
    offsets = Wafer(study, [die]).static("synapse.input_offset", layer)
    changes: dict[str, Any] = {f"{path}.synapse.surface": None}
    if offsets.any():
        parts = study.place("synapse.input_offset", layer).variation.parts
        fixed = ("mean", *filter(is_drawn_once, parts))
        changes |= {f"{path}.synapse.input_offset.{part}": 0.0 for part in fixed}
    return changes | {f"{path}.array.model": CellArray.of(products, offsets[0])}


def normalised_cells(grid: series.Grid, surface: Surface) -> Array:
    """The coefficients of measured cells, at the surface's degree and on its scale."""
    degree = surface.degree
    try:
        return series.fitted([grid], degree) / (surface.output_scale or 1.0)
    except series.UndeterminedError:
        problem = f"the bench's cell.points are too few for the surface's degree of {degree}"
        raise InputError(problem) from None
