"""Wires whole dies: forward path, presentation, learning circuits and measurement."""

import math
import sys
from dataclasses import replace

import numpy as np

from vlsi_sim.engine.assembly import sources
from vlsi_sim.engine.assembly.backward import transposed
from vlsi_sim.engine.assembly.builder import Builder
from vlsi_sim.engine.assembly.circuits import has_injectors, held_baseline, injector
from vlsi_sim.engine.assembly.converters import amplifier
from vlsi_sim.engine.assembly.networks import training_network
from vlsi_sim.engine.assembly.sequences import training_timing
from vlsi_sim.engine.assembly.signals import passed_on, training_rows, with_bias
from vlsi_sim.engine.assembly.storages import storage
from vlsi_sim.engine.assembly.variations import varying
from vlsi_sim.engine.kernels.arithmetic.rows import SignalRows
from vlsi_sim.engine.kernels.arithmetic.streams import NORMAL, SIGN, UNIFORM
from vlsi_sim.engine.kernels.chip.forward import UNPERTURBED, LayerCircuit, Network
from vlsi_sim.engine.kernels.drifting import Drifting
from vlsi_sim.engine.kernels.learning.annealing import Annealing
from vlsi_sim.engine.kernels.learning.codes import Code
from vlsi_sim.engine.kernels.learning.delay import Delay
from vlsi_sim.engine.kernels.learning.direct import KERNELS
from vlsi_sim.engine.kernels.learning.in_time import InTime
from vlsi_sim.engine.kernels.learning.perturbing import BASELINES, Dither, Perturber
from vlsi_sim.engine.kernels.learning.plasticity import Plasticity
from vlsi_sim.engine.kernels.training import ALIVE, DieState
from vlsi_sim.engine.machine.blocks import OFF, Words
from vlsi_sim.fabrication import Cells
from vlsi_sim.learners import Learner
from vlsi_sim.study import Study

_BY_LINES = ("row-column", "weight", "parallel")


def assemble(builder: Builder, cells: list[Cells]) -> DieState:
    """The dies of the builder's wafer, with these cells in their layers."""
    study = builder.wafer.study
    learner, capacity, signs = study.learner, training_rows(builder), _signs(study)
    weights = [builder.loaded(math.prod(each.shape), each.first_weights) for each in cells]
    shown = sources.training_presentation(builder, capacity, len(signs))
    network = training_network(builder, weights, shown, signs)

    layers: list[Plasticity] = []
    activity, sites = shown.x, 0
    for layer, each in zip(network.layers, cells, strict=True):
        shape = study.chip.shapes[each.layer]
        if shape.gathers:
            gathered = (layer.clean or layer.passes[-1]).inputs
            activity = replace(gathered, width=shape.fan_in * builder.abreast)
        layers.append(_plasticity(builder, each, layer, activity, capacity, sites))
        activity, sites = passed_on(layer.passes[-1]), sites + layers[-1].sites

    # A lane that no die needs counts as diverged from the start.
    diverged_at = builder.buffer(1, np.int64)
    diverged_at.flat[: len(builder.wafer.dies)] = ALIVE
    serial, is_drawn = learner.is_serial, learner.schedule == "serial"
    die = DieState(
        network=network,
        layers=layers,
        presentation=shown,
        meter=sources.error_meter(builder, network, shown),
        perturber=perturber(builder, network) if learner.perturbs else OFF,
        direct_rule=KERNELS.index(learner.kernel) if learner.kernel in KERNELS else OFF,
        eta=builder.numbers(lambda own: [own.learner.eta or 0.0])[0],
        annealing=_annealing(builder, "eta"),
        decay=learner.weight_decay or (learner.decay if learner.uses("learner.decay") else 0.0),
        batch=learner.batch,
        serial_sites=learner.site_count(study.chip) if serial else 0,
        present_sites=_present_sites(builder) if serial else OFF,
        site_stream=builder.stream("sites", 0, 2, UNIFORM) if is_drawn else OFF,
        turn=builder.buffer(1, np.int64) if serial and not is_drawn else OFF,
        step=builder.buffer(1, np.int64),
        scales=builder.buffer(1),
        error_limit=builder.filled(1, sys.float_info.max),
        diverged_at=diverged_at,
        drifting=_drifting(builder, shown.teacher),
    )
    return replace(die, in_time=_in_time(builder, die)) if study.task.length else die


def _in_time(builder: Builder, die: DieState) -> InTime:
    shown, traces, at_neurons = (
        die.presentation,
        die.layers,
        die.perturber and die.perturber.at_neurons,
    )
    zetas = [each.stream for each in die.perturber.dithers] if at_neurons else []
    timing = training_timing(builder, shown, zetas)
    if at_neurons and die.perturber.reads_each_pattern:
        layers = zip(traces, builder.wafer.study.chip.shapes, strict=True)
        traces = [
            each
            if each.storage and each.storage.coincidence
            else replace(each, eligibility=builder.buffer(shape.cells))
            for each, shape in layers
        ]
    forcing = builder.wafer.study.task.forcing, _annealing(builder, "forcing")
    return InTime(timing, shown, die.network, die.layers, die.perturber, traces, *forcing)


def _present_sites(builder: Builder) -> Words:
    study = builder.wafer.study
    if study.learner.site == "neuron" or not study.chip.shapes.is_masked:
        return OFF  # type: ignore[no-any-return]
    present = (each.present.ravel() for each in study.chip.shapes)
    return builder.places(lambda: np.flatnonzero(np.concatenate(list(present))))


def _drifting(builder: Builder, teacher: Network) -> list[Drifting]:
    size, described = builder.wafer.study.task.teacher_drift, builder.source.teacher
    if not (size and described):
        return OFF  # type: ignore[no-any-return]

    def layer(index: int) -> Drifting:
        shape = described.shapes[index]
        stream = builder.stream("teacher drift", index, shape.cells)
        return Drifting(
            teacher.layers[index].weights, builder.shared(lambda: size * shape.present), stream
        )

    return [layer(index) for index in range(len(described.shapes))]


def _signs(study: Study) -> list[float]:
    """The sign of ζ in each pass that the kernels make at once. On a sequence that is one."""
    learner = study.learner
    if not (learner.perturbs and learner.is_compiled) or study.task.length:
        return [UNPERTURBED]
    second = {"clean": [UNPERTURBED], "held": [UNPERTURBED], "two-sided": [-1.0]}
    return [1.0, *second.get(learner.baseline, [])]


def _plasticity(
    builder: Builder,
    cells: Cells,
    layer: LayerCircuit,
    activity: SignalRows,
    capacity: int,
    first_site: int,
) -> Plasticity:
    learner, shape = builder.wafer.study.learner, builder.wafer.study.chip.shapes[cells.layer]
    updates = learner.batch * builder.wafer.study.time_steps * shape.uses
    size = updates * sum(shape.matrix) if cells.synapse.slots else shape.cells
    if cells.synapse.slots:
        eligibility = builder.buffer(size)
    elif layer.at_weights and not _reads_each_pattern(learner):
        eligibility = layer.at_weights.zeta.values
    else:
        is_one_product = learner.batch == shape.uses == 1 and learner.schedule == "parallel"
        is_one_product &= not builder.wafer.study.task.length
        eligibility = OFF if is_one_product else builder.buffer(shape.cells)
    weights_per_site = shape.columns if learner.site == "neuron" else 1
    input_error = varying(builder, "eligibility.input", cells.layer)
    uses = capacity * shape.uses
    copies = builder.rows(uses, shape.fan_in, shape.bias) if input_error else activity
    return Plasticity(
        weights=layer.weights,
        storage=storage(builder, cells, layer.reading.scatter),
        first_site=first_site,
        sites=shape.cells // weights_per_site * builder.abreast,
        weights_per_site=weights_per_site,
        positions=shape.uses,
        activity=activity,
        input_error=input_error,
        presynaptic=with_bias(copies),
        postsynaptic=layer.at_neurons.zeta
        if layer.at_neurons
        else builder.rows(uses, shape.neurons),
        eligibility=eligibility,
        momentum=learner.momentum,
        velocity=builder.buffer(shape.cells) if learner.momentum else OFF,
        delay=_delay(builder, learner.delay, size) if learner.delay else OFF,
        injector=injector(builder, cells.layer, layer)
        if has_injectors(builder.wafer.study)
        else OFF,
        transposed=transposed(builder, cells.layer, layer, uses),
    )


def _delay(builder: Builder, steps: int, size: int) -> Delay:
    firsts, counts, place = (builder.buffer(size, np.int64) for size in (steps, steps, 1))
    return Delay(steps, builder.buffer(steps * size), firsts, counts, place)


def perturber(builder: Builder, network: Network) -> Perturber:
    study = builder.wafer.study
    learner = study.learner
    distribution = SIGN if learner.distribution in ("binary", "row-column") else NORMAL
    # A neuron has no column, and one site alone gets the product of two signs, which is a sign.
    by_lines = (learner.distribution, learner.site, learner.schedule) == _BY_LINES
    dithers, codes, at_neurons = [], 0, learner.site == "neuron"
    for index, layer in enumerate(network.layers):
        zeta = (layer.at_neurons or layer.at_weights).zeta
        shape, size = study.chip.shapes[index], zeta.width // zeta.dies
        stream = builder.stream("perturbation", index, size + by_lines, distribution)
        copy_error = varying(builder, "eligibility.perturbation", index)
        positions, present = (shape.uses, OFF) if at_neurons else (1, builder.present(index))
        columns = shape.columns if by_lines else OFF
        dithers.append(Dither(zeta, stream, copy_error, positions, codes, present, columns))
        codes += positions * size
    readout, differences = amplifier(builder, "readout"), builder.buffer(1)
    return Perturber(
        on=True,
        at_neurons=at_neurons,
        sigma=builder.numbers(lambda own: [own.learner.sigma])[0],
        annealing=_annealing(builder, "sigma"),
        code=_code(builder),
        codes=codes,
        reads_each_pattern=_reads_each_pattern(learner),
        keeps_zeta=learner.site == "weight" and not _reads_each_pattern(learner),
        dithers=dithers,
        baseline=BASELINES.index(learner.baseline),
        baseline_rate=learner.baseline_rate,
        running_error=builder.filled(1, np.nan),
        readout=readout,
        perturbed_errors=builder.buffer(1),
        baseline_errors=builder.buffer(1),
        differences=differences,
        readings=builder.buffer(1) if readout.on else differences,
        dead_zone=builder.tally("dead zone") if (study.chip.readout.bits or 0) > 1 else OFF,
        held=held_baseline(builder) if learner.holds_baseline else OFF,
        reaches_cells=has_injectors(study),
    )


def _reads_each_pattern(learner: Learner) -> bool:
    return learner.readings == "pattern" and learner.batch > 1


def _annealing(builder: Builder, name: str) -> Annealing:
    study = builder.wafer.study
    table = study.learner.anneal.table(name, study.run.steps)
    return OFF if table is None else Annealing(*(np.array([each], float) for each in table))


def _code(builder: Builder) -> Code:
    """The sites' codes. They start at time 1, since at time 0 every sinusoid is 0."""
    study = builder.wafer.study
    period = study.code_period
    if period is None:
        return OFF  # type: ignore[no-any-return]
    if study.learner.distribution == "walsh":
        return Code(period, builder.filled(1, 1, np.int64), OFF)
    sines = builder.constant(
        period, lambda: [np.sqrt(2) * np.sin(2 * np.pi * np.arange(period) / period)]
    )
    return Code(period, builder.filled(1, 1, np.int64), sines)
