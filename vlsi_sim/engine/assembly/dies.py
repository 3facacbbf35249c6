"""Wires whole dies: forward path, lesson, learning circuits and gauge."""

import sys

import numpy as np

from vlsi_sim.engine.assembly import sources
from vlsi_sim.engine.assembly.networks import training_network
from vlsi_sim.engine.assembly.parts import Parts
from vlsi_sim.engine.assembly.storages import storage
from vlsi_sim.engine.kernels.direct import RULES
from vlsi_sim.engine.kernels.forward import Layer, Network
from vlsi_sim.engine.kernels.perturbing import BASELINES, Dither, Perturber
from vlsi_sim.engine.kernels.plasticity import Plasticity
from vlsi_sim.engine.kernels.streams import NORMAL, SIGN, UNIFORM
from vlsi_sim.engine.kernels.training import ALIVE, Die
from vlsi_sim.engine.machine.blocks import OFF, Vector
from vlsi_sim.fabrication import Cells


def assemble(parts: Parts, cells: list[Cells]) -> Die:
    learner = parts.wafer.study.learner
    assert learner.eta is not None, "the engine trains resolved studies"
    first_weights = [each.first_weights() for each in cells]
    weights = [parts.filled(each[0].size, each.reshape(len(each), -1)) for each in first_weights]
    network, lesson = training_network(parts, weights), sources.lesson(parts)

    layers: list[Plasticity] = []
    activity, sites = lesson.source.x, 0
    for layer, each in zip(network.layers, cells, strict=True):
        layers.append(_plasticity(parts, each, layer, activity, sites))
        activity, sites = layer.outputs, sites + layers[-1].sites

    serial = learner.schedule == "serial"
    return Die(
        network=network,
        layers=layers,
        lesson=lesson,
        gauge=sources.gauge(Parts(parts.wafer, "measuring "), network, lesson.source),
        perturber=_perturber(parts, network) if learner.perturbs else OFF,
        direct_rule=OFF if learner.perturbs else RULES.index(learner.rule),
        eta=learner.eta,
        decay=learner.decay if learner.uses("learner.decay") else 0.0,
        batch=learner.batch,
        serial_sites=sites if serial else 0,
        site_stream=parts.stream("sites", 0, 2, UNIFORM) if serial else OFF,
        step=parts.buffer(1, np.int64),
        error_limit=parts.filled(1, sys.float_info.max),
        diverged_at=parts.filled(1, ALIVE, np.int64),
    )


def _plasticity(
    parts: Parts, cells: Cells, layer: Layer, activity: Vector, first_site: int
) -> Plasticity:
    learner, (rows, columns) = parts.wafer.study.learner, cells.shape
    if layer.at_weights:
        eligibility = layer.at_weights.zeta
    else:
        is_one_product = learner.batch == 1 and learner.schedule == "parallel"
        eligibility = OFF if is_one_product else parts.buffer(rows * columns)
    weights_per_site = columns if learner.site == "neuron" else 1
    return Plasticity(
        weights=layer.weights,
        storage=storage(parts, cells, layer.reading.scatter),
        first_site=first_site,
        sites=rows * columns // weights_per_site,
        weights_per_site=weights_per_site,
        activity=activity,
        input_error=parts.varying("eligibility.input", cells.layer),
        presynaptic=parts.filled(columns, 1.0),
        postsynaptic=layer.at_neurons.zeta if layer.at_neurons else parts.buffer(rows),
        eligibility=eligibility,
    )


def _perturber(parts: Parts, network: Network) -> Perturber:
    study = parts.wafer.study
    learner = study.learner
    distribution = SIGN if learner.distribution == "binary" else NORMAL
    dithers = []
    for index, layer in enumerate(network.layers):
        zeta = (layer.at_neurons or layer.at_weights).zeta
        stream = parts.stream("perturbation", index, zeta.shape[1], distribution)
        dithers.append(Dither(zeta, stream, parts.varying("eligibility.perturbation", index)))
    return Perturber(
        on=True,
        at_neurons=learner.site == "neuron",
        sigma=learner.sigma,
        dithers=dithers,
        baseline=BASELINES.index(learner.baseline),
        baseline_rate=learner.baseline_rate,
        running_error=parts.filled(1, np.nan),
        readout=parts.amplifier("readout", study.chip.readout),
        difference=parts.buffer(1),
        dead_zone=parts.tally("dead zone") if (study.chip.readout.bits or 0) > 1 else OFF,
    )
