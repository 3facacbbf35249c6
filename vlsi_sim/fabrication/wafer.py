"""Draws what is fixed about each die: its mismatch, its teacher or split, its first weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from vlsi_sim.devices.components.neuron import Activation
from vlsi_sim.devices.components.variation import Sharing, Term
from vlsi_sim.devices.placement import Placement
from vlsi_sim.devices.shape import LayerShape
from vlsi_sim.fabrication.given import Draw, GivenDies, LoadedDies
from vlsi_sim.fabrication.seeds import drawn, generators
from vlsi_sim.study import Study
from vlsi_sim.support.memory import require_memory
from vlsi_sim.support.statistics import Array
from vlsi_sim.tasks.splitting import Split
from vlsi_sim.weights.given import matrices_of
from vlsi_sim.weights.scaling import InputScale

LOOP_GAIN = 0.9
"""The largest singular value that is left to drawn recurrent weights."""


def draw_shape(shape: tuple[int, ...], sharing: Sharing | None) -> tuple[int, ...]:
    """The shape of the independent draws behind a quantity; it broadcasts to `shape`."""
    if sharing == "die":
        return (1,) * len(shape)
    if sharing is None:
        return shape
    return (shape[0], 1) if sharing == "row" else (1, shape[1])


def draw_source(effect: str, layer: int, sharing: Sharing | None) -> tuple[str, int]:
    """The effect and layer that key a draw. One shared across the die serves all its layers."""
    return (f"{effect} shared", 0) if sharing == "die" else (effect, layer)


@dataclass(frozen=True)
class Wafer:
    """Some dies of a study. A die is the same whichever others are fabricated with it.

    Every array has the dies along its first axis, which has length 1 when they are all alike.
    """

    study: Study
    dies: Sequence[int]
    kept: dict[object, Array] | None = field(default=None, kw_only=True, compare=False)
    """The draws behind its variations, for dies that get other sizes of them again and again."""

    def static(self, name: str, layer: int = 0) -> Array:
        """Mean, mismatch and terms of a variation such as "readout.offset", only to be read."""
        placed = self.study.place(name, layer)
        variation = placed.variation
        value = np.asarray(variation.mean)
        terms, has_own = variation.active_terms, variation.has("mismatch")
        if not (terms or has_own):
            return np.broadcast_to(self.masked(value, placed), (1, *placed.shape))
        deviation: Array | float = 0.0
        if has_own:
            draws = self._shared(f"{name}.mismatch", placed, variation.shared_mismatch)
            deviation = np.asarray(variation.mismatch) * draws
        for key, term in terms.items():
            deviation = deviation + np.asarray(term.size) * self._of_term(key, term, placed)
        if variation.lognormal:
            with np.errstate(over="ignore", invalid="ignore"):  # Such a die counts as diverged.
                value = value * np.exp(deviation)
        else:
            value = value + deviation
        value, shape = self.masked(value, placed), (len(self.dies), *placed.shape)
        return value if value.shape == shape else np.broadcast_to(value, shape)

    def masked(self, values: Array, placed: Placement) -> Array:
        """The sizes of a variation, with 0 for each cell that a mask leaves out."""
        shape = self.study.chip.shapes[placed.layer]
        return _present(values, shape) if placed.extent == "weight" else values

    def _shared(self, effect: str, placed: Placement, sharing: Sharing | None) -> Array:
        effect, layer = draw_source(effect, placed.layer, sharing)
        key, kept = (effect, draw_shape(placed.shape, sharing), layer), self.kept
        if kept is None:
            return self.normals(*key)
        if (own := (self.study.run.seed, *key)) not in kept:
            kept[own] = self.normals(*key)
        return kept[own]

    def _of_term(self, name: str, term: Term, placed: Placement) -> Array:
        """What a term's size multiplies. Blocks share a die's draws, which go by name alone."""
        if term.shared != "gradient":
            owner = "" if term.shared == "die" else f"{placed.name}."
            return self._shared(f"{owner}terms.{name}", placed, term.shared)
        effect, layer = draw_source(f"terms.{name}", placed.layer, "die")
        slopes = self.normals(effect, (2,), layer).reshape(-1, 2, *[1] * len(placed.shape))
        x, y = _places(placed, self.study.chip.shapes[placed.layer].matrix)
        return np.asarray(slopes[:, 0] * x + slopes[:, 1] * y)

    def teacher(self) -> list[Array]:
        """The teacher's weights, layer by layer. Empty if no teacher gives the targets."""
        if (teacher := self.study.source.teacher) is None:
            return []
        if teacher.weights is not None:
            return [np.array([weights]) for weights in teacher.weights]
        owners = Wafer(self.study, [0]) if teacher.is_shared else self
        return [
            _present(
                _scaled(owners.normals("teacher", shape.matrix, k), teacher.std, shape, phi), shape
            )
            for k, (shape, phi) in enumerate(zip(teacher.shapes, teacher.activations, strict=True))
        ]

    def split_seeds(self) -> list[int]:
        """The `task.split_seed` that would give each die's own split to all."""
        sources = generators(self.study.run.seed, self.dies, "split")
        return [int(source.integers(2**31)) for source in sources]

    @cached_property
    def splits(self) -> list[Split]:
        """Each die's own split of the data. Empty where they all have the same."""
        pool = self.study.source.pool
        return [] if pool is None else [pool.split(seed) for seed in self.split_seeds()]

    def input_scale(self) -> tuple[Array, Array]:
        """The centre and width of each input. The weights apply to (raw − centre)/width."""
        study, pool = self.study, self.study.source.pool
        ones = np.ones(study.chip.shapes[0].input_size)
        if pool is not None and pool.scale:
            scales = [pool.split(seed)[2:] for seed in self.split_seeds()]
        else:
            data = study.task.dataset(study.chip)
            scales = [(0.0, 1.0) if data is None else (data.centre, data.width)]
        centres, widths = zip(*scales, strict=True)
        return np.array([ones * c for c in centres]), np.array([ones * w for w in widths])

    def initial_weights(self, layer: int = 0) -> Array:
        """The weights that are asked for, before a synapse's rails, levels and faults."""
        if isinstance(self.dies, LoadedDies):
            return self.dies.weights[layer]
        if self.given_weights is not None:
            return np.array([self.given_weights[layer]])
        shape = self.study.chip.shapes[layer]
        draws = self.normals("initial weights", (shape.neurons, shape.fan_in), layer)
        if shape.bias:
            bias = self.normals("initial bias", (shape.neurons, 1), layer)
            draws = np.concatenate([draws, bias], axis=2)
        activation = self.study.chip.layer(layer).neuron.activation
        return _scaled(draws, self.study.run.layer_std(layer), shape, activation)

    @cached_property
    def given_weights(self) -> list[Array] | None:
        """Each layer's `run.initial_weights`. Dies that are given any share one split and scale."""
        if (given := self.study.run.initial_weights) is None:
            return None
        (centre,), (width,) = self.input_scale()
        return matrices_of(given, self.study.chip, InputScale(centre, width))

    def normals(self, effect: str, shape: tuple[int, ...], layer: int = 0) -> Array:
        return self.draw("standard_normal", effect, shape, layer)

    def uniforms(self, effect: str, shape: tuple[int, ...], layer: int = 0) -> Array:
        return self.draw("random", effect, shape, layer)

    def draw(self, method: str, effect: str, shape: tuple[int, ...], layer: int) -> Array:
        """The source of all that is random in a die. `method` names one of NumPy's Generator."""
        require_memory(8 * len(self.dies) * math.prod(shape), f"Drawing {effect}")
        if isinstance(self.dies, GivenDies):
            given = self.dies.given(Draw(method, effect, layer), shape)
            if given is not None:
                return given
        draws = drawn(self.study.run.seed, self.dies, effect, layer, method, math.prod(shape))
        return draws.reshape(len(self.dies), *shape)


def _places(placed: Placement, matrix: tuple[int, int]) -> tuple[Array | float, Array | float]:
    """x and y of each element, from −1 to 1 over its array's columns and over its rows."""

    def along(count: int) -> Array:
        return np.linspace(-1, 1, count) if count > 1 else np.zeros(1)

    rows, columns = matrix
    if placed.extent == "weight":
        return along(columns), along(rows)[:, None]
    if placed.extent == "neuron":
        return 0.0, along(rows)
    # A bias has a column, but no driver.
    (count,) = placed.shape
    return along(columns if placed.extent in ("input", "column") else count)[:count], 0.0


def _present(values: Array, shape: LayerShape) -> Array:
    return np.where(shape.present, values, 0.0) if shape.mask else values


def _scaled(draws: Array, std: float | None, shape: LayerShape, activation: Activation) -> Array:
    """Draws as weights. By default, a loop that no activation bounds is kept from growing."""
    weights = draws * (1 / math.sqrt(shape.fan_in) if std is None else std)
    if std is None and shape.recurrent and activation in ("linear", "relu"):
        own = np.s_[..., shape.driven : shape.fan_in]
        loop = weights[own] * shape.present[own]
        gains = np.linalg.norm(loop, 2, axis=(1, 2))
        weights[own] /= np.maximum(gains / LOOP_GAIN, 1)[:, None, None]
    return weights
