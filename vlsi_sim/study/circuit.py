"""What the parts of the learning circuit need of the chip, the rule and the run."""

from typing import Literal

from vlsi_sim.devices import Chip
from vlsi_sim.devices.components.cost import NEEDS_STEP_TIME
from vlsi_sim.devices.placement import path_of
from vlsi_sim.errors import FieldError
from vlsi_sim.learners import Learner
from vlsi_sim.study.sections.run import Run
from vlsi_sim.tasks import Task

SLOTS = "synapse.update.pulse.slots"


def check_circuit(chip: Chip, learner: Learner, task: Task, run: Run) -> None:
    """Refuse a part that this chip or this rule cannot have."""
    _check_transposes(chip, learner)
    for index in range(len(chip.layers) or 1):
        layer = chip.layer(index)
        if layer.synapse.slots and run.trains:
            _check_rank_one(chip, index, learner)
        if layer.synapse.refresh and run.hold:
            _check_refreshed_hold(chip, learner, index, run)
        carries_over = layer.neuron.settling and not (layer.neuron.reset or task.length)
        if carries_over and learner.holds_baseline:
            settling = path_of(chip, index, "neuron.settling")
            problem = f"needs `reset` beside {settling}, or each pass depends on the one before"
            raise FieldError("learner.baseline", learner.baseline, problem)


def _check_rank_one(chip: Chip, index: int, learner: Learner) -> None:
    """Refuse an update that `slots` cannot write. A user's rule is refused in `dies.write`."""
    causes = {
        learner.title: learner.is_compiled and learner.perturbs_weights,
        "learner.momentum": learner.momentum,
        "learner.weight_decay": learner.weight_decay,
        "learner.decay": learner.decay and learner.uses("learner.decay"),
    }
    if cause := next(filter(causes.get, causes), None):
        problem = f"makes only updates of rank one, and those of {cause} are not. Remove either"
        raise FieldError(path_of(chip, index, SLOTS), chip.layer(index).synapse.slots, problem)


def _check_refreshed_hold(chip: Chip, learner: Learner, index: int, run: Run) -> None:
    hold = run.given("hold")
    synapse, refresh = chip.layer(index).synapse, path_of(chip, index, "synapse.refresh")
    if learner.step_time(chip.cost) is None:
        raise FieldError("run.hold", hold, f"{NEEDS_STEP_TIME}. {refresh} counts steps")
    if synapse.drift.has_noise or synapse.decays:
        other = path_of(chip, index, "synapse.retention" if synapse.decays else "synapse.drift")
        problem = (
            f"cannot age {other}{'.noise' * (not synapse.decays)} under {refresh}. Only a steady "
            "leak or drift can be held with it"
        )
        raise FieldError("run.hold", hold, problem)


def backward_pass(chip: Chip, learner: Learner, run: Run) -> Literal["exact", "array"] | None:
    """How δ goes back: "exact" if by arithmetic in any layer, and None if through no layer."""
    if not (run.trains and learner.uses("chip.backward") and chip.shapes.passing_back):
        return None
    return "array" if chip.backward_layers == chip.shapes.passing_back else "exact"


def _check_transposes(chip: Chip, learner: Learner) -> None:
    """Refuse a backward pass through a product that has no transpose."""
    for index in chip.backward_layers:
        surface, array = chip.layer(index).synapse.surface, chip.layer(index).array
        if (surface or array.modelled("multiply")) and learner.uses("chip.backward"):
            other = path_of(chip, index, "synapse.surface" if surface else "array.model")
            problem = (
                f"cannot go through {other}, whose product has no transpose. Leave it out for an "
                "exact backward pass, or learn by perturbation"
            )
            raise FieldError(path_of(chip, index, "backward"), {}, problem)
