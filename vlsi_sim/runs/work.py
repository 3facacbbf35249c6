"""How much computing a run takes. It goes by sizes, never the clock, so that results repeat."""

import math

from vlsi_sim.engine.widths import LAYER_OVERHEAD
from vlsi_sim.study import Study

USE_OVERHEAD = 30
"""What each further position of a convolution adds."""
WIRED_WEIGHT = 20
"""What solving for its wires adds to a weight."""
TERMS_A_UNIT = 8
"""The terms of a surface that cost as much as a weight."""
PYTHON_OVERHEAD = 8000
"""What a user's rule or array model adds, on the few dies of a trial run."""


def step_cost(study: Study) -> int:
    """A die's work in a step, in weights times patterns: a nanosecond or two of a core each."""
    chip = study.chip
    overhead = LAYER_OVERHEAD * chip.depth + PYTHON_OVERHEAD * len(study.users_code)
    for index, shape in enumerate(chip.shapes):
        overhead += USE_OVERHEAD * (shape.uses - 1)
        overhead += WIRED_WEIGHT * shape.reads * chip.layer(index).array.has_wires
        if surface := chip.layer(index).synapse.surface:
            overhead += (surface.degree + 1) ** 2 * shape.reads // TERMS_A_UNIT
    return (chip.shapes.reads + overhead) * study.learner.batch * study.time_steps


def affordable_steps(study: Study, work: float, dies: int | None = None) -> int:
    return round_up(max(work / step_cost(study) / (dies or study.run.dies), 1))


def round_up(steps: float) -> int:
    """Round up to two significant digits."""
    unit: int = 10 ** max(math.floor(math.log10(steps)) - 1, 0)
    return math.ceil(steps / unit) * unit
