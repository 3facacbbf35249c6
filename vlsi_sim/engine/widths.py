"""Decides how many dies lie side by side. Any number gives each die the same bits."""

import math

from vlsi_sim.devices import Variation
from vlsi_sim.devices.effects import Active
from vlsi_sim.study import Study
from vlsi_sim.study.programming import program_of

MULTIPLE = 8
"""The dies that one instruction takes: `WIDE`, whose module would load Numba."""
FEWEST_DIES = 4
"""Fewer are quicker one after another."""
MOST_DIES = 64
MOST_CELLS = 512
"""On a larger chip, one die's own rows fill the lanes."""
LAYER_OVERHEAD = 150
"""What a layer costs however small it is, in weights. Dies side by side share that."""
CACHED_CELLS = 1024
"""Of all dies together. Beyond that their arrays leave the fastest cache."""
CACHED_CELLS_IN_TIME = 3072
"""A sequence's time steps read only one of those arrays."""

_SUITED = frozenset(
    [
        *(f"chip.stimulus.{name}" for name in ("error", "baseline_error")),
        *(f"chip.driver.{name}" for name in ("gain", "offset", "bits", "range")),
        *(f"chip.synapse.{name}" for name in ("gain", "offset", "bits", "range")),
        *(f"chip.synapse.{name}" for name in ("leak", "drift", "stuck", "retention.exponent")),
        *(f"chip.synapse.update.{name}" for name in ("gain", "offset", "asymmetry")),
        *(f"chip.synapse.capacitor.{name}" for name in ("leakage", "leakage_spread")),
        *(f"chip.synapse.capacitor.{name}" for name in ("injected_charge", "temperature")),
        *(f"chip.neuron.{name}" for name in ("gain", "offset", "bits", "range", "activation")),
        *(f"chip.neuron.{name}" for name in ("output_gain", "output_offset", "settling")),
        *(f"chip.perturbation.{name}" for name in ("error", "leak", "gain", "residue", "by")),
        *(f"chip.readout.{name}" for name in ("gain", "offset", "bits", "range", "input_offset")),
        "chip.synapse.refresh",
        *(f"chip.eligibility.{name}" for name in ("input", "perturbation")),
        *("task.label_noise", "task.teacher_drift", "task.loss", "task.output_weights", "run.hold"),
    ]
)
"""The effects whose kernels take dies side by side. With any other, each die runs alone."""


def suits_lanes(study: Study) -> bool:
    learner, shapes = study.learner, study.chip.shapes
    if shapes.cells > MOST_CELLS or shapes.convolves or study.users_code:
        return False
    if learner.schedule != "parallel" or learner.distribution in ("sinusoidal", "walsh"):
        return False
    return not program_of(study) and all(map(_is_suited, study.effects()))


def _is_suited(effect: Active) -> bool:
    shares_noise = isinstance(effect.value, Variation) and effect.value.shared_noise is not None
    return effect.path in _SUITED and not shares_noise


def lanes_gain(study: Study) -> float:
    """About how many times as fast dies train in full lanes as alone. It is 1 if they cannot."""
    if not suits_lanes(study):
        return 1.0
    # The arithmetic itself gets slower, since the arrays of several dies leave the fastest cache.
    arithmetic = 0.7 if study.learner.perturbs_weights else 0.95
    return max(arithmetic + LAYER_OVERHEAD * study.chip.depth / study.chip.shapes.cells, 1.0)


def _lanes_pay(study: Study, dies: int, threads: int = 1) -> bool:
    """Whether the busiest thread ends sooner with whole groups of dies than with single ones."""
    groups = math.ceil(math.ceil(dies / MULTIPLE) / threads)
    return dies >= FEWEST_DIES and groups * MULTIPLE < lanes_gain(study) * math.ceil(dies / threads)


def dies_abreast(study: Study, dies: int) -> int:
    """How many of so many dies lie side by side, with as few lanes to spare as may be."""
    if not _lanes_pay(study, dies):
        return 1
    cached = CACHED_CELLS_IN_TIME if study.task.length else CACHED_CELLS
    widest = max(min(MOST_DIES, cached // study.chip.shapes.cells), MULTIPLE)
    widths = range(MULTIPLE, widest + 1, MULTIPLE)
    # A group's calls cost about as much as the arithmetic of a few more dies.
    return min(widths, key=lambda width: math.ceil(dies / width) * (width + MULTIPLE))


def whole_lanes(study: Study, dies: int, threads: int) -> int:
    """A lot of so many of the study's dies, and those that would fill its spare lanes."""
    if not _lanes_pay(study, study.run.dies, threads):
        return dies
    abreast = dies_abreast(study, math.ceil(dies / MULTIPLE) * MULTIPLE)
    return math.ceil(dies / abreast) * abreast
