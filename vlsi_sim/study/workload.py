"""The passes that a held baseline spares a step, and the writes that a chip adds to it."""

import math

from vlsi_sim.devices import Chip
from vlsi_sim.learners import Learner
from vlsi_sim.tasks import Task


def perturbs_by_writes(chip: Chip, learner: Learner, layer: int) -> bool:
    """Whether ζ goes through this layer's write circuit, as it does by default in pulsed cells."""
    if not learner.perturbs_weights:
        return False
    own = chip.layer(layer)
    by = own.perturbation.by
    return own.synapse.update.pulse is not None if by is None else by == "write"


def with_workload(learner: Learner, chip: Chip, task: Task) -> Learner:
    """The rule as it runs on this chip and task. A user's own is counted instead."""
    if not learner.is_compiled:
        return learner
    writes = (_extra_writes(learner, chip, task, layer) for layer in range(chip.depth))
    extra, spared = {layer: count for layer, count in enumerate(writes) if count}, 0.0
    is_rewritten = extra and learner.site == "weight" and learner.readings_per_step > 1
    if learner.holds_baseline and not is_rewritten:
        # A step needs at most one baseline, and another for each pattern that begins within it.
        batch = learner.batch
        spared = batch - 1 - (batch - math.gcd(batch, task.repeat)) / task.repeat
    return learner._with_workload(spared, extra)


def _extra_writes(learner: Learner, chip: Chip, task: Task, layer: int) -> float:
    """A step's writes of ζ in this layer, or its coincident updates after the first."""
    if perturbs_by_writes(chip, learner, layer):
        each = 3 if learner.baseline == "two-sided" else 2
        # The last goes with Δw, unless that is late and for another cell.
        return each * learner.readings_per_step - (not (learner.is_serial and learner.delay))
    if chip.layer(layer).synapse.slots:
        return learner.batch * (task.length or 1) * chip.shapes[layer].uses - 1
    return 0
