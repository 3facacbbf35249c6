"""Wires a die a second time, over the same memory and streams, for a rule in Python."""

from dataclasses import replace
from typing import Any

import numpy as np

from vlsi_sim.engine.assembly.builder import Builder
from vlsi_sim.engine.assembly.dies import perturber
from vlsi_sim.engine.assembly.networks import injection, zeta_rows
from vlsi_sim.engine.assembly.signals import last_pass
from vlsi_sim.engine.assembly.variations import steady
from vlsi_sim.engine.kernels.arithmetic.streams import NORMAL, UNIFORM
from vlsi_sim.engine.kernels.chip.forward import Injection, LayerCircuit, Network
from vlsi_sim.engine.kernels.operations import AT_NEURONS, AT_WEIGHTS, UNCHOSEN, Controls
from vlsi_sim.engine.kernels.training import DieState
from vlsi_sim.engine.machine.blocks import OFF

DRAWS_AT_A_TIME = 256


def controls(builder: Builder, die: DieState) -> Controls:
    """The die's last pass and first pattern, which Python can then perturb at either site."""
    own_site = AT_NEURONS if builder.wafer.study.learner.site == "neuron" else AT_WEIGHTS
    network = replace(last_pass(die.network), signs=builder.buffer(1))
    layers = [_at_both_sites(builder, *each) for each in enumerate(network.layers)]
    networks = [_perturbed_at(sites, network, layers) for sites in range(4)]
    shown, error, steps = die.presentation, die.presentation.error, builder.wafer.study.time_steps
    teacher = shown.teacher and last_pass(shown.teacher)
    if shown.error_input:
        shown = replace(shown, error_input=replace(shown.error_input, is_standing=True))
    return Controls(
        die=die,
        networks=networks,
        own_site=own_site,
        perturber=die.perturber or perturber(builder, networks[own_site]),
        layers=[
            replace(
                each,
                postsynaptic=builder.rows(steps * each.positions, each.postsynaptic.width),
                momentum=OFF,
            )
            for each in die.layers
        ],
        presentation=replace(shown, teacher=teacher, showings=shown.showings[-1:]),
        held_error=steady(error.drawn) if error else OFF,
        loss=builder.filled(1, np.nan),
        site=builder.filled(1, UNCHOSEN, np.int64),
        **own_streams(builder, "rule"),
    )


def own_streams(builder: Builder, purpose: str) -> dict[str, Any]:
    """The random numbers that Python asks for."""
    return {
        "normals": builder.stream(f"{purpose} normals", 0, DRAWS_AT_A_TIME, NORMAL),
        "uniforms": builder.stream(f"{purpose} uniforms", 0, DRAWS_AT_A_TIME, UNIFORM),
    }


def _at_both_sites(builder: Builder, index: int, layer: LayerCircuit) -> LayerCircuit:
    """The layer with a perturbation at its neurons and at its weights.

    b and e have the shape of the rule's own site, so the other is perturbed without error.
    """
    own, steps = builder.wafer.study.learner.site, builder.wafer.study.time_steps
    other = "weight" if own == "neuron" else "neuron"
    faulty = layer.at_neurons or layer.at_weights or injection(builder, index, steps)
    exact = Injection(on=True, zeta=zeta_rows(builder, other, index, steps), error=OFF, leak=OFF)
    at_neurons, at_weights = (faulty, exact) if own == "neuron" else (exact, faulty)
    return replace(layer, at_neurons=at_neurons, at_weights=at_weights)


def _perturbed_at(sites: int, network: Network, layers: list[LayerCircuit]) -> Network:
    off = {"at_neurons": not sites & AT_NEURONS, "at_weights": not sites & AT_WEIGHTS}
    changes = {name: OFF for name, is_off in off.items() if is_off}
    return replace(network, layers=[replace(each, **changes) for each in layers])
