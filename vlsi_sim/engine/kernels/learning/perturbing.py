"""Node and weight perturbation: Δw = −(η/σ²)·(E(x + a, ζ + b) − E(x + c, e) + d)·ε."""

import math

from vlsi_sim.engine.kernels.arithmetic.algebra import add_scaled, clear, copy_scaled, rescale
from vlsi_sim.engine.kernels.arithmetic.rows import FIRST, SignalRows, row
from vlsi_sim.engine.kernels.arithmetic.streams import Stream, take
from vlsi_sim.engine.kernels.chip.converters import EVENTS, LOSSES, Amplifier, amplify
from vlsi_sim.engine.kernels.chip.forward import Network
from vlsi_sim.engine.kernels.chip.variations import Varying, add_offset
from vlsi_sim.engine.kernels.learning.annealing import Annealing
from vlsi_sim.engine.kernels.learning.codes import Code, advance_code, fill_code
from vlsi_sim.engine.kernels.learning.plasticity import (
    ALL_SITES,
    Plasticity,
    active_sites,
)
from vlsi_sim.engine.kernels.presentation import Presentation, pass_loss
from vlsi_sim.engine.machine.blocks import OFF, Integers, Vector, block
from vlsi_sim.engine.machine.options import inlined, kernel
from vlsi_sim.engine.machine.references import part

BASELINES = ("clean", "two-sided", "running", "none")
CLEAN, TWO_SIDED, RUNNING, NO_BASELINE = range(len(BASELINES))


@block
class Dither:
    """One layer's perturbation. Once the passes are done, ζ + g takes the place of ζ.

    That memory is then the layer's postsynaptic factor, or under weight perturbation its
    whole eligibility, unless a batch has several readings.
    """

    zeta: SignalRows
    stream: Stream
    copy_error: Varying


@block
class Perturber:
    """What makes the perturbations, and reads out the difference of errors."""

    on: bool
    at_neurons: bool
    sigma: float
    annealing: Annealing
    code: Code
    reads_each_pattern: bool
    """Only in a batch of several."""
    keeps_zeta: bool
    """Whether one ζ serves a whole batch, as it does at the weights with one reading."""
    dithers: list[Dither]
    baseline: int
    baseline_rate: float
    running_error: Vector
    """NaN until the first step."""
    readout: Amplifier
    difference: Vector
    dead_zone: Integers = OFF
    """Tallies the differences that the readout's ADC gives as 0."""


@inlined
def perturb(
    perturber: Perturber, layers: list[Plasticity], site: int, sigma: float, index: int
) -> None:
    """Draw a new ζ into one row of each layer."""
    for depth in range(len(layers)):
        dither = perturber.dithers[depth]
        first, count = active_sites(layers[depth], site)
        whole = row(dither.zeta, index)
        if site != ALL_SITES:
            clear(whole)
        zeta = part(whole, first, count)
        if perturber.code.period:
            fill_code(zeta, perturber.code, layers[depth].first_site + first, sigma)
        else:
            copy_scaled(zeta, sigma, take(dither.stream, count))
    if perturber.code.period:
        advance_code(perturber.code)


@inlined
def _error_difference(
    perturber: Perturber, network: Network, shown: Presentation, index: int
) -> float:
    """ΔE of the pattern in one row, or E itself where there is no second pass."""
    perturbed = pass_loss(shown, network, FIRST, index)
    if len(network.signs) == 1:
        return perturbed
    difference = perturbed - pass_loss(shown, network, FIRST + 1, index)
    return 0.5 * difference if perturber.baseline == TWO_SIDED else difference


@inlined
def _above_running_mean(perturber: Perturber, error: float) -> float:
    """E less the mean of earlier readings, which says nothing about this one's ζ."""
    mean = error if math.isnan(perturber.running_error[0]) else perturber.running_error[0]
    perturber.running_error[0] = mean + perturber.baseline_rate * (error - mean)
    return error - mean


@inlined
def read_out(perturber: Perturber, difference: float) -> float:
    """ADC(gain·ΔE + d)"""
    if not perturber.readout.on:
        return difference
    perturber.difference[0] = difference
    amplify(perturber.difference, perturber.readout)
    reading = float(perturber.difference[0])
    if len(perturber.dead_zone) and difference != 0:
        perturber.dead_zone[EVENTS] += 1
        perturber.dead_zone[LOSSES] += reading == 0
    return reading


@inlined
def _reading(perturber: Perturber, difference: float) -> float:
    """R: the difference as read out, less a running baseline."""
    if perturber.baseline == RUNNING:
        difference = _above_running_mean(perturber, difference)
    return read_out(perturber, difference)


@inlined
def copy_perturbation(
    perturber: Perturber, layers: list[Plasticity], site: int, index: int
) -> None:
    """ζ ← ζ + g, in one row of each layer."""
    for depth in range(len(layers)):
        dither = perturber.dithers[depth]
        if dither.copy_error.on:
            first, count = active_sites(layers[depth], site)
            add_offset(part(row(dither.zeta, index), first, count), dither.copy_error, first)


@kernel
def _weigh_by_reading(
    perturber: Perturber,
    layers: list[Plasticity],
    site: int,
    index: int,
    difference: float,
    is_first: bool,
) -> None:
    """Scale one row's ζ + g by its own R. At the weights, that adds to the eligibility at once."""
    signal = _reading(perturber, difference)
    for depth in range(len(layers)):
        first, count = active_sites(layers[depth], site)
        zeta = part(row(perturber.dithers[depth].zeta, index), first, count)
        if perturber.at_neurons:
            rescale(zeta, signal)
        else:
            eligibility = part(layers[depth].eligibility, first, count)
            if is_first:
                clear(eligibility)
            add_scaled(eligibility, signal, zeta)


@inlined
def perturb_rows(
    perturber: Perturber,
    layers: list[Plasticity],
    site: int,
    sigma: float,
    rows: int,
    is_first: bool,
) -> None:
    """Draw ζ for the next rows of a batch, or with its first rows the one ζ for all."""
    for index in range(int(is_first) if perturber.keeps_zeta else rows):
        perturb(perturber, layers, site, sigma, index)


@inlined
def compare_passes(
    perturber: Perturber,
    network: Network,
    layers: list[Plasticity],
    shown: Presentation,
    site: int,
    rows: int,
    is_first: bool,
) -> float:
    """Σ ΔE over the rows. Each row's own ζ becomes its factor of the eligibility."""
    total = 0.0
    for index in range(rows):
        difference = _error_difference(perturber, network, shown, index)
        total += difference
        if not perturber.keeps_zeta:
            copy_perturbation(perturber, layers, site, index)
        if perturber.reads_each_pattern:
            _weigh_by_reading(perturber, layers, site, index, difference, is_first)
    return total


@inlined
def finish_batch(
    perturber: Perturber, layers: list[Plasticity], site: int, total: float, batch: int
) -> float:
    """Complete the eligibility, and give its factor times σ², from the batch's Σ ΔE."""
    if perturber.keeps_zeta:
        copy_perturbation(perturber, layers, site, FIRST)
    return 1 / batch if perturber.reads_each_pattern else _reading(perturber, total * (1 / batch))
