"""Wires a variation: its mean and mismatch, and its white, flicker and telegraph noise."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from vlsi_sim.devices.components.variation import AMPLITUDE
from vlsi_sim.devices.effects import is_per_layer
from vlsi_sim.devices.placement import Placement, variation_in
from vlsi_sim.engine.assembly.builder import Builder
from vlsi_sim.engine.assembly.flat_arrays import flat_copy
from vlsi_sim.engine.assembly.slow_states import SlowState
from vlsi_sim.engine.kernels.arithmetic.streams import UNIFORM
from vlsi_sim.engine.kernels.chip.slow_noise import SlowNoise
from vlsi_sim.engine.kernels.chip.variations import Pace, Varying
from vlsi_sim.engine.machine.blocks import OFF, Vector
from vlsi_sim.fabrication import Cells
from vlsi_sim.fabrication.wafer import Wafer, draw_shape, draw_source

MASKED_GAINS = ("synapse.gain", "synapse.update.gain")
"""A cell that a mask leaves out has 0 for these, so that it gives nothing and is never written."""


def is_needed(builder: Builder, name: str, layer: int = 0) -> bool:
    """Whether to build a variation. An unused one may be shaped for another rule's sites."""
    study = builder.wafer.study
    return study.learner.uses(f"chip.{name}") or (
        builder.wires_all and study.place(name, layer).fits
    )


def varying(builder: Builder, name: str, layer: int = 0) -> Varying:
    """A variation such as "neuron.offset", with noise from the builder's own streams."""
    study = builder.wafer.study
    masks = name in MASKED_GAINS and study.chip.shapes[layer].mask
    if name not in builder.effects and not masks:
        return OFF  # type: ignore[no-any-return]
    placed, statics = study.place(name, layer), builder.ledger.statics
    if not masks and (placed.is_ideal or not is_needed(builder, name, layer)):
        return OFF  # type: ignore[no-any-return]
    if (name, layer) not in statics:
        statics[name, layer] = _amount(builder, placed, lambda wafer: wafer.static(name, layer))
    variation, static = placed.variation, statics[name, layer]
    if not variation.has_noise:
        return steady(static)
    sharing, size = variation.shared_noise, math.prod(placed.shape)
    draws, is_white = math.prod(draw_shape(placed.shape, sharing)), variation.has("noise")
    return Varying(
        on=True,
        static=static,
        is_noisy=True,
        noise=_sizes(builder, placed, "noise") if is_white else OFF,
        stream=builder.stream(*draw_source(name, layer, sharing), draws) if is_white else OFF,
        flicker=_slow(builder, placed, "flicker", draws) if variation.has("flicker") else OFF,
        telegraph=_slow(builder, placed, "telegraph", draws) if variation.has(AMPLITUDE) else OFF,
        drawn=builder.buffer(size),
        shared_draws=draws if sharing else 0,
        shared_run=1 if sharing == "column" else size // draws,
        pace=_pace(builder, placed) if sharing == "die" else OFF,
    )


def steady(values: Vector) -> Varying:
    """A variation that always has these values."""
    return Varying(on=True, static=values, drawn=values)


def _amount(builder: Builder, placed: Placement, values: Callable[[Wafer], ArrayLike]) -> Vector:
    name, layer = placed.name, placed.layer
    return builder.amount(
        Cells(builder.wafer, layer),
        math.prod(placed.shape),
        lambda cells: values(cells.wafer),
        lambda cells: variation_in(cells.wafer.study.chip, name, layer),
    )


def _sizes(builder: Builder, placed: Placement, part: str) -> Vector:
    def sizes(wafer: Wafer) -> ArrayLike:
        variation = variation_in(wafer.study.chip, placed.name, placed.layer)
        return [wafer.masked(np.broadcast_to(variation.parts[part], placed.shape), placed)]

    return _amount(builder, placed, sizes)


def _pace(builder: Builder, placed: Placement) -> Pace:
    study, name = builder.wafer.study, placed.name
    own, most = study.chip.shapes[placed.layer].uses, study.chip.shapes.uses
    is_per_use = placed.field.acts("forward") or name.startswith(("perturbation", "eligibility"))
    if name == "eligibility.perturbation" and study.learner.site == "weight":
        is_per_use = False
    if own == most or not (is_per_use and is_per_layer(name)):
        return OFF  # type: ignore[no-any-return]
    return Pace(most - own, own, builder.buffer(1, np.int64))


def _slow(builder: Builder, placed: Placement, kind: str, sources: int) -> SlowNoise:
    """The "flicker" or the "telegraph" noise of so many independent sources."""
    variation, effect = placed.variation, f"{placed.name}.{kind}"
    origin = draw_source(effect, placed.layer, variation.shared_noise)
    if kind == "telegraph" and (telegraph := variation.telegraph):
        part, kept, share_high = AMPLITUDE, np.array([telegraph.correlation]), telegraph.share_high
        stream = builder.stream(*origin, 2 * sources, UNIFORM)
    else:
        part, kept, share_high = kind, np.exp(-2 * np.pi * variation.flicker_poles), None
        stream = builder.stream(*origin, sources)
    states = builder.memory(effect, placed.layer, len(kept) * sources)
    if builder.purpose != "measuring ":  # Which starts each time from a copy of training's.
        builder.slow_states.append(state := SlowState(builder.by_die(states), *origin, share_high))
        state.draw(builder.wafer, "start")
    return SlowNoise(
        on=True,
        sizes=_sizes(builder, placed, part),
        values=builder.buffer(sources),
        states=states,
        kept=flat_copy(kept[None]),
        stream=stream,
        share_high=share_high or OFF,
    )
