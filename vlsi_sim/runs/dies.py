"""Fabricated dies, driven call by call from Python."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vlsi_sim.devices.placement import path_of
from vlsi_sim.errors import InputError, brief, plural
from vlsi_sim.fabrication.drawn import Drawn
from vlsi_sim.runs.arguments import Arguments, is_count
from vlsi_sim.study import Study
from vlsi_sim.study.circuit import SLOTS
from vlsi_sim.study.notes import noted
from vlsi_sim.study.sections.conditions import other_design, other_rule
from vlsi_sim.study.workload import perturbs_by_writes
from vlsi_sim.support.memory import require_memory
from vlsi_sim.support.statistics import Array

if TYPE_CHECKING:
    from vlsi_sim.engine.controlled import ControlledLot


class Dies:
    """Some dies of a study, which `vs.fabricate` makes and a rule's `step` is given.

    Each call works on all the dies at once, through the same kernels as `simulate`. Every array
    has the dies along its first axis, and an argument without that axis serves all of them. What
    each layer has its own of is a list, one array a layer. With `task.length`, time is the second
    axis. A convolution's own signals have its uses there.
    """

    _purpose = "rule"
    """Whose random numbers it gives."""

    def __init__(
        self,
        lot: "ControlledLot",
        design: Study | None = None,
        plan: Callable[[], Study] | None = None,
    ) -> None:
        self._lot, self._design, self._plan = lot, design, plan
        self._corner: str | None = None
        self._checked = Arguments(lot)

    def __len__(self) -> int:
        return len(self._lot.steps)

    def __repr__(self) -> str:
        shapes = self.study.chip.shapes
        widths = "-".join(map(str, [shapes[0].input_size, *(each.neurons for each in shapes)]))
        return f"<{plural(len(self), 'die')} of a {widths} chip>"

    @property
    def study(self) -> Study:
        """The study that the dies were made from, at the corner where they now are."""
        return self._lot.study

    @property
    def numbers(self) -> tuple[int, ...]:
        """Which of the study's dies these are."""
        return tuple(self._lot.wafer.dies)

    @property
    def steps(self) -> int:
        """The steps finished so far. Outside `train`, each `write` counts as one."""
        return int(self._lot.steps.max())

    @property
    def input_shape(self) -> tuple[int, ...]:
        """The shape of one die's pattern, as `forward` takes it."""
        return tuple(self._lot.x.shape[1:])

    @property
    def weights(self) -> list[Array]:
        """A read-only copy of the stored weights: (dies, neurons, inputs), with a bias last."""
        copies = _copies(self._lot.weights)
        for each in copies:
            each.flags.writeable = False
        return copies

    @property
    def drawn(self) -> Mapping[str, Any]:
        """Mean plus mismatch of each variation, by a path such as "chip.neuron.offset"."""
        return Drawn(self._lot.wafer)

    def next_pattern(self) -> tuple[Array, Array]:
        """Each die's next clean input x, and the target, with its label noise, for x + a.

        A plant has no target, which is then NaN.
        """
        self._lot.next_pattern()
        return self._lot.x.copy(), self.target

    def forward(
        self,
        x: ArrayLike,
        *,
        at_neurons: Sequence[ArrayLike] | None = None,
        at_weights: Sequence[ArrayLike] | None = None,
        baseline: bool = False,
    ) -> Array:
        """The outputs of one pass, through every imperfection.

        Parameters
        ----------
        x
            The clean input, flat or in the shape of `chip.inputs`. The chip sees x + a, and passes
            on the same x share one draw of a.
        at_neurons, at_weights
            A perturbation ζ, for each layer. At the learner's `site` the chip gets gain·ζ + b.
            Where that takes a write, so does each new ζ, and the next `write` takes it back.
        baseline
            Whether this is the pass that a perturbed one is compared with. It sees x + c where
            the chip has a c, and gets the leak e unless it is perturbed itself. Under a "held"
            baseline its `loss` stands until the pattern or the weights change.
        """
        lot = self._lot
        for layer in () if at_weights is None else self._with_slots:
            if perturbs_by_writes(self.study.chip, self.study.learner, layer):
                raise self._not_rank_one("dies.forward: at_weights", layer, "Inject it")
        x = self._checked.inputs(x, "dies.forward: x")
        neurons = weights = None
        if at_neurons is not None:
            neurons = self._checked.layers(at_neurons, lot.sums, "dies.forward: at_neurons")
        if at_weights is not None:
            weights = self._checked.layers(at_weights, lot.weights, "dies.forward: at_weights")
        lot.forward(x, neurons, weights, baseline)
        return lot.y.copy()

    @property
    def target(self) -> Array:
        """The target of the latest pass. A teacher answers the stimulus that the chip saw."""
        return self._lot.target.copy()

    @property
    def sensed_outputs(self) -> Array:
        """The outputs of the latest pass plus `readout.input_offset`, from which E follows."""
        return self._lot.sensed()

    @property
    def loss(self) -> Array:
        """E of the latest pass: the task's `loss`, or its plant's cost."""
        return self._lot.loss()

    @property
    def loss_gradient(self) -> Array:
        """∂E/∂y of the latest pass."""
        return self._lot.loss_gradient()

    @property
    def active(self) -> list[NDArray[np.bool_]]:
        """Which cells the next `write` reaches: all, or under a serial schedule one site's."""
        return self._lot.active()

    @property
    def activations(self) -> list[Array]:
        """Each layer's outputs in the latest pass."""
        return _copies(self._lot.outputs)

    @property
    def sums(self) -> list[Array]:
        """The argument of each layer's φ in the latest pass. In a linear layer, its outputs."""
        return _copies(self._lot.sums)

    @property
    def slopes(self) -> list[Array]:
        """Each layer's φ′ in the latest pass."""
        return _copies(self._lot.slopes())

    def backward(self, delta: ArrayLike) -> list[Array]:
        """Each layer's δ: ∂E/∂y of the latest pass, taken back to the arguments of each φ.

        It goes through the arrays where there is a `chip.backward`, and then counts as a pass.
        Otherwise the arithmetic is exact, on the stored weights.

        Parameters
        ----------
        delta
            ∂E/∂y, such as `loss_gradient`.
        """
        given = self._checked.array(delta, self._lot.y, "dies.backward: delta")
        return _copies(self._lot.backward(given))

    def draw_perturbation(self) -> list[Array]:
        """A new ζ, by the learner's `site`, `sigma`, `distribution`, `schedule` and `anneal`."""
        return _copies(self._lot.draw_perturbation())

    def input_copies(self) -> list[Array]:
        """x + f: each layer's inputs in the latest pass, as its synapses know them."""
        return _copies(self._lot.input_copies())

    def perturbation_copies(self, zeta: Sequence[ArrayLike]) -> list[Array]:
        """ζ + g: a perturbation at the learner's `site`, as the synapses know it."""
        given = self._checked.layers(zeta, self._lot.zeta, "dies.perturbation_copies: zeta")
        return _copies(self._lot.perturbation_copies(given))

    def read_out(self, difference: ArrayLike) -> Array:
        """ADC(gain·difference + d), for one difference of errors on each die."""
        given = self._checked.array(difference, self._lot.steps, "dies.read_out: difference")
        return self._lot.read_out(given)

    def write(self, changes: Sequence[ArrayLike]) -> None:
        """Ask each synapse for this Δw, and then let it leak and drift for one step.

        Under a serial schedule only the cells of one site are written, and the next is drawn.
        """
        for layer in self._with_slots:
            raise self._not_rank_one("dies.write", layer, "Use `dies.write_outer`")
        self._lot.write(self._checked.layers(changes, self._lot.weights, "dies.write: changes"))

    def write_outer(self, rows: Sequence[ArrayLike], columns: Sequence[ArrayLike]) -> None:
        """Write Δw = row·columnᵀ. A layer with `slots` gets it by coincident pulses.

        Parameters
        ----------
        rows, columns
            For each layer, (dies, neurons) and (dies, inputs), with a bias last. With one more
            axis after the dies, such as the patterns of a batch, each along it is one update.
        """
        study, changes, factors = self.study, [], {}
        for layer, (row, column) in enumerate(self._checked.factors(rows, columns)):
            changes.append(row.transpose(0, 2, 1) @ column)
            if layer not in self._with_slots:
                continue
            factors[layer] = np.concatenate([row, column], axis=2).reshape(len(self), -1).copy()
            updates = study.learner.batch * study.time_steps * study.chip.shapes[layer].uses
            if study.learner.delay and row.shape[1] != updates:
                raise InputError(
                    f"dies.write_outer: rows[{layer}] holds {plural(row.shape[1], 'update')}, but "
                    f"learner.delay has room for {updates}: one for each use in a batch"
                )
        self._lot.write(changes, factors)

    @property
    def _with_slots(self) -> list[int]:
        """The layers that are written by coincident pulses."""
        chip, layers = self.study.chip, range(self.study.chip.depth)
        return noted(chip, "slots", lambda: [k for k in layers if chip.layer(k).synapse.slots])

    def _not_rank_one(self, call: str, layer: int, advice: str) -> InputError:
        path = path_of(self.study.chip, layer, SLOTS)
        return InputError(f"{call}: {path} writes only changes of rank one. {advice}")

    def normal(self, *shape: int) -> Array:
        """Standard normal numbers of shape (dies, *shape), from each die's own stream."""
        return self._random(shape, "dies.normal", normal=True)

    def uniform(self, *shape: int) -> Array:
        """Numbers between 0 and 1 of shape (dies, *shape), from each die's own stream."""
        return self._random(shape, "dies.uniform", normal=False)

    def wait(self, duration: float | str) -> None:
        """Let time pass without training, in s or as text such as "1h", as `run.hold` does."""
        try:
            held = self.study.replace({"run.hold": duration})
        except InputError as error:
            raise InputError(f"dies.wait: {error}") from None
        self._lot.wait(held)

    def move_to(self, corner: str) -> None:
        """Take the dies to a corner of the study, with their weights and all else that they hold.

        They stay there, and no longer follow any `run.conditions`.
        """
        if self._design is None:
            raise InputError("dies.move_to: is for dies from `fabricate`. Use run.conditions")
        try:
            there, here = self._design.visit(corner), self.study
        except InputError as error:
            raise InputError(f"dies.move_to: {error}") from None
        if path := other_design(here, there) or other_rule(here.learner, there.learner):
            problem = f"corner {brief(corner)} differs in {path}, so these dies cannot go there"
            raise InputError(f"dies.move_to: {problem}")
        self._lot.follow(there)
        self._corner = corner

    def train(self, steps: int) -> None:
        """Take this many steps of the study's learner. Instalments give what one run does."""
        if not is_count(steps):
            raise InputError(f"dies.train: steps = {brief(steps)}: must be a whole number from 0")
        if self._plan and self._design and self._design.learner.eta is None:
            self._design = design = self._plan()
            self._lot.follow(design if self._corner is None else design.visit(self._corner))
        self._lot.take_steps(int(steps))

    def error(self) -> Array:
        """Each die's error as results report it, and NaN once that is no longer finite."""
        return self._lot.measure().errors[:, 0]

    def accuracy(self) -> Array:
        """Each die's share of right classes on the test set, and NaN without classes."""
        return self._lot.measure().accuracies[:, 0]

    def _random(self, shape: Any, call: str, normal: bool) -> Array:
        sizes = shape[0] if len(shape) == 1 and isinstance(shape[0], tuple) else shape
        if not all(map(is_count, sizes)):
            raise InputError(f"{call}: shape = {brief(shape)}: must be whole numbers, for one die")
        require_memory(8.0 * len(self) * np.prod(sizes, dtype=float), call)
        return self._lot.random(sizes, normal, self._purpose)


def _copies(arrays: Iterable[Array]) -> list[Array]:
    return [each.copy() for each in arrays]
