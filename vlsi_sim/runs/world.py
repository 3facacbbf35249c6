"""Calls a user's plant for the dies of a lot. Importing this loads Numba."""

from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vlsi_sim.devices.schema.values import LARGEST
from vlsi_sim.engine.controlled import ControlledLot
from vlsi_sim.engine.divergence import DIVERGENCE_FACTOR
from vlsi_sim.engine.error_method import has_noisy_passes
from vlsi_sim.engine.kernels.training import ALIVE
from vlsi_sim.errors import InputError
from vlsi_sim.runs.dies import Dies
from vlsi_sim.support.arrays import is_finite, not_finite, real_array
from vlsi_sim.support.statistics import Array
from vlsi_sim.tasks.plant import Plant
from vlsi_sim.verdicts.rules import on_a_moving_world

State = dict[str, Any]

ROUNDS_AHEAD = 32
"""A copy of the world goes on for so many, since a chip that is not trained meets only one."""


def _numbers_in(state: State) -> set[tuple[str, bytes]]:
    plain = np.ndarray | np.number | int | float
    return {(repr(k), np.array(v).tobytes()) for k, v in state.items() if isinstance(v, plain)}


class _PlantsDies(Dies):
    """The dies with random numbers that are neither the rule's nor shared with other purposes."""

    def __init__(self, lot: ControlledLot, purpose: str) -> None:
        super().__init__(lot)
        self._purpose, self.has_drawn = purpose, False

    def _random(self, shape: Any, call: str, normal: bool) -> Array:
        self.has_drawn = True
        return super()._random(shape, call, normal)


class _RepeatingDies(Dies):
    """Each new one draws the same random numbers, which no result depends on."""

    def __init__(self, lot: ControlledLot) -> None:
        super().__init__(lot)
        self._purpose, self._generator = "watching plant", np.random.default_rng(0)

    def _random(self, shape: Any, call: str, normal: bool) -> Array:
        draw = self._generator.standard_normal if normal else self._generator.random
        return draw(super()._random(shape, call, normal).shape)


class World:
    """A plant with its state."""

    def __init__(self, lot: ControlledLot) -> None:
        self._lot = lot
        self._dies, self._measured = _PlantsDies(lot, "plant"), _PlantsDies(lot, "measuring plant")
        self._state: State = {}
        self._first_weights = [each.copy() for each in lot.weights]
        self.compared_at: set[int] = set()
        self.unlearnt: list[Array] = []
        """The mean cost of the first weights, in the world as it is at each of those steps."""
        self.moves = False
        """Whether it was seen to move without `act`. That is watched where it decides a verdict."""
        self._is_watched = not self._plant.has("act") and any(on_a_moving_world(lot.study))
        self._first_look: tuple[Array, object] | None = None
        self._has_begun = False
        self._waiting: Array | None = None
        """The first inputs, if they were observed before a rule asked for them."""
        self._acting: Array | None = None
        self._acts_unperturbed = False
        self.cost: Array = np.full(len(self._dies), np.nan)
        """Of the latest pass."""
        self._limits = np.full(len(self._dies), LARGEST)

    @property
    def _plant(self) -> Plant:
        """With the numbers of the corner where the dies are."""
        plant = self._lot.study.task.plant
        assert plant is not None
        return plant

    def next_inputs(self) -> Array:
        self.end_pattern()
        self._begin()
        inputs, self._waiting = self._waiting, None
        return self._observe(self._dies, self._state) if inputs is None else inputs

    def judge(self, outputs: Array, sensed: Array, is_perturbed: bool) -> None:
        """Find the cost of a pass as sensed, and keep its outputs if they are the ones to act."""
        self._begin()
        self.cost = self._cost(self._dies, self._state, sensed)
        if not (is_perturbed and self._acts_unperturbed):
            self._acting, self._acts_unperturbed = outputs.copy(), not is_perturbed

    def gradient(self, outputs: Array) -> Array:
        if not self._plant.has("gradient"):
            name = type(self._plant).__name__
            raise InputError(f"dies.loss_gradient: task.plant, a {name}, has no `gradient` method")
        self._begin()
        slopes = self._plant.gradient(self._dies, self._state, outputs.copy())
        return self._checked(slopes, "gradient", outputs.shape)

    def end_pattern(self) -> None:
        outputs, self._acting, self._acts_unperturbed = self._acting, None, False
        if outputs is not None:
            self._plant.act(self._dies, self._state, outputs)

    def mean_cost(self) -> Array:
        """The reported error, which is NaN for a die that has diverged."""
        mean = self._over_rounds()
        # A cost may pass the limit by its unit alone, so the weights must have run away too.
        limits = np.where(self._lot.runaways.among(slice(None)), self._limits, LARGEST)
        self._stop(~(np.abs(mean) <= limits))
        if (step := int(self._lot.steps.max())) in self.compared_at:
            self.compared_at.remove(step)
            self.unlearnt.append(self._with_first_weights())
        return np.where(self._lot.diverged_at == ALIVE, mean, np.nan)

    def _with_first_weights(self) -> Array:
        present = [each.copy() for each in self._lot.weights]
        self._put(self._first_weights)
        costs = self._over_rounds()
        self._put(present)
        return costs

    def _put(self, weights: list[Array]) -> None:
        for own, each in zip(self._lot.weights, weights, strict=True):
            own[:] = each

    def _over_rounds(self) -> Array:
        """The mean cost of unperturbed rounds, each from a copy of the state."""
        self._begin()
        costs: list[Array] = []
        self._measured.has_drawn = False
        is_noisy = has_noisy_passes(self._lot.study)
        for _ in range(self._lot.study.task.test_patterns):
            state = self._copied_state()
            outputs = self._lot.measured_outputs(self._observe(self._measured, state))
            before = None if costs else _numbers_in(state)
            costs.append(self._cost(self._measured, state, outputs))
            if before is not None and (changed := before ^ _numbers_in(state)):
                raise InputError(
                    f"{type(self._plant).__name__}.cost changed state[{min(changed)[0]}], so the "
                    "passes of a step would meet different worlds. Do that in `observe` or `act`"
                )
            if len(costs) == 1 and self._is_watched and not self.moves:
                self.moves = self._has_moved(outputs)
            if not (is_noisy or self._measured.has_drawn):
                break  # Every round would be the same.
        return np.asarray(np.mean(costs, axis=0))

    def _has_moved(self, outputs: Array) -> bool:
        """A world that carries nothing from round to round always gives the same `_look`."""
        if self._first_look:
            return self._look(self._state, self._first_look[0]) != self._first_look[1]
        self._first_look = outputs.copy(), (first := self._look(self._state, outputs))
        state, dies = self._copied_state(), _PlantsDies(self._lot, "watching plant")
        for _ in range(ROUNDS_AHEAD):
            self._plant.observe(dies, state)
            if self._look(state, outputs) != first:
                return True
        return False

    def _look(self, state: State, outputs: Array) -> object:
        """All that a round from this state gives, with the same random numbers each time."""
        state, dies = deepcopy(state), _RepeatingDies(self._lot)
        given = self._plant.observe(dies, state), self._plant.cost(dies, state, outputs.copy())
        return [np.asarray(each, float).tobytes() for each in given], _numbers_in(state)

    def watch_for_divergence(self, initial_costs: Array) -> None:
        self._limits = DIVERGENCE_FACTOR * np.maximum(np.abs(initial_costs), 1)

    def follow(self, other: "World") -> None:
        """Go on from a copy of another's state."""
        self._state, self._has_begun = other._copied_state(), other._has_begun
        self._waiting = self._acting = None

    def _begin(self) -> None:
        """The first `observe` may draw each die's world, which must be the one that is measured."""
        if not self._has_begun:
            self._has_begun, self._waiting = True, self._observe(self._dies, self._state)

    def _copied_state(self) -> State:
        try:
            return deepcopy(self._state)
        except TypeError as error:
            error.add_note(f"Measuring copies the state of {type(self._plant).__name__}.")
            raise

    def _observe(self, dies: Dies, state: State) -> Array:
        shapes = dict.fromkeys([dies.input_shape, dies.study.chip.shapes[0].inputs])
        by_die = ((len(dies), *each) for each in shapes)
        return self._checked(self._plant.observe(dies, state), "observe", *by_die, *shapes)

    def _cost(self, dies: Dies, state: State, outputs: Array) -> Array:
        return self._checked(self._plant.cost(dies, state, outputs.copy()), "cost", (len(dies),))

    def _checked(self, result: Any, method: str, *shapes: tuple[int, ...]) -> Array:
        """A copy in the first of the shapes. Only a die that has run away may get NaN."""
        what = f"the result of {type(self._plant).__name__}.{method}"
        array = np.empty(shapes[0])
        array[:] = real_array(result, what, *shapes).reshape(-1, *shapes[0][1:])
        if is_finite(array):
            return array
        is_lost = ~np.isfinite(array).reshape(len(array), -1).all(axis=1)
        # An unstable loop runs away in the plant's state, while the weights may stay at a rail.
        has_run_away = self._lot.runaways.among(slice(None)) | (np.abs(self.cost) > self._limits)
        if (faulty := is_lost & ~has_run_away).any():
            raise not_finite(what, self._dies.numbers[faulty.argmax()], shapes[0])
        self._stop(is_lost)
        return array

    def _stop(self, dies: ArrayLike) -> None:
        lot = self._lot
        newly = np.logical_and(dies, lot.diverged_at == ALIVE)
        lot.diverged_at[newly] = lot.steps[newly]
