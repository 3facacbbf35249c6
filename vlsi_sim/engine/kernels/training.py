"""One die, from step to step and from checkpoint to checkpoint."""

from vlsi_sim.engine.kernels.arithmetic.rows import ONE_ROW
from vlsi_sim.engine.kernels.arithmetic.streams import Stream, choose
from vlsi_sim.engine.kernels.chip.forward import Network, forget_readings
from vlsi_sim.engine.kernels.learning.annealing import Annealing, annealed
from vlsi_sim.engine.kernels.learning.direct import find_deltas
from vlsi_sim.engine.kernels.learning.perturbing import (
    Perturber,
    compare_passes,
    finish_batch,
    perturb_rows,
)
from vlsi_sim.engine.kernels.learning.plasticity import ALL_SITES, Plasticity, correlate, update
from vlsi_sim.engine.kernels.measuring import ErrorMeter, measure
from vlsi_sim.engine.kernels.presentation import Presentation, present_next
from vlsi_sim.engine.machine.blocks import Integers, Vector, block
from vlsi_sim.engine.machine.options import inlined, kernel

ALIVE = -1
"""Stands in for the step at which a die was found diverged."""


@block
class DieState:
    """All that one die is and holds: its circuits, its task, its rule and how far it has come."""

    network: Network
    layers: list[Plasticity]
    presentation: Presentation
    meter: ErrorMeter

    perturber: Perturber
    direct_rule: int
    eta: float
    annealing: Annealing
    decay: float
    batch: int
    serial_sites: int
    """0 for a parallel schedule."""
    site_stream: Stream

    step: Integers
    error_limit: Vector
    diverged_at: Integers


@inlined
def next_site(die: DieState) -> int:
    return choose(die.site_stream, die.serial_sites) if die.serial_sites else ALL_SITES


@inlined
def _learn_from(die: DieState, site: int, sigma: float, rows: int, is_first: bool) -> float:
    """Show the next rows of a batch, add them to the eligibility, and give any Σ ΔE."""
    network, layers, shown, perturber = die.network, die.layers, die.presentation, die.perturber
    total = 0.0
    if perturber.on:
        perturb_rows(perturber, layers, site, sigma, rows, is_first)
    present_next(shown, network, rows)
    if perturber.on:
        total = compare_passes(perturber, network, layers, shown, site, rows, is_first)
    else:
        find_deltas(die.direct_rule, network, layers, shown, rows)
    if perturber.at_neurons or not perturber.on:
        correlate(layers, network.blas, rows, is_first)
    return total


@kernel
def _learn_from_one(die: DieState, site: int, sigma: float) -> float:
    """Learn from one pattern. Here and row by row, constants spare loops, as in `forward`."""
    return _learn_from(die, site, sigma, ONE_ROW, is_first=True)


@kernel
def _learn_row_by_row(die: DieState, site: int, sigma: float) -> float:
    total = 0.0
    for done in range(die.batch):
        total += _learn_from(die, site, sigma, ONE_ROW, done == 0)
    return total


@kernel
def _learn_in_groups(die: DieState, site: int, sigma: float) -> float:
    total, capacity = 0.0, die.presentation.capacity
    for done in range(0, die.batch, capacity):
        total += _learn_from(die, site, sigma, min(die.batch - done, capacity), done == 0)
    return total


@inlined
def _gather_eligibility(die: DieState, site: int) -> float:
    """Run the step's passes, and give the factor that turns its eligibility into a gradient."""
    perturber = die.perturber
    sigma = annealed(perturber.sigma, perturber.annealing, die.step[0])
    if die.batch == 1:
        total = _learn_from_one(die, site, sigma)
    elif die.presentation.capacity == 1:
        total = _learn_row_by_row(die, site, sigma)
    else:
        total = _learn_in_groups(die, site, sigma)
    if not perturber.on:
        return 1 / die.batch
    return finish_batch(perturber, die.layers, site, total, die.batch) * (1 / sigma**2)


@inlined
def _step(die: DieState) -> None:
    site = next_site(die)
    signal = _gather_eligibility(die, site)
    eta = annealed(die.eta, die.annealing, die.step[0])
    for index in range(len(die.layers)):
        layer = die.layers[index]
        update(layer, layer.eligibility, site, -eta * signal, eta * die.decay)
    forget_readings(die.network)


@inlined
def train(
    die: DieState, checkpoints: Integers, errors: Vector, accuracies: Vector, stop: Integers
) -> None:
    """Measure at each checkpoint, until the last, a divergence, or another thread sets `stop`.

    With no room in `errors`, train to the first checkpoint and measure nothing.
    """
    forget_readings(die.network)
    for index in range(len(checkpoints)):
        if stop[0] or die.diverged_at[0] != ALIVE:
            return
        while die.step[0] < checkpoints[index] and not stop[0]:
            _step(die)
            die.step[0] += 1
        if die.step[0] < checkpoints[index] or not len(errors):
            return
        error, accuracy = measure(die.meter)
        forget_readings(die.network)
        if error <= die.error_limit[0]:
            errors[index], accuracies[index] = error, accuracy
        else:
            die.diverged_at[0] = die.step[0]
