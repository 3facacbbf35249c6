"""Wires forward paths: the chip's, for training and for measuring, and the teacher's."""

import math
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from vlsi_sim.devices import Chip, Curve
from vlsi_sim.devices.components.neuron import Activation as Described
from vlsi_sim.engine.assembly.builder import Builder
from vlsi_sim.engine.assembly.converters import amplifier, synapse_levels, uneven
from vlsi_sim.engine.assembly.crossbars import wires
from vlsi_sim.engine.assembly.flat_arrays import table
from vlsi_sim.engine.assembly.signals import connected, gathering, layers_row_by_row, runs_in_time
from vlsi_sim.engine.assembly.surfaces import surfaces, surfaces_again
from vlsi_sim.engine.assembly.variations import is_needed, varying
from vlsi_sim.engine.kernels.arithmetic.rows import SignalRows
from vlsi_sim.engine.kernels.chip.activations import NAMES, TABLE, Activation
from vlsi_sim.engine.kernels.chip.converters import Amplifier
from vlsi_sim.engine.kernels.chip.forward import (
    UNPERTURBED,
    Forcing,
    Injection,
    LayerCircuit,
    Network,
    Reading,
    Settling,
)
from vlsi_sim.engine.kernels.chip.multipliers import Offsets
from vlsi_sim.engine.kernels.presentation import Presentation
from vlsi_sim.engine.machine.blocks import OFF, Vector
from vlsi_sim.study import Study
from vlsi_sim.study.workload import perturbs_by_writes


def _activation(described: Described) -> Activation:
    if isinstance(described, Curve):
        return Activation(TABLE, table(described))
    return Activation(NAMES.index(described))


def teacher_layers(builder: Builder) -> list[LayerCircuit]:
    """The ideal layers that give the targets, with no signals yet. A data set has none."""
    teacher, drawn = builder.source.teacher, cache(builder.wafer.teacher)
    if teacher is None:
        return []

    def layer(index: int) -> LayerCircuit:
        # One that has drifted at another corner stays where it has come to.
        moves = builder.wafer.study.task.teacher_drift or builder.has_moved
        weights = (builder.loaded if moves else builder.constant)(
            teacher.shapes[index].cells, lambda: drawn()[index]
        )
        return LayerCircuit(weights, _activation(teacher.activations[index]), is_one_product=True)

    return [layer(index) for index in range(len(teacher.shapes))]


def training_network(
    builder: Builder, weights: list[Vector], shown: Presentation, signs: list[float]
) -> Network:
    """The chip with the learner's perturbation wired in, for passes with these signs of ζ."""
    chip, learner = builder.wafer.study.chip, builder.wafer.study.learner
    layers = []
    for index, stored in enumerate(weights):
        injected = injection(builder, index, shown.capacity) if learner.perturbs else OFF
        sums_cells = _sums_cells(chip, index)
        layer = LayerCircuit(
            weights=stored,
            activation=_activation(chip.layer(index).neuron.activation),
            sums_cells=sums_cells,
            reading=_reading(builder, index, sums_cells),
            wires=wires(builder, index),
            surfaces=surfaces(builder, index),
            at_neurons=injected if learner.site == "neuron" else OFF,
            at_weights=injected if learner.site == "weight" else OFF,
            **_noisy_stages(builder, index),
            **_room_for_the_way_back(builder, index, shown.capacity),
        )
        layers.append(layer)
    layers[0] = replace(layers[0], repeats_sums=_sums_repeat(builder, layers[0]))
    network = _chip_network(builder, layers, shown, signs)
    first = network.layers[0]
    is_clean = not network.driver.on and shown.showings[-1].stimulus is shown.x
    if chip.shapes[0].gathers and not is_clean and is_needed(builder, "eligibility.input"):
        clean = gathering(builder, first.passes[0], chip.shapes[0], shown.x, shown.capacity)
        network.layers[0] = replace(first, clean=clean)
    return network


def _room_for_the_way_back(builder: Builder, layer: int, capacity: int) -> dict[str, Any]:
    study = builder.wafer.study
    shape = study.chip.shapes[layer]
    if not shape.gathers or (study.learner.perturbs and not builder.wires_all):
        return {}
    if shape.recurrent:
        return {"input_errors": builder.rows(1, shape.fan_in)}
    return {
        "pooled_errors": builder.rows(capacity, shape.output_size),
        "input_errors": builder.rows(capacity * shape.uses, shape.fan_in) if layer else OFF,
    }


def _sums_repeat(builder: Builder, first: LayerCircuit) -> bool:
    """Whether both passes of a step give the first layer's neurons the same sums."""
    chip = builder.wafer.study.chip
    driver, synapse, array = chip.driver, chip.layer(0).synapse, chip.layer(0).array
    ahead = (driver.gain, driver.offset, synapse.input_offset, synapse.output_offset)
    is_steady = not (any(each.has_noise for each in ahead) or array.modelled("multiply"))
    has_one_stimulus = chip.stimulus.baseline_error is None
    return bool(first.at_neurons) and first.reading.repeatable and is_steady and has_one_stimulus


def measuring_network(builder: Builder, training: Network, shown: Presentation) -> Network:
    """The chip's silicon again, with no perturbation and with noise from other streams."""
    layers = [
        replace(
            layer,
            reading=reading_again(builder, index, layer.reading),
            surfaces=surfaces_again(builder, index, layer.surfaces),
            at_neurons=OFF,
            at_weights=OFF,
            clean=OFF,
            **_noisy_stages(builder, index),
        )
        for index, layer in enumerate(training.layers)
    ]
    return _chip_network(builder, layers, shown, [UNPERTURBED])


def _chip_network(
    builder: Builder, layers: list[LayerCircuit], shown: Presentation, signs: list[float]
) -> Network:
    """Join the chip's layers to each other, and through the driver to the stimuli."""
    study, capacity, driver = builder.wafer.study, shown.capacity, _driver(builder)
    shapes = study.chip.shapes
    if capacity > 1 or shapes.convolves or study.task.length:
        by_row = layers_row_by_row(study, perturbs_weights=bool(layers[0].at_weights))
        layers = [replace(each, is_one_product=k not in by_row) for k, each in enumerate(layers)]
    if shapes.convolves or runs_in_time(builder):
        layers = [replace(each, reads_once=_reads_once(each)) for each in layers]
        if study.task.forcing:
            layers[-1] = replace(layers[-1], forcing=_forcing(builder, layers[-1].forcing, shown))
        inputs = _for_each_pass([each.stimulus for each in shown.showings], len(signs))
        network = connected(builder, layers, shapes, inputs, signs, capacity, driver.on)
        return replace(network, driver=driver)
    first, driven_passes = shapes[0], 1 if layers[0].repeats_sums else len(signs)
    inputs = stimuli = _for_each_pass([each.stimulus for each in shown.showings], driven_passes)
    if driver.on:
        inputs = [builder.rows(capacity, first.fan_in, first.bias) for _ in stimuli]
    inputs = _for_each_pass(inputs, len(signs))
    network = connected(builder, layers, shapes, inputs, signs, capacity)
    return replace(network, driver=driver, stimuli=stimuli if driver.on else OFF)


def _forcing(builder: Builder, in_training: Forcing, shown: Presentation) -> Forcing:
    study, targets = builder.wafer.study, shown.showings[0].target
    if in_training:
        return replace(in_training, targets=targets)
    weights = np.broadcast_to(study.task.output_weights or 1.0, study.chip.outputs)
    return Forcing(builder.buffer(1), builder.shared(lambda: weights > 0), targets)


def _reads_once(layer: LayerCircuit) -> bool:
    at = layer.at_weights
    errors = (at.gain, at.error, at.leak) if at else ()
    return layer.reading.repeatable and not any(each and each.is_noisy for each in errors)


def _for_each_pass(signals: list[SignalRows], passes: int) -> list[SignalRows]:
    """A pass that has no signal of its own shares that of the pass before."""
    return [signals[min(turn, len(signals) - 1)] for turn in range(passes)]


def _driver(builder: Builder) -> Amplifier:
    even = amplifier(builder, "driver")
    return replace(even, converter=uneven(builder, even.converter, "driver"))


def _noisy_stages(builder: Builder, layer: int) -> dict[str, Any]:
    """The stages of a layer that training and measuring each have their own of."""
    ahead = amplifier(builder, "neuron", layer)
    gain, offset = (varying(builder, f"neuron.output_{part}", layer) for part in ("gain", "offset"))
    behind = Amplifier(bool(gain or offset or ahead.converter), gain, offset, ahead.converter)
    offsets = (varying(builder, f"synapse.{at}_offset", layer) for at in ("input", "output"))
    return {
        "offsets": Offsets(*offsets),
        "neuron": replace(ahead, on=bool(ahead.gain or ahead.offset), converter=OFF),
        "settling": _settling(builder, layer),
        "output": behind,
    }


def _settling(builder: Builder, layer: int) -> Settling:
    chip = builder.wafer.study.chip
    neuron = chip.layer(layer).neuron
    if not neuron.settling:
        return OFF  # type: ignore[no-any-return]

    def kept(study: Study) -> list[float]:
        assert study.chip.cost.read_time is not None
        return [math.exp(-study.chip.cost.read_time / study.chip.layer(layer).neuron.settling)]

    shape = chip.shapes[layer]
    earlier = builder.memory("neuron.settling", layer, shape.uses * shape.neurons)
    return Settling(builder.numbers(kept)[0], neuron.reset, earlier)


def _sums_cells(chip: Chip, layer: int) -> bool:
    synapse, array = chip.layer(layer).synapse, chip.layer(layer).array
    has_offsets = not (synapse.input_offset.is_always(0) and synapse.output_offset.is_always(0))
    return bool(has_offsets or array.has_wires or synapse.surface or array.modelled("multiply"))


def _reading(builder: Builder, layer: int, sums_cells: bool) -> Reading:
    chip = builder.wafer.study.chip
    synapse, size = chip.layer(layer).synapse, chip.shapes[layer].cells
    scatters = synapse.update.pulse is not None and synapse.update.pulse.scatter > 0
    gain, offset = (
        varying(builder, "synapse.gain", layer),
        varying(builder, "synapse.offset", layer),
    )
    levels = synapse_levels(builder, "read", layer, "bits") if synapse.bits else OFF
    return Reading(
        imperfect=bool(gain or offset or levels or scatters or sums_cells),
        repeatable=not (synapse.gain.has_noise or synapse.offset.has_noise),
        quantiser=uneven(builder, levels, "synapse", layer),
        gain=gain,
        offset=offset,
        scatter=builder.buffer(size) if scatters else OFF,
        weights=builder.buffer(size),
        is_current=builder.buffer(1, "int64"),
    )


def reading_again(builder: Builder, layer: int, reading: Reading) -> Reading:
    """The same cells, read with noise from this builder's streams and with no tally."""
    if reading.quantiser:
        reading = replace(reading, quantiser=replace(reading.quantiser, tally=OFF))
    if reading.repeatable:
        return reading
    gain, offset = (
        varying(builder, "synapse.gain", layer),
        varying(builder, "synapse.offset", layer),
    )
    return replace(reading, gain=gain, offset=offset)


def zeta_rows(builder: Builder, site: str, layer: int, capacity: int) -> SignalRows:
    """Room for ζ: a row for each use at the neurons, and one for all at the weights."""
    shape = builder.wafer.study.chip.shapes[layer]
    if site == "neuron":
        return builder.rows(capacity * shape.uses, shape.neurons)
    return replace(builder.rows(1, shape.cells), stride=0)


def injection(builder: Builder, layer: int, capacity: int) -> Injection:
    """The perturbation at the learner's own site, with its errors."""
    study = builder.wafer.study
    zeta = zeta_rows(builder, study.learner.site, layer, capacity)
    error, leak = (varying(builder, f"perturbation.{name}", layer) for name in ("error", "leak"))
    if perturbs_by_writes(study.chip, study.learner, layer):
        written = builder.buffer(2 * study.chip.shapes[layer].cells)
        return Injection(True, zeta, error, leak, True, OFF, written, builder.buffer(1, "int64"))
    gain = varying(builder, "perturbation.gain", layer)
    return Injection(True, zeta, error, leak, bool(gain), gain)
